"""Reading a bag, one message at a time."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

from depthmaster_core.errors import DepthMasterError
from depthmaster_core.recordings.recording import Record, Recording


class Bag(Recording):
    """A ROS 1 `.bag`, or a ROS 2 folder, `.mcap` or `.db3`."""

    def __enter__(self) -> "Bag":
        with self._reading():
            # Before Iron, a bag did not hold the definitions of its messages.
            self._reader = AnyReader(
                [self.path], default_typestore=get_typestore(Stores.ROS2_HUMBLE)
            )
            self._reader.open()
        topics = {name: info for name, info in self._reader.topics.items() if info.msgcount}
        self.types = {name: str(info.msgtype) for name, info in topics.items()}
        self.counts = {name: info.msgcount for name, info in topics.items()}
        return self

    def __exit__(self, *_: object) -> None:
        self._reader.close()

    def records(self, topics: Iterable[str]) -> Iterator[Record]:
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
