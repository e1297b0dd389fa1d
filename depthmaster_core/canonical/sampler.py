"""Looking a camera's image up along rays that are known in advance."""

import numpy as np

from depthmaster_core.arrays import Array
from depthmaster_core.cameras.camera import Camera
from depthmaster_core.resampling import remap, shrink


class Sampler:
    """Bilinear lookup along fixed (..., W, 3) rays, given in the camera's frame.

    An image at least twice as fine as the rays is first averaged down, so that it does not alias.
    """

    def __init__(self, camera: Camera, rays: np.ndarray) -> None:
        self._shape = rays.shape[:-1]
        self._halvings = []
        while _pixels_per_step(camera, rays) >= 2 and min(camera.width, camera.height) > 1:
            camera = camera.resized(camera.width // 2, camera.height // 2)
            self._halvings.append((camera.width, camera.height))
        self._camera = camera
        pixels = camera.project(rays)
        self.seen = camera.contains(pixels)
        self._map = _as_map(pixels + 1)  # + 1 for the padding

    def __call__(self, image: Array) -> Array:
        """(H, W, C) to (..., W, C). Where `seen` is false the image's border is repeated."""
        for size in self._halvings:
            image = shrink(image, *size)
        return remap(self._camera.padded(image), self._map).reshape(*self._shape, *image.shape[2:])


def _as_map(pixels: np.ndarray) -> np.ndarray:
    return np.nan_to_num(pixels).reshape(-1, *pixels.shape[-2:]).astype(np.float32, copy=False)


def _pixels_per_step(camera: Camera, rays: np.ndarray) -> float:
    """Source pixels between two rows of rays, in the middle of the first view."""
    view = rays.reshape(-1, *rays.shape[-3:])[0]
    row, column = (view.shape[0] - 1) // 2, view.shape[1] // 2
    pixels = camera.project(view[row : row + 2, column])
    return float(abs(pixels[-1, 1] - pixels[0, 1]))
