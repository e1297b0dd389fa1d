"""A panorama as six 95° faces (paper, section 3.1)."""

import math
from functools import lru_cache

import numpy as np

from depthmaster_core.arrays import Array, beside, copied
from depthmaster_core.cameras.equirect import Equirect
from depthmaster_core.canonical.canonicalizer import Canonicalizer, Surface
from depthmaster_core.canonical.sampler import Sampler
from depthmaster_core.resampling import remap
from depthmaster_core.views import (
    FACE_AXES,
    Layout,
    Prediction,
    across_face,
    face_rays,
    nearest_face,
)

_ROW = 1024  # remap wants its pixels as an image, with sides under 32768


class CubeCanonicalizer(Canonicalizer):
    """Overlaps are blended on the faces, so the panorama is one lookup per pixel at any size."""

    def __init__(self, camera: Equirect, tokens: int) -> None:
        self.layout = Layout.cube(tokens)
        self._camera, self._size = camera, self.layout.width
        self._rays = face_rays(self._size)
        self._sampler = Sampler(camera, self._rays)
        self._plan_blend()
        self._lookup = lru_cache(maxsize=2)(self._plan_lookup)

    def sample(self, rectified: Array) -> Array:
        return self._sampler(rectified)

    def restore(self, prediction: Prediction) -> Surface:
        finite = prediction.finite
        if (finite < 0.5).any():  # blending cannot make sky where no face has any
            finite = self._blend(finite)
        return Surface(self._camera, self._blend(prediction.range), finite, prediction.normals)

    def points(self, surface: Surface) -> Array:
        return beside(surface.distance, self._rays) * surface.distance[..., None]

    def to_image(self, maps: Array, stride: int = 1) -> Array:
        return remap(maps.reshape(-1, *maps.shape[2:]), self._lookup(stride))

    def _plan_lookup(self, stride: int) -> np.ndarray:
        lookup = self._camera.pixels(stride)
        for top in range(0, len(lookup), 64):  # in bands, to bound the memory of a huge panorama
            rays = self._camera.unproject(lookup[top : top + 64])
            face = nearest_face(rays)
            lookup[top : top + 64] = self._in_stack(face, across_face(face, rays))
        return lookup

    def _plan_blend(self) -> None:
        """For each face pixel in an overlap: where each face sees it, and with what weight."""
        rays = self._rays.reshape(-1, 3)
        alignment = rays @ FACE_AXES[:, 2].T
        # At most three faces see one ray: those of its own octant.
        faces = np.argsort(-alignment, axis=1)[:, :3].T
        across = across_face(faces, rays)
        weights = np.cos(math.pi / 2 * across).prod(axis=-1) * (np.abs(across) < 1).all(axis=-1)
        own = np.arange(len(rays)) // self._size**2
        self._shared = np.flatnonzero((weights[1] > 0) | (faces[0] != own))

        faces, across, weights = (
            faces[:, self._shared],
            across[:, self._shared],
            weights[:, self._shared],
        )
        pixels = self._in_stack(faces, across)
        pixels = np.where(weights[..., None] > 0, pixels, pixels[0]).reshape(-1, 2)
        self._blend_pixels = np.pad(pixels, ((0, -len(pixels) % _ROW), (0, 0))).reshape(-1, _ROW, 2)
        self._blend_weights = (weights / weights.sum(axis=0)).astype(np.float32)

    def _blend(self, faces: Array) -> Array:
        seen = remap(faces.reshape(-1, self._size), self._blend_pixels).ravel()
        seen = seen[: self._blend_weights.size].reshape(self._blend_weights.shape)
        mixed, blended = (seen * beside(faces, self._blend_weights)).sum(0), copied(faces)
        blended.ravel()[beside(faces, self._shared)] = mixed
        return blended

    def _in_stack(self, face: np.ndarray, across: np.ndarray) -> np.ndarray:
        """(..., 2) pixels in the image that stacks the faces from top to bottom."""
        pixels = (across + 1) * np.float32((self._size - 1) / 2)
        pixels[..., 1] += face * self._size
        return pixels
