"""What every camera is: a map from pixels to rays, and one from rays to pixels."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import lru_cache
from typing import ClassVar
from weakref import WeakKeyDictionary

import cv2
import numpy as np

from depthmaster_core.arrays import Array, beside, lengths
from depthmaster_core.limits import check_size

_BAND = 1 << 15  # pixels


class Camera(ABC):
    """Axes are x right, y down, z forward. Pixel centres are at integers.

    Cameras are immutable and hashable, so whatever is derived from one can be cached under it.
    """

    width: int
    height: int
    border: ClassVar[int] = 0

    @abstractmethod
    def unproject(self, pixels: np.ndarray) -> np.ndarray:
        """(..., 2) pixels as (column, row) to (..., 3) unit rays. NaN outside the lens."""

    @abstractmethod
    def project(self, rays: np.ndarray) -> np.ndarray:
        """(..., 3) rays of any length to (..., 2) pixels. NaN where the lens forms no image."""

    @abstractmethod
    def resized(self, width: int, height: int) -> "Camera":
        """The camera of the same picture, resized."""

    @property
    @abstractmethod
    def pixels_per_radian(self) -> float:
        """On the optical axis."""

    @property
    def sees_all(self) -> bool:
        """Whether every direction is known to be in the image."""
        return False

    def check(self) -> None:
        """Raise if it is too large, or is no real camera. That makes no table."""
        check_size(self.width, self.height, "the camera's image")

    def halved(self) -> "Camera":
        return self.resized(self.width // 2, self.height // 2)

    def has_shape(self, width: int, height: int) -> bool:
        """Whether scaling alone can have turned the camera's image into one of that size."""
        return abs(width * self.height - height * self.width) <= max(self.width, self.height)

    def lift(self, distance: Array, stride: int = 1) -> list[Array]:
        """x, y and z of every `stride`th pixel's point, from its range, or a pinhole's depth."""
        return [distance * axis for axis in beside(distance, _ray_planes(self, stride))]

    def padded(self, image: Array) -> Array:
        """The image with `border` more pixels on each side, where it wraps around."""
        return image

    def contains(self, pixels: np.ndarray) -> np.ndarray:
        """Which of (..., 2) pixels lie on the sensor. Returns (...) bool."""
        u, v = pixels[..., 0], pixels[..., 1]
        return (u >= -0.5) & (u <= self.width - 0.5) & (v >= -0.5) & (v <= self.height - 0.5)

    def rays(self, stride: int = 1) -> np.ndarray:
        """(h, w, 3) float32 unit rays through every `stride`th pixel. Cached, and so read-only."""
        return _rays(self) if stride == 1 else np.moveaxis(_ray_planes(self, stride), 0, -1)

    def tabulated(
        self, function: Callable[[np.ndarray], np.ndarray], stride: int = 1
    ) -> np.ndarray:
        """(h, w, ...): a function of (n, w, 2) pixels, at every `stride`th row and column.

        It is given a band at a time, which stays in the processor's cache at any image size.
        """
        columns, rows = (
            np.arange(0, n, stride, dtype=np.float32) for n in (self.width, self.height)
        )
        step, table = max(1, _BAND // len(columns)), None
        for top in range(0, len(rows), step):
            band = function(
                np.stack(np.broadcast_arrays(columns, rows[top : top + step, None]), -1)
            )
            if table is None:
                table = np.empty((len(rows), *band.shape[1:]), band.dtype)
            table[top : top + step] = band
        assert table is not None
        return table

    def stride_for(self, max_points: int) -> int:
        """The least step along rows and columns that leaves at most so many pixels; 1 for 0."""
        if max_points <= 0:
            return 1
        stride = max(1, math.isqrt(self.width * self.height // max_points))
        while math.ceil(self.width / stride) * math.ceil(self.height / stride) > max_points:
            stride += 1
        return stride


@lru_cache(maxsize=4)
def _rays(camera: Camera) -> np.ndarray:
    rays = camera.tabulated(camera.unproject)
    rays.flags.writeable = False
    return rays


# Kept for as long as the camera is, since any number of cameras may take turns.
_planes: WeakKeyDictionary[Camera, dict[int, np.ndarray]] = WeakKeyDictionary()


def _ray_planes(camera: Camera, stride: int) -> np.ndarray:
    tables = _planes.setdefault(camera, {})
    if stride not in tables:
        planes = np.moveaxis(camera.tabulated(camera.unproject, stride), -1, 0).copy()
        planes.flags.writeable = False
        tables[stride] = planes
    return tables[stride]


def rotation(yaw: float, pitch: float, roll: float) -> np.ndarray:
    """(3, 3): turns rays right by `yaw`, up by `pitch`, and about z by `roll`, in radians."""
    about_y, about_x, about_z = (
        cv2.Rodrigues(np.array(v, float))[0] for v in ((0, yaw, 0), (pitch, 0, 0), (0, 0, roll))
    )
    return (about_y @ about_x @ about_z).astype(np.float32)


def normalized(vectors: Array) -> Array:
    """(..., 3) vectors at unit length."""
    return vectors / lengths(vectors)[..., None]
