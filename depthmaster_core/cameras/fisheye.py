"""A wide lens, used whole."""

import math
from dataclasses import dataclass

import numpy as np

from depthmaster_core.arrays import lengths
from depthmaster_core.cameras.intrinsics import Intrinsics
from depthmaster_core.errors import DepthMasterError

USUAL_FOV = 180.0


@dataclass(frozen=True)
class Fisheye(Intrinsics):
    """The network sees it as a cube, and its results are range on its own pixels.

    fov: degrees across the image circle. No calibration says where that ends and black begins.
    """

    fov: float = USUAL_FOV

    def __post_init__(self) -> None:
        super().__post_init__()
        check_fov(self.fov)

    def unproject(self, pixels: np.ndarray) -> np.ndarray:
        return self._within(super().unproject(pixels))

    def project(self, rays: np.ndarray) -> np.ndarray:
        return super().project(self._within(rays))

    def _within(self, rays: np.ndarray) -> np.ndarray:
        inside = rays[..., 2] >= math.cos(math.radians(self.fov / 2)) * lengths(rays)
        return np.where(inside[..., None], rays, np.nan)


def check_fov(fov: float) -> float:
    if not 10 <= fov <= 360:
        raise DepthMasterError(f"a fisheye's fov is {fov:g}, but must be from 10 to 360 degrees")
    return fov
