"""A pinhole frame as one perspective view."""

import math
from functools import lru_cache

import numpy as np

from depthmaster_core.arrays import Array, beside, fill, namespace
from depthmaster_core.cameras.pinhole import Pinhole
from depthmaster_core.canonical.canonicalizer import Canonicalizer, Surface
from depthmaster_core.canonical.recovery import recover
from depthmaster_core.canonical.sampler import Sampler
from depthmaster_core.resampling import remap, resize, shrink
from depthmaster_core.views import Layout, Prediction


class PhotoCanonicalizer(Canonicalizer):
    """Unless `calibrated`, only the camera's size is used, and each frame's focal length is fitted.

    `shifted` says whether the network's points are known only up to a z shift.
    """

    def __init__(self, camera: Pinhole, tokens: int, calibrated: bool, shifted: bool) -> None:
        self._camera, self._shifted = camera.rectified(), shifted
        across, down = camera.width / camera.fx, camera.height / camera.fy
        self._aspect = across / down  # of the picture itself, also when its pixels are not square
        self._focal = 2 / math.hypot(across, down) if calibrated else None
        self.layout = Layout.single(tokens, self._aspect)
        self._rectifier = Sampler(camera, self._camera.rays()) if camera.lens else None
        self._unseen = ~self._rectifier.seen if self._rectifier else None
        self._lookup = lru_cache(maxsize=2)(self._plan_lookup)

    def rectify(self, rgb: Array) -> Array:
        return self._rectifier(rgb) if self._rectifier else rgb

    def sample(self, rectified: Array) -> Array:
        image, width, height = rectified, self.layout.width, self.layout.height
        while image.shape[1] >= 2 * width and image.shape[0] >= 2 * height:
            image = shrink(image, image.shape[1] // 2, image.shape[0] // 2)
        return (shrink if image.shape[1] > width else resize)(image, width, height)[None]

    def restore(self, prediction: Prediction) -> Surface:
        camera = self._camera
        fit = recover(
            prediction.points[0], prediction.finite[0], self._aspect, self._focal, self._shifted
        )
        if fit is None:
            unknown = prediction.finite * math.nan
            return Surface(camera, unknown, unknown)
        depth, focal = fit
        if self._focal is None:
            pixels = focal * math.hypot(camera.width, camera.height) / 2
            camera = Pinhole.centred(pixels, camera.width, camera.height)
        return Surface(camera, depth[None], prediction.finite, prediction.normals)

    def points(self, surface: Surface) -> Array:
        view = surface.camera.resized(self.layout.width, self.layout.height)
        return namespace(surface.distance).stack(view.lift(surface.distance), -1)

    def to_image(self, maps: Array, stride: int = 1) -> Array:
        if stride == 1:
            image = resize(maps[0], self._camera.width, self._camera.height)
        else:
            image = remap(maps[0], self._lookup(stride))
        if self._unseen is None:
            return image
        unseen = beside(image, self._unseen)[::stride, ::stride]
        return fill(image, unseen if image.ndim == 2 else unseen[..., None], math.nan)

    def _plan_lookup(self, stride: int) -> np.ndarray:
        factors = self.layout.width / self._camera.width, self.layout.height / self._camera.height
        return ((self._camera.pixels(stride) + 0.5) * factors - 0.5).astype(np.float32)
