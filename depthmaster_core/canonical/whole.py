"""A panorama shown to the network as it is: the "naive" baseline of the paper's ablations."""

import numpy as np

from depthmaster_core.arrays import Array, beside
from depthmaster_core.cameras.camera import Camera
from depthmaster_core.cameras.equirect import Equirect
from depthmaster_core.canonical.canonicalizer import Canonicalizer, Surface, if_sky
from depthmaster_core.canonical.focal import HeldFocal
from depthmaster_core.canonical.sampler import Sampler
from depthmaster_core.canonical.source import Source
from depthmaster_core.views import Layout, Prediction


class WholeCanonicalizer(Canonicalizer):
    def __init__(self, source: Source, tokens: int, output: Camera) -> None:
        super().__init__(source, output, Layout.whole(tokens), source.mount.turn.T)
        self._view = Equirect(self.layout.width, self.layout.height)
        self._rays = self._view.rays()[None]
        self._sampler = Sampler(source.camera, self._rays @ self.turn.T)

    def sample(self, frame: Array) -> Array:
        return self._sampler(frame)

    def restore(self, prediction: Prediction, hold: HeldFocal | None = None) -> Surface:
        return Surface(self.output, prediction.range, if_sky(prediction.finite), prediction.normals)

    def pixel_angle(self, surface: Surface) -> float:
        return 1 / self._view.pixels_per_radian

    def points(self, surface: Surface) -> Array:
        return beside(surface.distance, self._rays) * surface.distance[..., None]

    def _locate(self, rays: np.ndarray) -> np.ndarray:
        return self._view.project(rays @ self.turn)
