"""One pass over a bag, which writes its earlier frames to `train` and its later ones to `val`."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from depthmaster_core.cameras.calibration import from_camera_info
from depthmaster_core.cameras.setting import CameraSetting
from depthmaster_core.errors import DepthMasterError
from depthmaster_core.files import atomic
from depthmaster_core.messages.depth_images import to_depth
from depthmaster_core.messages.reading import frame_of, nanoseconds, to_points, to_rgb
from depthmaster_core.messages.transforms import moved
from depthmaster_core.recordings.bag import Bag, Record
from depthmaster_core.recordings.frames import FrameTree
from depthmaster_training.data.formats.samples import write_sample
from depthmaster_training.data.sample import Sample
from depthmaster_training.recorded.labelling import with_depth, with_points
from depthmaster_training.recorded.pairing import Topics, pairs

_GAP = 2.0  # seconds left out after the last training frame, which would give `val` away
_LEAST_RETURNS = 50


@dataclass(frozen=True)
class Settings:
    camera: CameraSetting
    extrinsics: np.ndarray | None = None  # (4, 4): the lidar's pose in the camera's optical frame
    every: float = 0.5  # seconds between samples, at least
    slop: float = 0.05  # seconds between a picture and its measurement, at most
    validation: float = 0.2  # the share of the recording, at its end


class Conversion:
    def __init__(self, bag: Bag, topics: Topics, settings: Settings) -> None:
        self._bag, self._topics, self._settings = bag, topics, settings
        self._frames, self._measured = FrameTree(bag), 0
        self._info = next(bag.records([topics.info])).message if topics.info else None

    def write(
        self, out: Path, shown: Callable[[Iterable[Record], int], Iterable[Record]]
    ) -> Counter:
        """`out` appears whole. `shown` wraps the records, given their count. Returns the sizes."""
        if out.exists():
            raise DepthMasterError(f"{out} exists; choose a new folder")
        topics, settings, written = self._topics, self._settings, Counter[str]()
        names = [topics.image, topics.truth, *filter(None, [topics.info]), *self._frames.topics]
        records = shown(self._bag.records(names), sum(self._bag.counts[name] for name in names))
        last_split, last_time = "train", -math.inf
        with atomic(out) as scratch:
            for image, truth in pairs(self._frames_only(records), topics, settings.slop):
                late = self._measured > (1 - settings.validation) * self._bag.counts[topics.truth]
                split, time = (
                    "val" if late and written else "train",
                    nanoseconds(image.header) / 1e9,
                )
                if abs(time - last_time) < (settings.every if split == last_split else _GAP):
                    continue
                sample = self._sample(image, truth)
                if np.isfinite(sample.range).sum() >= _LEAST_RETURNS:
                    write_sample(scratch / split / f"{written.total():06d}", sample)
                    written[split] += 1
                    last_split, last_time = split, time
            if not written:
                raise DepthMasterError(
                    f"no picture has a measurement in view within {settings.slop} s of its stamp; "
                    "check the extrinsics, or raise --slop"
                )
        return written

    def _frames_only(self, records: Iterable[Record]) -> Iterator[Record]:
        for record in records:
            if record.topic == self._topics.info:
                self._info = record.message
            elif record.topic in self._frames.topics:
                self._frames.add(record)
            else:
                self._measured += record.topic == self._topics.truth
                yield record

    def _sample(self, image: Any, truth: Any) -> Sample:
        rgb, setting = to_rgb(image), self._settings.camera
        reported = self._info and from_camera_info(self._info, setting.rectified)
        camera = setting.camera(rgb.shape[1], rgb.shape[0], reported)
        if camera is None:
            raise DepthMasterError("the bag has no calibration; give its file with --camera")
        own, other = frame_of(image.header), frame_of(truth.header)
        if hasattr(truth, "fields"):
            pose = self._settings.extrinsics
            if pose is None:
                pose = self._frames.pose(other, own, nanoseconds(truth.header))
            return with_points(rgb, camera, moved(to_points(truth), pose))
        if own != other:
            raise DepthMasterError(
                f"the depth is in the frame {other!r} and the picture in {own!r}, so it is not "
                "registered; record the driver's aligned depth, or its cloud"
            )
        return with_depth(rgb, camera, to_depth(truth))
