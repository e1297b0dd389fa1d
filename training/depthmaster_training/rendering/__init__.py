"""Generated scenes, ray-traced with exact range. The world is z up, in metres, with the floor at 0."""
