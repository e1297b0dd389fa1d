"""A result seen as columns of a level cylinder about the camera, whatever its lens."""

import math
from dataclasses import replace
from functools import lru_cache

import numpy as np

from depthmaster_core.arrays import namespace, to_host
from depthmaster_core.cameras.camera import Camera, normalized
from depthmaster_core.mount import Mount
from depthmaster_core.result import DepthResult

FINEST = 0.005  # radians between rays, however fine the network is
STEEPEST = 4.0  # rise over run
SPREAD = 0.025  # steep rows lie this much of their rise apart, since what they meet is near


class Bearings:
    """Rays in columns, anticlockwise over the bins that the camera sees, and rows, upwards.

    Rows are at least a `pixel` of the network apart, and columns about that.
    """

    def __init__(self, camera: Camera, mount: Mount, bins: int, pixel: float) -> None:
        self.increment = math.tau / bins
        self.per_bin = max(1, round(self.increment / pixel))
        most = math.ceil(math.asinh(STEEPEST * SPREAD / pixel) / SPREAD)
        steps = np.arange(-most, most + 1)
        rise = np.sinh(SPREAD * steps) * pixel / SPREAD

        centres = (np.arange(bins) - bins // 2) * self.increment
        within = ((np.arange(self.per_bin) + 0.5) / self.per_bin - 0.5) * self.increment
        angles = (centres[:, None] + within).reshape(-1, 1)
        level = np.stack(np.broadcast_arrays(np.cos(angles), np.sin(angles), rise), axis=-1)
        rays = normalized(level) @ mount.rotation
        seen = camera.contains(camera.project(rays))

        first, count = _arc(np.flatnonzero(seen.reshape(bins, -1).any(axis=1)), bins)
        columns = (first * self.per_bin + np.arange(count * self.per_bin)) % len(angles)
        rows = np.flatnonzero(seen.any(axis=0) | (np.abs(steps) <= 2))
        self.angle_min = float(centres[first])
        self.directions = level[columns, 0, :2].astype(np.float32)  # (columns, 2) x and y
        self.rise = rise[rows].astype(np.float32)  # (rows,) over the run
        # (2, columns): the column a pixel away on either side, or further within at the ends.
        apart = math.ceil(pixel * self.per_bin / self.increment)
        padded = np.pad(np.arange(len(columns)), apart, "wrap" if count == bins else "reflect")
        self.neighbours = np.stack([padded[: -2 * apart], padded[2 * apart :]])
        self._rays = rays[np.ix_(columns, rows)].astype(np.float32)

    @staticmethod
    def of(result: DepthResult, bins: int) -> "Bearings":
        return _bearings(result.camera, result.mount, bins, max(result.maps.pixel_angle, FINEST))

    def read(self, result: DepthResult) -> tuple[np.ndarray, np.ndarray]:
        """(columns, rows) horizontal metres to what each ray meets, and which rays were lost.

        Sky is +Inf and unknown is NaN. A lost ray is in view and clear of the robot's own body,
        and yet the network gave it no surface.
        """
        maps, views = result.maps, result.maps.surface.distance
        away = to_host(maps.range_along(self._rays)) / np.hypot(1, self.rise)
        if not namespace(views).isnan(views).any():
            return away, np.isinf(away)
        sound = replace(maps.surface, distance=namespace(views).ones_like(views), finite=None)
        in_view = ~np.isnan(to_host(replace(maps, surface=sound).range_along(self._rays)))
        return away, in_view & ~np.isfinite(away)


_bearings = lru_cache(maxsize=16)(Bearings)


def _arc(seen: np.ndarray, bins: int) -> tuple[int, int]:
    """The start and length of the shortest stretch of a ring that holds all the `seen` bins."""
    if len(seen) in (0, bins):
        return 0, bins
    gaps = np.diff(seen, prepend=seen[-1] - bins)
    return int(seen[gaps.argmax()]), bins - int(gaps.max()) + 1
