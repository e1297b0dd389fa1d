"""The node's parameters, each declared once."""

import math
from collections.abc import Iterable
from dataclasses import Field, dataclass, field, fields, replace
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node
from rclpy.parameter import Parameter

from depthmaster_core.errors import DepthMasterError
from depthmaster_core.products.cloud import EDGE_TOLERANCE, MAX_POINTS


def _parameter(
    default: Any, description: str, choices: tuple[str, ...] = (), live: bool = False
) -> Any:
    return field(
        default=default, metadata={"description": description, "choices": choices, "live": live}
    )


@dataclass(frozen=True)
class Parameters:
    """A `live` one changes at any time, and the others while the node is unconfigured."""

    model: str = _parameter("large", "`large`, `small`, or the path of a model file")
    backend: str = _parameter("auto", "`auto`, `torch`, `openvino` or `tensorrt`")
    device: str = _parameter("auto", "`auto`, `cpu`, `cuda` or `cuda:N`")
    precision: str = _parameter("auto", "`auto`, `fp32`, `bf16`, `fp16` or `int8`")
    tokens: int = _parameter(0, "Patches per view; fewer is faster. 0 is the model's own")
    threads: int = _parameter(0, "The most to compute with. 0 is one for each core")
    normals: bool = _parameter(False, "Whether to offer `~/normals`")
    camera: str = _parameter("pinhole", "`pinhole`, `equirect`, or the path of a calibration file")
    image_state: str = _parameter(
        "auto", "Whether the image still has its lens's distortion", ("auto", "raw", "rectified")
    )
    transport: str = _parameter("auto", "Which image topic to read", ("auto", "raw", "compressed"))
    input_qos: str = _parameter(
        "auto", "Reliability of the image subscription", ("auto", "reliable", "best_effort")
    )
    output_qos: str = _parameter(
        "reliable", "Reliability of the outputs", ("reliable", "best_effort")
    )
    autostart: bool = _parameter(True, "Configure and activate without a lifecycle manager")
    depth_encoding: str = _parameter(
        "32FC1", "Metres, or millimetres with 0 for no reading", ("32FC1", "16UC1"), live=True
    )
    edge_tolerance: float = _parameter(
        EDGE_TOLERANCE, "Relative jump that keeps a point out of the cloud. 0 keeps all", live=True
    )
    max_points: int = _parameter(
        MAX_POINTS, "Thin the cloud to at most this many points. 0 keeps all", live=True
    )

    def changed(self, changes: Iterable[Parameter], configured: bool) -> "Parameters":
        """These parameters with the changes made, or an error that says why one cannot be."""
        values = {}
        for change in changes:
            if declared := DECLARED.get(change.name):
                values[change.name] = _checked(declared, change.value)
                if (
                    configured
                    and not declared.metadata["live"]
                    and values[change.name] != getattr(self, change.name)
                ):
                    raise DepthMasterError(
                        f"{change.name} is read on configuring; clean up the node to change it"
                    )
        return replace(self, **values)


DECLARED = {declared.name: declared for declared in fields(Parameters)}


def declare_parameters(node: Node) -> Parameters:
    # Types are checked here, not by rclpy, which would refuse 0 where it wants 0.0.
    given = [
        node.declare_parameter(
            name, d.default, ParameterDescriptor(description=describe(d), dynamic_typing=True)
        )
        for name, d in DECLARED.items()
    ]
    return Parameters().changed(given, configured=False)


def describe(declared: Field) -> str:
    choices = ", ".join(f"`{choice}`" for choice in declared.metadata["choices"])
    return declared.metadata["description"] + (f": {choices}" if choices else "")


def _checked(declared: Field, value: Any) -> Any:
    kind, choices = type(declared.default), declared.metadata["choices"]
    if choices:
        wanted = f"one of {', '.join(choices)}"
        if match := [choice for choice in choices if choice.lower() == str(value).lower()]:
            return match[0]
    elif kind in (int, float):
        wanted = "a whole number from 0" if kind is int else "a number from 0"
        if type(value) in (int, float) and 0 <= value < math.inf and kind(value) == value:
            return kind(value)
    else:
        wanted = "true or false" if kind is bool else "text"
        if type(value) is kind:
            return value
    raise DepthMasterError(f"{declared.name} is {value!r}, but must be {wanted}")
