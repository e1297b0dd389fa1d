"""Camera models. Each is a pair of maps, pixel to ray and ray to pixel."""
