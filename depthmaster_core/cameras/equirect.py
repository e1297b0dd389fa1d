"""The 360° camera."""

import math
from dataclasses import dataclass, replace

import numpy as np

from depthmaster_core.arrays import Array, empty, namespace
from depthmaster_core.cameras.camera import Camera
from depthmaster_core.errors import DepthMasterError


@dataclass(frozen=True)
class Equirect(Camera):
    """A full turn of longitude along columns. The centre column looks along +z.

    top, bottom: the latitudes of the image's edges, in degrees above the horizon.
    """

    width: int
    height: int
    top: float = 90.0
    bottom: float = -90.0
    border = 1

    def __post_init__(self) -> None:
        span = check_latitudes(self.top, self.bottom)
        slack = 0.5 if span == 180 else 0.5 + 0.02 * self.height  # a crop is stated roughly
        if self.height < 1 or abs(self.width * span / 360 - self.height) > slack:
            raise DepthMasterError(
                f"image is {self.width}x{self.height}, but an equirect panorama is "
                f"{360 / span:.3g}:1 from latitude {self.top:g}° to {self.bottom:g}°; "
                "set the camera to pinhole, or give the crop, as equirect:TOP:BOTTOM"
            )

    @property
    def pixels_per_radian(self) -> float:
        return self.height / math.radians(self.top - self.bottom)

    @property
    def sees_all(self) -> bool:
        return self.top - self.bottom == 180

    def unproject(self, pixels: np.ndarray) -> np.ndarray:
        right = ((pixels[..., 0] + 0.5) / self.width - 0.5) * math.tau
        down = (pixels[..., 1] + 0.5) / self.pixels_per_radian - math.radians(self.top)
        return directions(right, down)

    def project(self, rays: np.ndarray) -> np.ndarray:
        x, y, z = np.moveaxis(rays, -1, 0)
        u = (np.arctan2(x, z) / math.tau + 0.5) * self.width - 0.5
        below_top = np.arctan2(y, np.sqrt(x * x + z * z)) + math.radians(self.top)
        return np.stack([u, below_top * self.pixels_per_radian - 0.5], axis=-1)

    def resized(self, width: int, height: int) -> "Equirect":
        return replace(self, width=width, height=height)

    def halved(self) -> "Equirect":
        width = self.width // 2
        return self.resized(width, max(1, round(width * (self.top - self.bottom) / 360)))

    def padded(self, image: Array) -> Array:
        padded = empty(image, (self.height + 2, self.width + 2, *image.shape[2:]))
        padded[1:-1, 1:-1] = image
        for row, latitude in ((0, self.top), (-1, self.bottom)):
            # Past a pole lies the same row, half a turn away.
            turn = self.width // 2 if abs(latitude) == 90 else 0
            padded[row, 1:-1] = namespace(image).roll(image[row], turn, 0)
        padded[:, 0], padded[:, -1] = padded[:, -2], padded[:, 1]
        return padded

    def contains(self, pixels: np.ndarray) -> np.ndarray:
        first = -math.inf if self.top == 90 else -0.5
        last = math.inf if self.bottom == -90 else self.height - 0.5
        return (pixels[..., 1] >= first) & (pixels[..., 1] <= last)


def check_latitudes(top: float, bottom: float) -> float:
    """The degrees between them."""
    if not -90 <= bottom < top <= 90:
        raise DepthMasterError(
            f"a panorama's top is {top:g}° and its bottom {bottom:g}°, but latitudes fall "
            "from 90 to -90, as in equirect:60:-45"
        )
    return top - bottom


def directions(bearing: np.ndarray, dip: np.ndarray) -> np.ndarray:
    """(..., 3) rays in a level optical frame, from radians to the right and downwards."""
    level = np.cos(dip)
    return np.stack([level * np.sin(bearing), np.sin(dip), level * np.cos(bearing)], axis=-1)
