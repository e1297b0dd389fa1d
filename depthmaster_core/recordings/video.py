"""Video files, read as a recording of one camera, and written."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np

from depthmaster_core.errors import DepthMasterError
from depthmaster_core.files import atomic
from depthmaster_core.limits import check_size
from depthmaster_core.messages import packing
from depthmaster_core.messages.packing import Message
from depthmaster_core.messages.reading import IMAGE
from depthmaster_core.recordings.recording import Record, Recording

TOPIC = "/image"


class Video(Recording):
    """Frames are stamped with their time in the video."""

    def __enter__(self) -> "Video":
        capture = self._open()
        self.rate = capture.get(cv2.CAP_PROP_FPS)
        self.types = {TOPIC: IMAGE}
        self.counts = {TOPIC: max(0, int(capture.get(cv2.CAP_PROP_FRAME_COUNT)))}  # an estimate
        return self

    def __exit__(self, *_: object) -> None:
        """Each pass opens and closes the file itself, since not every container can seek."""

    def records(self, topics: Iterable[str]) -> Iterator[Record]:
        if TOPIC not in topics:
            return
        capture, read = self._open(), 0
        while (bgr := capture.read()[1]) is not None:
            time, read = max(0, round(capture.get(cv2.CAP_PROP_POS_MSEC) * 1e6)), read + 1
            image = _plain(packing.image(packing.header(time, ""), bgr, "bgr8"))
            image.is_bigendian = False
            yield Record(TOPIC, time, image)
        if not read:
            raise DepthMasterError(f"cannot read {self.path}: none of its frames can be decoded")
        # Many containers state only a duration, in which a varying rate puts fewer frames.
        if max(read, 1 + self.rate * time / 1e9) < 0.9 * self.counts[TOPIC]:
            self.missing = f"it ends after {read} of its {self.counts[TOPIC]} frames"

    def _open(self) -> cv2.VideoCapture:
        capture = cv2.VideoCapture(str(self.path.resolve(strict=True)), cv2.CAP_FFMPEG)
        if not capture.isOpened():
            raise DepthMasterError(f"cannot read {self.path}: it is not a video, or is cut short")
        sides = cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT
        width, height = (int(capture.get(side)) for side in sides)
        check_size(width, height, str(self.path))
        return capture


@contextmanager
def new_video(path: Path, rate: float) -> Iterator[Callable[[np.ndarray], None]]:
    """A function that adds an RGB frame. The file appears whole, if the block succeeds."""
    writer, rate = cv2.VideoWriter(), max(round(rate, 2), 0.1)  # as MPEG-4 can store it
    added = 0

    def add(rgb: np.ndarray) -> None:
        nonlocal added
        codec, size = cv2.VideoWriter.fourcc(*"mp4v"), (rgb.shape[1], rgb.shape[0])
        if not writer.isOpened() and not writer.open(str(scratch), codec, rate, size):
            raise DepthMasterError(f"cannot write {path.name} at {size[0]}x{size[1]}")
        added += 1
        writer.write(cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))

    with atomic(path) as scratch:
        try:
            yield add
        finally:
            writer.release()
        # OpenCV does not report a write that failed.
        if cv2.VideoCapture(str(scratch), cv2.CAP_FFMPEG).get(cv2.CAP_PROP_FRAME_COUNT) < added:
            raise DepthMasterError(f"cannot write all of {path.name}; is the disk full?")


def _plain(message: Message) -> SimpleNamespace:
    fields = message.fields.items()
    return SimpleNamespace(**{k: _plain(v) if isinstance(v, Message) else v for k, v in fields})
