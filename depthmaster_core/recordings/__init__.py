"""Videos, and ROS 1 and ROS 2 bags, with no need of ROS. Bags need the `bags` extra."""
