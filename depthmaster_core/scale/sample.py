"""The little of a frame that its scale is judged on."""

from typing import TYPE_CHECKING

import numpy as np

from depthmaster_core.arrays import copied, to_host
from depthmaster_core.cameras.pinhole import Pinhole
from depthmaster_core.resampling import remap
from depthmaster_core.scale.floor import find_floor
from depthmaster_core.scale.settings import Floor

if TYPE_CHECKING:
    from depthmaster_core.result import DepthResult

PIXELS = 20_000
COARSER = 3  # the step between those of them that the floor is fitted to


class Sample:
    """A thinned result, in NumPy wherever the frame is. Sky counts as unknown."""

    def __init__(self, result: "DepthResult") -> None:
        self._camera, self._mount = result.camera, result.mount
        self._rays, distance, self._stride = result.thinned(PIXELS)
        self._range = np.where(np.isinf(distance), np.float32(np.nan), distance)

    def floor(self) -> Floor:
        """Raises `Declined`."""
        coarse = np.s_[COARSER // 2 :: COARSER, COARSER // 2 :: COARSER]
        distance = self._range[coarse]
        level = self._mount.rotation @ self._rays[coarse].reshape(-1, 3).T
        return find_floor(level.reshape(3, *distance.shape) * distance)

    def range_along(self, rays: np.ndarray) -> np.ndarray:
        """(N, 3) rays of any length to (N,) metres. NaN outside the view."""
        if not len(rays):
            return np.empty(0, np.float32)
        pixels = self._camera.project(rays)
        seen = self._camera.contains(pixels)
        table = np.where(seen[:, None], pixels / self._stride, 0).astype(np.float32, copy=False)
        return np.where(seen, remap(self._range, table[None])[0], np.nan)


class Picture(Sample):
    """A sample with a small grey copy of the raw frame, in which to follow the camera's motion."""

    def __init__(self, result: "DepthResult") -> None:
        super().__init__(result)
        frame, lens = result.maps.frame, result.maps.canonicalizer.source.camera
        if isinstance(lens, Pinhole) and not lens.lens:  # its focal length may be an estimate
            lens = result.camera.resized(lens.width, lens.height)
        self._lens, self._step = lens, lens.stride_for(4 * PIXELS)
        self.grey = to_host(copied(frame[:: self._step, :: self._step, 1]))
        self.pixel = self._step / lens.pixels_per_radian  # the angle of one of its pixels

    def rays(self, pixels: np.ndarray) -> np.ndarray:
        """(N, 2) pixels of `grey` to (N, 3) unit rays."""
        return self._lens.unproject(pixels * self._step)
