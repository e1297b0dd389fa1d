"""A panorama or a wide lens as six 95° faces (paper, section 3.1)."""

import numpy as np

from depthmaster_core.arrays import Array, beside
from depthmaster_core.cameras.camera import Camera
from depthmaster_core.canonical.blend import blend_for, in_stack
from depthmaster_core.canonical.canonicalizer import Canonicalizer, Surface, if_sky
from depthmaster_core.canonical.focal import HeldFocal
from depthmaster_core.canonical.sampler import Sampler
from depthmaster_core.canonical.source import Source
from depthmaster_core.canonical.unseen import Sight
from depthmaster_core.views import FACE_AXES, FACE_EXTENT, Layout, Prediction, face_focal


class CubeCanonicalizer(Canonicalizer):
    """The cube is level, however the camera is mounted.

    Overlaps are blended on the faces, so the result is one lookup per pixel at any size.
    """

    def __init__(self, source: Source, tokens: int, output: Camera) -> None:
        sight = Sight(source.camera, source.mount)
        super().__init__(source, output, Layout.cube(tokens), sight.turn)
        self._blend = blend_for(self.layout.width)
        rays = sight.shown(self._blend.rays)
        self._sampler = Sampler(source.camera, rays, 1 / face_focal(self.layout.width))

    def sample(self, frame: Array) -> Array:
        return self._sampler(frame)

    def restore(self, prediction: Prediction, hold: HeldFocal | None = None) -> Surface:
        finite = if_sky(prediction.finite)  # blending cannot make sky where no face has any
        finite = None if finite is None else self._blend(finite)
        return Surface(self.output, self._blend(prediction.range), finite, prediction.normals)

    def pixel_angle(self, surface: Surface) -> float:
        return 1 / face_focal(self.layout.width)

    def points(self, surface: Surface) -> Array:
        return beside(surface.distance, self._blend.rays) * surface.distance[..., None]

    def _locate(self, rays: np.ndarray) -> np.ndarray:
        axes, planes = FACE_AXES @ self.turn.T, rays.reshape(-1, 3).T.astype(np.float32, order="C")
        forward = axes[:, 2] @ planes
        nearest = forward.max(axis=0)
        planes /= nearest * FACE_EXTENT
        pixels = np.full((2, len(nearest)), np.nan, np.float32)
        for face, facing in enumerate(forward == nearest):
            if facing.any():
                right, down = axes[face, :2] @ planes
                column, row = in_stack(face, right, down, self.layout.width)
                np.copyto(pixels[0], column, where=facing)
                np.copyto(pixels[1], row, where=facing)
        return np.stack(list(pixels), axis=-1).reshape(*rays.shape[:-1], 2)
