"""A frame becomes the views that the network knows, and their predictions return to the camera."""
