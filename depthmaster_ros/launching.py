"""What the launch files share."""

from pathlib import Path

from ament_index_python.packages import get_package_share_directory
from launch.action import Action
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch.launch_context import LaunchContext
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from depthmaster_core.sensor.declared import DECLARED
from depthmaster_ros.large_messages import large_message_environment

PACKAGE = "depthmaster_ros"
VIEW_FRAME = "depthmaster_view"


def depth_launch(kind: str, **defaults: str) -> list[Action]:
    """The node with config/KIND.yaml, and RViz on request. Every parameter is an argument too."""
    config = Path(get_package_share_directory(PACKAGE)) / "config"
    arguments = {
        "namespace": ("", "Namespace of the node"),
        "params_file": ("", "Parameters that go over the shipped ones"),
        "use_sim_time": ("false", "Whether to follow /clock"),
        "rviz": ("false", "Whether to start RViz"),
        "frame": ("camera_optical_frame", "The image's frame id, for RViz"),
        **{name: ("", declared.description) for name, declared in DECLARED.items()},
    }

    def start(context: LaunchContext) -> list[Node]:
        given = {name: LaunchConfiguration(name).perform(context) for name in arguments}
        kinds = {"use_sim_time": bool} | {name: type(d.default) for name, d in DECLARED.items()}
        overrides = {
            name: ParameterValue(LaunchConfiguration(name), value_type=str if t is tuple else t)
            for name, t in kinds.items()
            if given[name]
        }
        files = [str(config / f"{kind}.yaml")]
        if given["params_file"]:  # strictly, since launch_ros only warns of a missing file
            files.append(str(Path(given["params_file"]).expanduser().resolve(strict=True)))
        node = Node(
            package=PACKAGE,
            executable="depth_node",
            name="depthmaster",
            namespace=given["namespace"],
            parameters=[*files, overrides],
            additional_env=large_message_environment(config / "fastdds.xml"),
            output="screen",
            on_exit=Shutdown(),
        )
        shown = given["rviz"].lower() in ("true", "1")
        return [
            node,
            *(_rviz(config / f"{kind}.rviz", given["namespace"], given["frame"]) if shown else []),
        ]

    declarations = [
        DeclareLaunchArgument(name, default_value=defaults.get(name, default), description=text)
        for name, (default, text) in arguments.items()
    ]
    return [*declarations, OpaqueFunction(function=start)]


def _rviz(config: Path, namespace: str, frame: str) -> list[Node]:
    """RViz draws z up, so it gets an upright child of the optical frame to stand in."""
    upright = ["--qx", "0.5", "--qy", "-0.5", "--qz", "0.5", "--qw", "0.5"]
    frames = ["--frame-id", frame, "--child-frame-id", VIEW_FRAME]
    return [
        Node(
            package="tf2_ros", executable="static_transform_publisher", arguments=upright + frames
        ),
        Node(
            package="rviz2", executable="rviz2", namespace=namespace, arguments=["-d", str(config)]
        ),
    ]
