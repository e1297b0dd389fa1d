"""What every camera is: a map from pixels to rays, and one from rays to pixels."""

import math
from abc import ABC, abstractmethod
from functools import lru_cache

import cv2
import numpy as np

from depthmaster_core.arrays import Array, beside, empty, lengths


class Camera(ABC):
    """Axes are x right, y down, z forward. Pixel centres are at integers.

    Cameras are immutable and hashable, so whatever is derived from one can be cached under it.
    """

    width: int
    height: int

    @abstractmethod
    def unproject(self, pixels: np.ndarray) -> np.ndarray:
        """(..., 2) pixels as (column, row) to (..., 3) unit rays."""

    @abstractmethod
    def project(self, rays: np.ndarray) -> np.ndarray:
        """(..., 3) rays of any length to (..., 2) pixels. NaN where the lens forms no image."""

    @abstractmethod
    def resized(self, width: int, height: int) -> "Camera":
        """The camera of the same picture, resized."""

    def lift(self, distance: Array, stride: int = 1) -> list[Array]:
        """x, y and z of every `stride`th pixel's point, from its range, or a pinhole's depth."""
        return [distance * axis for axis in beside(distance, _ray_planes(self, stride))]

    def padded(self, image: Array) -> Array:
        """The image with one more pixel on each side, so that it interpolates up to its edges."""
        padded = empty(image, (self.height + 2, self.width + 2, *image.shape[2:]))
        padded[1:-1, 1:-1] = image
        self._fill_border(padded)
        return padded

    def _fill_border(self, padded: Array) -> None:
        padded[0], padded[-1] = padded[1], padded[-2]
        padded[:, 0], padded[:, -1] = padded[:, 1], padded[:, -2]

    def contains(self, pixels: np.ndarray) -> np.ndarray:
        """Which of (..., 2) pixels lie on the sensor. Returns (...) bool."""
        u, v = pixels[..., 0], pixels[..., 1]
        return (u >= -0.5) & (u <= self.width - 0.5) & (v >= -0.5) & (v <= self.height - 0.5)

    def pixels(self, stride: int = 1) -> np.ndarray:
        """(H, W, 2) float32: each pixel's own (column, row)."""
        axes = (np.arange(0, n, stride, dtype=np.float32) for n in (self.width, self.height))
        return np.stack(np.meshgrid(*axes), axis=-1)

    def rays(self, stride: int = 1) -> np.ndarray:
        """(h, w, 3) float32 unit rays through every `stride`th pixel. Cached, and so read-only."""
        return _rays(self, stride)

    def stride_for(self, max_points: int) -> int:
        """The least step along rows and columns that leaves at most so many pixels; 1 for 0."""
        if max_points <= 0:
            return 1
        stride = max(1, math.isqrt(self.width * self.height // max_points))
        while math.ceil(self.width / stride) * math.ceil(self.height / stride) > max_points:
            stride += 1
        return stride


@lru_cache(maxsize=4)
def _rays(camera: Camera, stride: int) -> np.ndarray:
    rays = camera.unproject(camera.pixels(stride)).astype(np.float32, copy=False)
    rays.flags.writeable = False
    return rays


@lru_cache(maxsize=4)
def _ray_planes(camera: Camera, stride: int) -> np.ndarray:
    return np.moveaxis(camera.unproject(camera.pixels(stride)), -1, 0).astype(np.float32, order="C")


def rotation(yaw: float, pitch: float, roll: float) -> np.ndarray:
    """(3, 3): turns rays right by `yaw`, up by `pitch`, and about z by `roll`, in radians."""
    about_y, about_x, about_z = (
        cv2.Rodrigues(np.array(v, float))[0] for v in ((0, yaw, 0), (pitch, 0, 0), (0, 0, roll))
    )
    return (about_y @ about_x @ about_z).astype(np.float32)


def normalized(vectors: Array) -> Array:
    """(..., 3) vectors at unit length."""
    return vectors / lengths(vectors)[..., None]
