"""Looking a camera's image up along rays that are known in advance."""

import math
from functools import cached_property

import numpy as np

from depthmaster_core.arrays import Array, beside
from depthmaster_core.cameras.camera import Camera
from depthmaster_core.resampling import remap, shrink


class Sampler:
    """Bilinear lookup along fixed (..., H, W, 3) unit rays, given in the camera's frame.

    An image at least twice as fine as the rays is first averaged down, so that it does not alias.
    `step` is the angle between rays; by default, that in the middle of the first view.
    """

    def __init__(self, camera: Camera, rays: np.ndarray, step: float | None = None) -> None:
        self._shape, step = rays.shape[:-1], step or _angular_step(rays)
        self._halvings = []
        while camera.pixels_per_radian * step >= 2 and min(camera.width, camera.height) > 1:
            camera = camera.halved()
            self._halvings.append((camera.width, camera.height))
        self._camera = camera
        rows = rays.reshape(-1, *rays.shape[-2:])
        bands = np.array_split(rows, min(len(rows), rays.size // 100_000 + 1))
        pixels = np.concatenate([camera.project(band) for band in bands])
        self.seen = camera.contains(pixels).reshape(self._shape)
        self._map = as_map(
            pixels + camera.border,
            camera.width + 2 * camera.border,
            camera.height + 2 * camera.border,
        )

    @property
    def averages(self) -> bool:
        return bool(self._halvings)

    def __call__(self, image: Array, nearest: bool = False) -> Array:
        """(H, W, C) to (..., W, C). Where `seen` is false the image's border is repeated."""
        for size in self._halvings:
            image = shrink(image, *size)
        found = remap(self._camera.padded(image), self._map, nearest)
        return found.reshape(*self._shape, *image.shape[2:])

    def picture(self, rgb: Array) -> Array:
        """As a call on (H, W, 3), but black where `seen` is false."""
        picture = self(rgb)
        if self._mask is None:
            return picture
        picture *= beside(picture, self._mask)
        return picture

    @cached_property
    def _mask(self) -> np.ndarray | None:
        return None if self.seen.all() else np.repeat(self.seen[..., None], 3, -1).view(np.uint8)


def as_map(pixels: np.ndarray, width: int, height: int) -> np.ndarray:
    """(h, w, 2) pixels, moved in place to within an image, where `remap` is thrice as fast."""
    for axis, size in ((pixels[..., 0], width), (pixels[..., 1], height)):
        np.fmin(np.fmax(axis, 0, out=axis), max(size - 1.001, 0), out=axis)
    return pixels.astype(np.float32, copy=False)


def _angular_step(rays: np.ndarray) -> float:
    """Radians between two rows of rays, in the middle of the first view."""
    view = rays.reshape(-1, *rays.shape[-3:])[0]
    row, column = (view.shape[0] - 1) // 2, view.shape[1] // 2
    pair = view[row : row + 2, column]
    return math.dist(pair[0], pair[-1])
