"""Scale from sparse true points, such as a lidar's."""

import math
from dataclasses import dataclass

import numpy as np

from depthmaster_core.errors import DepthMasterError
from depthmaster_core.scale.sample import Sample
from depthmaster_core.scale.settings import Declined

MAX_ANCHORS = 8000  # of a dense cloud, only so many are read
AGREEMENT = 0.25  # of log range: how far a point may lie from the others' scale and still count
ARC = 9  # points across a Range sensor's cone


@dataclass(frozen=True, eq=False)
class Anchors:
    points: np.ndarray  # (N, 3) metres in the camera's optical frame; NaN rows are ignored
    stamp: float | None = None  # seconds, on the frames' clock
    nearest: bool = False  # a surface touches one of the points, and none lies before any

    def __post_init__(self) -> None:
        points = np.asarray(self.points)
        if points.dtype.kind not in "fiu" or points.shape[1:] != (3,):
            raise DepthMasterError(
                f"anchors must be (N, 3) metres, not {points.dtype} of shape {points.shape}"
            )
        object.__setattr__(self, "points", points)


def cone_points(distance: float, field_of_view: float) -> np.ndarray:
    """(N, 3) places across a range sensor's cone where its echo may have come from.

    They are in the sensor's own frame, x forward, and are for `Anchors(..., nearest=True)`.
    """
    angles = np.linspace(-field_of_view / 2, field_of_view / 2, ARC)
    return distance * np.stack([np.cos(angles), np.sin(angles), 0 * angles], axis=-1)


def anchored_factor(sample: Sample, anchors: Anchors) -> tuple[float, int]:
    """The factor that lays the sample onto most points, and how many agree. Raises `Declined`."""
    points = anchors.points[:: len(anchors.points) // MAX_ANCHORS + 1].astype(np.float32)
    true = np.linalg.norm(points, axis=-1)
    real = (true > 0) & (true < math.inf)
    ratios = np.log(true[real] / sample.range_along(points[real]))
    ratios = ratios[np.isfinite(ratios)]
    if not len(ratios):
        raise Declined("no point falls on a surface in view")
    if anchors.nearest:
        return math.exp(ratios.max()), 1
    agreeing = ratios[np.abs(ratios - np.median(ratios)) < AGREEMENT]
    if len(agreeing) <= len(ratios) / 2:
        raise Declined(
            f"only {len(agreeing)} of {len(ratios)} points agree on a scale; check their transform"
        )
    return math.exp(np.median(agreeing)), len(agreeing)
