"""ROS messages to arrays and back, with no need of ROS. The node and bags share all of it."""
