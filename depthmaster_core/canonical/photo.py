"""A pinhole frame as one perspective view."""

import math

import cv2
import numpy as np

from depthmaster_core.cameras.pinhole import Pinhole
from depthmaster_core.canonical.canonicalizer import Canonicalizer, Surface
from depthmaster_core.canonical.recovery import recover
from depthmaster_core.canonical.sampler import Sampler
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
        self._unseen = np.nonzero(~self._rectifier.seen) if self._rectifier else None

    def rectify(self, rgb: np.ndarray) -> np.ndarray:
        return self._rectifier(rgb) if self._rectifier else rgb

    def sample(self, rectified: np.ndarray) -> np.ndarray:
        image, width, height = rectified, self.layout.width, self.layout.height
        # Halving is many times faster than averaging by any other factor.
        while image.shape[1] >= 2 * width and image.shape[0] >= 2 * height:
            image = cv2.resize(
                image, (image.shape[1] // 2, image.shape[0] // 2), interpolation=cv2.INTER_AREA
            )
        how = cv2.INTER_AREA if image.shape[1] > width else cv2.INTER_LINEAR
        return cv2.resize(image, (width, height), interpolation=how)[None]

    def restore(self, prediction: Prediction) -> Surface:
        camera = self._camera
        fit = recover(
            prediction.points[0], prediction.finite[0], self._aspect, self._focal, self._shifted
        )
        if fit is None:
            unknown = np.full_like(prediction.finite, np.nan)
            return Surface(camera, unknown, unknown)
        depth, focal = fit
        if self._focal is None:
            pixels = focal * math.hypot(camera.width, camera.height) / 2
            camera = Pinhole.centred(pixels, camera.width, camera.height)
        return Surface(camera, depth[None], prediction.finite, prediction.normals)

    def points(self, surface: Surface) -> np.ndarray:
        assert isinstance(surface.camera, Pinhole)
        view = surface.camera.resized(self.layout.width, self.layout.height)
        rays = view.unproject(view.pixels())
        return rays * (surface.distance / rays[..., 2])[..., None]

    def to_image(self, maps: np.ndarray) -> np.ndarray:
        image = cv2.resize(maps[0], (self._camera.width, self._camera.height))
        if self._unseen:
            image[self._unseen] = np.nan
        return image
