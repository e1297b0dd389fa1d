"""TF, which the node listens to only if a base frame or anchors are named."""

from functools import cached_property
from typing import Any

import numpy as np
from rclpy.node import Node
from rclpy.time import Time

from depthmaster_core.errors import DepthMasterError
from depthmaster_core.messages.reading import nanoseconds
from depthmaster_core.messages.transforms import MOST_AGE, to_pose

try:
    import tf2_ros
except ModuleNotFoundError:  # Every ROS 2 installation has it, but the wheels of ROS 2 do not.
    tf2_ros = None


class Frames:
    def __init__(self, node: Node) -> None:
        self._node, self._listener = node, None

    def listen(self) -> None:
        if tf2_ros and not self._listener:
            self._listener = tf2_ros.TransformListener(self._buffer, self._node)

    @cached_property
    def _buffer(self) -> Any:
        return tf2_ros.Buffer(node=self._node)  # and so cleared when the node's time jumps back

    def pose(self, frame: str, parent: str, stamp: int) -> np.ndarray:
        """(4, 4): takes points from `frame` to `parent`, at a time in nanoseconds."""
        trouble = f"TF does not join {frame!r} to {parent!r}"
        if not tf2_ros:
            raise DepthMasterError(f"{trouble}, since tf2_ros is not installed")
        try:
            latest = self._buffer.lookup_transform(parent, frame, Time())
            # A frame often comes just ahead of its transform. A static one has no stamp.
            moment = nanoseconds(latest.header)
            if not moment or 0 <= stamp - moment <= MOST_AGE * 1e9:
                return to_pose(latest.transform)
            found = self._buffer.lookup_transform(parent, frame, Time(nanoseconds=stamp))
        except tf2_ros.ExtrapolationException as error:
            raise DepthMasterError(f"{trouble} at the time of the frame") from error
        except tf2_ros.TransformException as error:
            raise DepthMasterError(f"{trouble}: {error}") from error
        return to_pose(found.transform)
