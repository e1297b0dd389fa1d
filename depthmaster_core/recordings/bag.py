"""Reading a bag, one message at a time."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

from depthmaster_core.errors import DepthMasterError


class Record(NamedTuple):
    topic: str
    time: int  # when it was recorded, in nanoseconds; its header says when it was measured
    message: Any


class Bag:
    """A ROS 1 `.bag`, or a ROS 2 folder, `.mcap` or `.db3`. Open it with `with`."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def __enter__(self) -> "Bag":
        with self._reading():
            # Before Iron, a bag did not hold the definitions of its messages.
            self._reader = AnyReader(
                [self.path], default_typestore=get_typestore(Stores.ROS2_HUMBLE)
            )
            self._reader.open()
        topics = {name: info for name, info in self._reader.topics.items() if info.msgcount}
        self.types = {name: info.msgtype for name, info in topics.items()}
        self.counts = {name: info.msgcount for name, info in topics.items()}
        return self

    def __exit__(self, *_: object) -> None:
        self._reader.close()

    def topics(self, *types: str) -> list[str]:
        """Those of these types, like `sensor_msgs/msg/Image`, that hold a message."""
        return [name for name, kind in self.types.items() if kind in types]

    def records(self, topics: Iterable[str]) -> Iterator[Record]:
        """In the order of recording. Finish one pass before starting another."""
        wanted = set(topics)
        connections = [c for c in self._reader.connections if c.topic in wanted]
        with self._reading():
            for connection, time, data in self._reader.messages(connections) if connections else ():
                message = self._reader.deserialize(data, connection.msgtype)
                yield Record(connection.topic, time, message)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # each storage and compression has errors of its own
            raise DepthMasterError(f"cannot read the bag {self.path}: {error}") from error
