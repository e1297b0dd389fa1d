"""A simulated 360° camera, and the run that `make demo` makes of it."""
