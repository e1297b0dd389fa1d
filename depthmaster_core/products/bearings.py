"""A result seen as columns of a level cylinder about the camera, whatever its lens."""

import math
from functools import lru_cache

import numpy as np

from depthmaster_core.arrays import to_host
from depthmaster_core.cameras.camera import Camera, normalized
from depthmaster_core.cameras.pinhole import Pinhole
from depthmaster_core.mount import Mount
from depthmaster_core.resampling import remap
from depthmaster_core.result import DepthResult
from depthmaster_core.views import FACE_EXTENT

FINEST = 0.005  # radians between rays, however fine the network is
STEEPEST = 4.0  # rise over run
SPREAD = 0.05  # steep rows lie this much of their rise apart, since what they meet is near


class Bearings:
    """Rays in columns, anticlockwise over the bins that the camera sees, and rows, upwards.

    Rows are at least a `pixel` of the network apart, and columns about that.
    """

    def __init__(self, camera: Camera, mount: Mount, bins: int, pixel: float) -> None:
        self.increment = math.tau / bins
        self.per_bin = max(1, round(self.increment / pixel))
        self.per_pixel = math.ceil(pixel * self.per_bin / self.increment)
        rows = math.ceil(math.asinh(STEEPEST * SPREAD / pixel) / SPREAD)
        rise = np.sinh(SPREAD * np.arange(-rows, rows + 1)) * pixel / SPREAD

        centres = (np.arange(bins) - bins // 2) * self.increment
        within = ((np.arange(self.per_bin) + 0.5) / self.per_bin - 0.5) * self.increment
        angles = (centres[:, None] + within).reshape(-1, 1)
        level = np.stack(np.broadcast_arrays(np.cos(angles), np.sin(angles), rise), axis=-1)
        rays = normalized(level) @ mount.rotation
        seen = camera.contains(camera.project(rays))

        first, count = _arc(np.flatnonzero(seen.reshape(bins, -1).any(axis=1)), bins)
        columns = (first * self.per_bin + np.arange(count * self.per_bin)) % len(angles)
        kept = np.ix_(columns, np.flatnonzero(seen.any(axis=0) | (rise == 0)))
        self.angle_min, self.is_ring = float(centres[first]), count == bins
        self.angles = angles[columns].astype(np.float32)  # (columns, 1)
        self.rise = rise[kept[1][0]].astype(np.float32)  # (rows,)
        self.seen, self._rays = seen[kept], rays[kept].astype(np.float32)
        self._pixels = np.nan_to_num(camera.project(self._rays)).astype(np.float32)
        along = self._rays[..., 2] if isinstance(camera, Pinhole) else 1
        self._run = np.where(
            self.seen, 1 / np.hypot(1, self.rise) / np.where(self.seen, along, 1), np.nan
        ).astype(np.float32)

    @staticmethod
    def of(result: DepthResult, bins: int) -> "Bearings":
        camera, (views, _, width) = result.camera, result.maps.surface.distance.shape
        if isinstance(camera, Pinhole):
            pixel = camera.width / camera.fx / width
        else:
            pixel = (2 * FACE_EXTENT if views > 1 else math.tau) / width
        return _bearings(camera, result.mount, bins, max(pixel, FINEST))

    def away(self, result: DepthResult) -> np.ndarray:
        """(columns, rows) horizontal metres to what each ray meets. Sky +Inf, unknown NaN."""
        return to_host(remap(result.maps.distance(), self._pixels, nearest=True)) * self._run


_bearings = lru_cache(maxsize=8)(Bearings)


def _arc(seen: np.ndarray, bins: int) -> tuple[int, int]:
    """The start and length of the shortest stretch of a ring that holds all the `seen` bins."""
    if len(seen) in (0, bins):
        return 0, bins
    gaps = np.diff(seen, prepend=seen[-1] - bins)
    return int(seen[gaps.argmax()]), bins - int(gaps.max()) + 1
