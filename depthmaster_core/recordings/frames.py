"""The TF tree of a recording, since tf2 cannot be had without ROS."""

from collections import defaultdict, deque
from typing import Any

import numpy as np

from depthmaster_core.errors import DepthMasterError
from depthmaster_core.messages.reading import TRANSFORMS, frame_of, nanoseconds
from depthmaster_core.messages.transforms import MOST_AGE, to_pose
from depthmaster_core.recordings.recording import Record, Recording

HISTORY = 2000  # transforms kept for each moving frame


class FrameTree:
    """It begins with the static frames, and is to be given the records of `topics` in order.

    A moving frame is where its transform nearest in time puts it.
    """

    def __init__(self, recording: Recording, needed: bool = True) -> None:
        self.topics = recording.topics(TRANSFORMS, "tf/msg/tfMessage") if needed else []
        self._static: dict[str, Any] = {}
        self._moving: dict[str, deque] = defaultdict(lambda: deque(maxlen=HISTORY))
        for record in recording.records(filter(_is_static, self.topics)):
            self.add(record)

    def add(self, record: Record) -> None:
        for transform in record.message.transforms:
            child = transform.child_frame_id.lstrip("/")
            if _is_static(record.topic):
                self._static[child] = transform
            else:
                self._moving[child].append(transform)

    def pose(self, frame: str, parent: str, stamp: int) -> np.ndarray:
        """(4, 4): takes points from `frame` to `parent`, at a time in nanoseconds."""
        ours, theirs = self._ancestry(frame, stamp), self._ancestry(parent, stamp)
        shared = next((name for name in ours if name in theirs), None)
        if shared is None:
            raise DepthMasterError(f"the recording's TF does not join {frame!r} to {parent!r}")
        return np.linalg.inv(theirs[shared]) @ ours[shared]

    def _ancestry(self, frame: str, stamp: int) -> dict[str, np.ndarray]:
        """The frame's pose in itself and in each frame above it, nearest first."""
        poses = {frame: np.eye(4)}
        while (link := self._link(frame, stamp)) and frame_of(link.header) not in poses:
            poses[frame_of(link.header)] = to_pose(link.transform) @ poses[frame]
            frame = frame_of(link.header)
        return poses

    def _link(self, child: str, stamp: int) -> Any:
        def age(transform: Any) -> float:
            return abs(nanoseconds(transform.header) - stamp) / 1e9

        nearest = min(self._moving.get(child, ()), key=age, default=None)
        return nearest if nearest and age(nearest) <= MOST_AGE else self._static.get(child)


def _is_static(topic: str) -> bool:
    return topic.endswith("tf_static")
