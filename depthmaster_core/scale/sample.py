"""The little of a frame that its scale is judged on."""

from typing import TYPE_CHECKING

import numpy as np

from depthmaster_core.arrays import copied, to_host
from depthmaster_core.resampling import remap

if TYPE_CHECKING:
    from depthmaster_core.result import DepthResult

PIXELS = 20_000
COARSER = 3  # the step between those of them that planes and motions are fitted to


class Sample:
    """A thinned result, in NumPy wherever the frame is. Sky counts as unknown."""

    def __init__(self, result: "DepthResult") -> None:
        self.camera, self.mount = result.camera, result.mount
        self.rays, distance, self.stride = result.thinned(PIXELS)
        self.range = np.where(np.isinf(distance), np.float32(np.nan), distance)

    def points(self) -> np.ndarray:
        """(h, w, 3) metres in the camera's frame, on the coarser grid."""
        coarse = np.s_[COARSER // 2 :: COARSER, COARSER // 2 :: COARSER]
        return self.rays[coarse] * self.range[coarse][..., None]

    def range_along(self, rays: np.ndarray) -> np.ndarray:
        """(N, 3) rays of any length to (N,) metres. NaN outside the view."""
        if not len(rays):
            return np.empty(0, np.float32)
        pixels = self.camera.project(rays)
        seen = self.camera.contains(pixels)
        table = np.where(seen[:, None], pixels / self.stride, 0).astype(np.float32)
        return np.where(seen, remap(self.range, table[None])[0], np.nan)


class Picture(Sample):
    """A sample with a small grey image, in which to follow the camera's motion."""

    def __init__(self, result: "DepthResult") -> None:
        super().__init__(result)
        self.step = step = self.camera.stride_for(4 * PIXELS)
        self.grey = to_host(copied(result.maps.color[::step, ::step, 1]))
