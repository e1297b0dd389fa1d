"""A data set from a robot's own recording: colour, with a depth camera or a lidar as the truth."""
