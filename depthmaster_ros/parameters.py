"""The parameters as rclpy holds them."""

from typing import Any

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node

from depthmaster_core.errors import DepthMasterError
from depthmaster_core.sensor.parameters import Parameters


def given_parameters(node: Node) -> Parameters:
    """From the command line and parameter files, whatever their names."""
    return Parameters({name: p.value for name, p in node._parameter_overrides.items()})


def declare(node: Node, parameters: Parameters) -> None:
    """Those not yet declared. A camera's own stay unset while they follow the shared ones."""
    for name, declared in parameters.declared.items():
        if not node.has_parameter(name):
            # Types are checked by us, since rclpy would refuse 0 where it wants 0.0.
            about = ParameterDescriptor(description=declared.description, dynamic_typing=True)
            unset = parameters.inherits(name) or declared.default == ()
            node.declare_parameter(name, None if unset else declared.default, about)


def changed(parameters: Parameters, changes: dict[str, Any], configured: bool) -> Parameters:
    """With the changes made, or an error that says why one cannot be."""
    new = Parameters(parameters.given | changes)
    if new["autostart"] != parameters["autostart"]:
        raise DepthMasterError("autostart is read only as the node starts")
    for name, declared in parameters.declared.items():
        if configured and not declared.live and new.values.get(name) != parameters.values[name]:
            raise DepthMasterError(f"{name} is read on configuring; clean up the node to change it")
    return new
