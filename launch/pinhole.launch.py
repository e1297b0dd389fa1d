"""Depth from a pinhole camera."""

from depthmaster_ros.launching import depth_launch
from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(depth_launch("pinhole"))
