"""Generated scenes, ray-traced with exact range. The world is in metres, z up from the floor."""
