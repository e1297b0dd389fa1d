"""A simulated 360° camera, and the node with the small model."""

from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node

from depthmaster_ros.launching import PACKAGE, depth_launch
from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    camera = Node(
        package=PACKAGE,
        executable="demo_camera",
        namespace=LaunchConfiguration("namespace"),
        remappings=[("image", LaunchConfiguration("image"))],
    )
    return LaunchDescription([*depth_launch("pano", model="small", image="image"), camera])
