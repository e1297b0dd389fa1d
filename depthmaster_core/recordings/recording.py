"""What videos and bags have in common: topics, whose messages are read in order."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, NamedTuple

VIDEO_SUFFIXES = frozenset({".mp4", ".mov", ".m4v", ".mkv", ".avi", ".webm", ".mts", ".ts"})
BAG_SUFFIXES = frozenset({".bag", ".mcap", ".db3"})


class Record(NamedTuple):
    topic: str
    time: int  # when it was recorded, in nanoseconds; its header says when it was measured
    message: Any


class Recording(AbstractContextManager):
    """Open it with `with`."""

    types: dict[str, str]  # of each topic that holds a message
    counts: dict[str, int]
    missing = ""  # what a whole pass found to be lost from its end

    def __init__(self, path: Path) -> None:
        self.path = path

    def topics(self, *types: str) -> list[str]:
        """Those of these types, like `sensor_msgs/msg/Image`."""
        return [name for name, kind in self.types.items() if kind in types]

    @abstractmethod
    def records(self, topics: Iterable[str]) -> Iterator[Record]:
        """In the order of recording. Read in one pass at a time."""


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES and not path.is_dir()


def is_bag(path: Path) -> bool:
    return (path / "metadata.yaml").exists() if path.is_dir() else path.suffix in BAG_SUFFIXES
