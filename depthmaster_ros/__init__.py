"""The ROS 2 node: a thin layer over `depthmaster_core`."""
