"""rclpy's messages, filled by bulk copy, never element by element."""

from array import array
from importlib import import_module
from typing import Any

import numpy as np
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from depthmaster_core.messages import packing
from depthmaster_core.messages.packing import Message


def message_class(type: str) -> Any:
    """type: like `sensor_msgs/msg/Image`."""
    module, _, name = type.replace("/", ".").rpartition(".")
    return getattr(import_module(module), name)


def to_ros(value: Any) -> Any:
    """A Message as rclpy's. Anything else stays as it is."""
    if isinstance(value, list):
        return [to_ros(item) for item in value]
    if not isinstance(value, Message):
        return value
    message = message_class(value.type)()
    for name, field in value.fields.items():
        if isinstance(target := getattr(message, name), array):
            target.frombytes(np.ascontiguousarray(field, target.typecode).view(np.uint8).data)
        else:
            setattr(message, name, to_ros(field))
    return message


def image_message(header: Header, pixels: np.ndarray, encoding: str) -> Image:
    return to_ros(packing.image(header, pixels, encoding))
