"""A pinhole frame as one perspective view."""

import math
from dataclasses import replace
from functools import lru_cache

import numpy as np

from depthmaster_core.arrays import Array, Table, beside, namespace
from depthmaster_core.cameras.camera import Camera
from depthmaster_core.cameras.pinhole import Pinhole
from depthmaster_core.canonical.canonicalizer import Canonicalizer, Lookup, Surface, if_sky
from depthmaster_core.canonical.focal import HeldFocal
from depthmaster_core.canonical.framing import framed, upright
from depthmaster_core.canonical.recovery import recover
from depthmaster_core.canonical.sampler import Sampler
from depthmaster_core.canonical.source import Source
from depthmaster_core.canonical.unseen import mirrored_into
from depthmaster_core.resampling import rescale, resize
from depthmaster_core.views import Prediction


class PhotoCanonicalizer(Canonicalizer):
    """Unless `calibrated`, only the camera's size is used, and the focal length is fitted.

    `shifted` says whether the network's points are known only up to a z shift. The fit takes
    the principal point as centred, as the network does, and its depth is put on the true rays.
    """

    output: Pinhole

    def __init__(
        self, source: Source, tokens: int, output: Pinhole, calibrated: bool, shifted: bool
    ) -> None:
        turn = upright(source.mount)
        view, layout = framed(output, turn, tokens)
        super().__init__(source, output, layout, turn)
        self._view, self._calibrated, self._shifted = view, calibrated, shifted
        across, down = view.width / view.fx, view.height / view.fy
        self._aspect, self._focal = across / down, 2 / math.hypot(across, down)

        self._distorted = isinstance(source.camera, Pinhole) and source.camera.lens is not None
        self._turned = not np.array_equal(turn, np.eye(3))
        rays = view.tabulated(view.unproject) @ turn.T
        self._sampler = None
        if self._distorted or self._turned:
            self._sampler = Sampler(source.camera, mirrored_into(output, rays), 1 / view.fy)
        self._rectifier = lru_cache(maxsize=4)(self._plan_rectifier)
        seen = source.sees(rays)
        self._trust = None if seen.all() else seen.astype(np.float32)

    def sample(self, frame: Array) -> Array:
        if self._sampler:
            return self._sampler(frame)[None]
        return rescale(frame, self.layout.width, self.layout.height)[None]

    def restore(self, prediction: Prediction, hold: HeldFocal | None = None) -> Surface:
        trusted = prediction.finite[0]
        if self._trust is not None:
            trusted = trusted * beside(trusted, self._trust)
        known = self._focal if self._calibrated else None
        fit = recover(prediction.points[0], trusted, self._aspect, known, self._shifted, hold)
        if fit is None:
            held = hold.focal if hold and hold.focal else self._focal
            return Surface(_zoomed(self.output, held / self._focal), trusted[None] * math.nan, None)
        depth, focal = fit
        camera = _zoomed(self.output, focal / self._focal)
        return Surface(camera, depth[None], if_sky(prediction.finite), prediction.normals)

    def pixel_angle(self, surface: Surface) -> float:
        return 1 / (self._view.pixels_per_radian * self._zoom(surface.camera))

    def points(self, surface: Surface) -> Array:
        view = _zoomed(self._view, self._zoom(surface.camera))
        return namespace(surface.distance).stack(view.lift(surface.distance), -1)

    def color(self, frame: Array, stride: int = 1) -> Array:
        if self._distorted:
            return self._rectifier(stride).picture(frame)
        return super().color(frame, stride)

    def to_image(self, maps: Array, stride: int = 1) -> Array:
        if stride > 1 or self._turned:
            return super().to_image(maps, stride)
        image = resize(maps[0], self.output.width, self.output.height)
        return self.lookup(1).masked(image) if self._distorted or self.source.body else image

    def plan_along(self, rays: Table, output: Camera) -> Lookup:
        zoom = self._zoom(output)
        planned = rays.array * np.array([zoom, zoom, 1], np.float32)
        seen = self.source.sees(planned) & self.output.contains(self.output.project(planned))
        return Lookup(self._locate(planned), seen, self.layout)

    def _zoom(self, output: Camera) -> float:
        """The focal length of a result, over the one that the tables were planned with."""
        return output.pixels_per_radian / self.output.pixels_per_radian

    def _plan_rectifier(self, stride: int) -> Sampler:
        rays = self.output.tabulated(self.output.unproject, stride)
        return Sampler(self.source.camera, rays, 1 / self.output.pixels_per_radian)

    def _locate(self, rays: np.ndarray) -> np.ndarray:
        return self._view.project(rays @ self.turn)

    def _seen(self, stride: int) -> np.ndarray:
        if not self._distorted:
            return super()._seen(stride)
        output = self.output
        return output.tabulated(lambda band: self.source.sees(output.unproject(band)), stride)


def _zoomed(camera: Pinhole, zoom: float) -> Pinhole:
    return camera if zoom == 1 else replace(camera, fx=camera.fx * zoom, fy=camera.fy * zoom)
