"""Depth from a 360° camera."""

from depthmaster_ros.launching import depth_launch
from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(depth_launch("pano"))
