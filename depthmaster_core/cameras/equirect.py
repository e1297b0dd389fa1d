"""The 360° camera."""

import math
from dataclasses import dataclass

import numpy as np

from depthmaster_core.arrays import Array, namespace
from depthmaster_core.cameras.camera import Camera
from depthmaster_core.errors import DepthMasterError


@dataclass(frozen=True)
class Equirect(Camera):
    """The whole sphere, with longitude along columns. The centre column looks along +z."""

    width: int
    height: int

    def __post_init__(self) -> None:
        if self.height < 1 or abs(self.width - 2 * self.height) > 1:
            raise DepthMasterError(
                f"image is {self.width}x{self.height}, but an equirect panorama is 2:1; "
                "set the camera to pinhole if this is an ordinary photo"
            )

    def unproject(self, pixels: np.ndarray) -> np.ndarray:
        right = ((pixels[..., 0] + 0.5) / self.width - 0.5) * math.tau
        down = ((pixels[..., 1] + 0.5) / self.height - 0.5) * math.pi
        level = np.cos(down)
        return np.stack([level * np.sin(right), np.sin(down), level * np.cos(right)], axis=-1)

    def project(self, rays: np.ndarray) -> np.ndarray:
        x, y, z = np.moveaxis(rays, -1, 0)
        u = (np.arctan2(x, z) / math.tau + 0.5) * self.width - 0.5
        v = (np.arctan2(y, np.sqrt(x * x + z * z)) / math.pi + 0.5) * self.height - 0.5
        return np.stack([u, v], axis=-1)

    def resized(self, width: int, height: int) -> "Equirect":
        return Equirect(width, height)

    def _fill_border(self, padded: Array) -> None:
        # Past a pole lies the same row, half a turn away.
        for outer, inner in ((0, 1), (-1, -2)):
            padded[outer, 1:-1] = namespace(padded).roll(padded[inner, 1:-1], self.width // 2, 0)
        padded[:, 0], padded[:, -1] = padded[:, -2], padded[:, 1]

    def contains(self, pixels: np.ndarray) -> np.ndarray:
        return np.isfinite(pixels[..., 0])
