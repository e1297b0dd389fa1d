"""A panorama shown to the network as it is: the "naive" baseline of the paper's ablations."""

from depthmaster_core.arrays import Array, beside
from depthmaster_core.cameras.equirect import Equirect
from depthmaster_core.canonical.canonicalizer import Canonicalizer, Surface
from depthmaster_core.canonical.sampler import Sampler
from depthmaster_core.resampling import resize
from depthmaster_core.views import Layout, Prediction


class WholeCanonicalizer(Canonicalizer):
    def __init__(self, camera: Equirect, tokens: int) -> None:
        self.layout, self._camera = Layout.whole(tokens), camera
        self._rays = Equirect(self.layout.width, self.layout.height).rays()[None]
        self._sampler = Sampler(camera, self._rays)

    def sample(self, rectified: Array) -> Array:
        return self._sampler(rectified)

    def restore(self, prediction: Prediction) -> Surface:
        return Surface(self._camera, prediction.range, prediction.finite, prediction.normals)

    def points(self, surface: Surface) -> Array:
        return beside(surface.distance, self._rays) * surface.distance[..., None]

    def to_image(self, maps: Array, stride: int = 1) -> Array:
        return resize(maps[0], self._camera.width, self._camera.height)[::stride, ::stride]
