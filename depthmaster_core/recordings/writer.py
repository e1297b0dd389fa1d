"""Writing a bag, one message at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import numpy as np
from rosbags import interfaces, rosbag1, rosbag2
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from depthmaster_core.files import atomic
from depthmaster_core.messages.packing import Message
from depthmaster_core.messages.reading import TRANSFORMS

Storage = Literal["ros1", "mcap", "sqlite3"]

_UNSET = interfaces.QosTime(0, 0)
_LATCHED = interfaces.Qos(
    interfaces.QosHistory.KEEP_LAST,
    100,
    interfaces.QosReliability.RELIABLE,
    interfaces.QosDurability.TRANSIENT_LOCAL,
    _UNSET,
    _UNSET,
    interfaces.QosLiveliness.AUTOMATIC,
    _UNSET,
    False,
)


class BagWriter:
    def __init__(self, writer: Any) -> None:
        self._writer, self._ros1 = writer, isinstance(writer, rosbag1.Writer)
        self._types = get_typestore(Stores.ROS1_NOETIC if self._ros1 else Stores.ROS2_HUMBLE)
        self._types.register(
            get_types_from_msg("geometry_msgs/TransformStamped[] transforms", TRANSFORMS)
        )
        self._connections: dict[str, interfaces.Connection] = {}

    def write(self, topic: str, time: int, message: Message) -> None:
        """time: when it counts as recorded, in nanoseconds."""
        if topic not in self._connections:
            latching = {"latching": 1} if self._ros1 else {"offered_qos_profiles": [_LATCHED]}
            self._connections[topic] = self._writer.add_connection(
                topic,
                message.type,
                typestore=self._types,
                **(latching if topic == "/tf_static" else {}),
            )
        serialize = self._types.serialize_ros1 if self._ros1 else self._types.serialize_cdr
        data = serialize(self._filled(message), message.type)
        self._writer.write(self._connections[topic], time, data)

    def _filled(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._filled(item) for item in value]
        if not isinstance(value, Message):
            return value
        fields = {
            name: self._filled(value.fields.get(name.lower(), _zero(*kind)))  # ROS 1 has K for k
            for name, kind in self._types.fielddefs[value.type][1]
        }
        return self._types.types[value.type](**fields)


@contextmanager
def new_bag(path: Path, storage: Storage) -> Iterator[BagWriter]:
    """A bag that appears whole, if the block succeeds."""
    with atomic(path) as scratch:
        writer: rosbag1.Writer | rosbag2.Writer
        if storage == "ros1":
            writer = rosbag1.Writer(scratch)
        else:  # Version 9 changed how QoS is written, and so needs Jazzy.
            plugin = rosbag2.StoragePlugin[storage.upper()]
            writer = rosbag2.Writer(scratch, version=8, storage_plugin=plugin)
        with writer:
            yield BagWriter(writer)


def _zero(node: Nodetype, detail: Any) -> Any:
    if node == Nodetype.NAME:
        return Message(detail)
    if node == Nodetype.BASE:
        return "" if detail[0] == "string" else 0
    (element, element_detail), size = detail
    return np.zeros(size, element_detail[0]) if element == Nodetype.BASE else []
