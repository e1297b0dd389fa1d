"""Video files, read as a recording of one camera, and written."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np

from depthmaster_core.errors import DepthMasterError
from depthmaster_core.files import atomic
from depthmaster_core.messages import packing
from depthmaster_core.messages.packing import Message
from depthmaster_core.messages.reading import IMAGE
from depthmaster_core.recordings.recording import Record, Recording

TOPIC = "/image"


class Video(Recording):
    """Frames are stamped with their time in the video."""

    def __enter__(self) -> "Video":
        self._capture = cv2.VideoCapture(str(self.path.resolve(strict=True)), cv2.CAP_FFMPEG)
        if not self._capture.isOpened():
            raise DepthMasterError(f"cannot read {self.path}: it is not a video, or is cut short")
        self.rate = self._capture.get(cv2.CAP_PROP_FPS)
        self.types = {TOPIC: IMAGE}
        self.counts = {TOPIC: max(0, int(self._capture.get(cv2.CAP_PROP_FRAME_COUNT)))}
        return self

    def __exit__(self, *_: object) -> None:
        self._capture.release()

    def records(self, topics: Iterable[str]) -> Iterator[Record]:
        if TOPIC not in topics:
            return
        self._capture.set(cv2.CAP_PROP_POS_FRAMES, 0)
        while (bgr := self._capture.read()[1]) is not None:
            time = round(self._capture.get(cv2.CAP_PROP_POS_MSEC) * 1e6)
            image = _plain(packing.image(packing.header(time, ""), bgr, "bgr8"))
            image.is_bigendian = False
            yield Record(TOPIC, time, image)


@contextmanager
def new_video(path: Path, rate: float) -> Iterator[Callable[[np.ndarray], None]]:
    """A function that adds an RGB frame. The file appears whole, if the block succeeds."""
    writer = cv2.VideoWriter()

    def add(rgb: np.ndarray) -> None:
        codec, size = cv2.VideoWriter.fourcc(*"mp4v"), (rgb.shape[1], rgb.shape[0])
        if not writer.isOpened() and not writer.open(str(scratch), codec, round(rate, 2), size):
            raise DepthMasterError(f"cannot write {path} at {size[0]}x{size[1]}")
        writer.write(cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))

    with atomic(path) as scratch:
        try:
            yield add
        finally:
            writer.release()


def _plain(message: Message) -> SimpleNamespace:
    fields = message.fields.items()
    return SimpleNamespace(**{k: _plain(v) if isinstance(v, Message) else v for k, v in fields})
