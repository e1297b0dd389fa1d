"""Making the cube's faces agree where they overlap."""

import math
from functools import lru_cache

import numpy as np

from depthmaster_core.arrays import Array, beside, copied
from depthmaster_core.resampling import remap
from depthmaster_core.views import FACE_AXES, FACE_EXTENT, across_face, face_rays

_ROW = 1024  # remap wants its pixels as an image, with sides under 32768


class Blend:
    """For each face pixel in an overlap: where each face sees it, and with what weight."""

    def __init__(self, size: int) -> None:
        self.rays = face_rays(size)
        outer = np.abs(np.linspace(-FACE_EXTENT, FACE_EXTENT, size)) > 1 / FACE_EXTENT
        self._shared = np.flatnonzero(np.tile(outer | outer[:, None], (len(FACE_AXES), 1)))
        rays = self.rays.reshape(-1, 3)[self._shared]
        # At most three faces see one ray: those of its own octant.
        faces = np.argsort(-(rays @ FACE_AXES[:, 2].T), axis=1)[:, :3].T
        across = across_face(faces, rays)
        weights = np.cos(math.pi / 2 * across).prod(axis=-1) * (np.abs(across) < 1).all(axis=-1)
        pixels = np.stack(in_stack(faces, across[..., 0], across[..., 1], size), axis=-1)
        pixels = np.where(weights[..., None] > 0, pixels, pixels[0]).reshape(-1, 2)
        self._pixels = np.pad(pixels, ((0, -len(pixels) % _ROW), (0, 0))).reshape(-1, _ROW, 2)
        self._weights = (weights / weights.sum(axis=0)).astype(np.float32)

    def __call__(self, faces: Array) -> Array:
        """(6, size, size) to the same, blended."""
        seen = remap(faces.reshape(-1, faces.shape[-1]), self._pixels).ravel()
        seen = seen[: self._weights.size].reshape(self._weights.shape)
        mixed, blended = (seen * beside(faces, self._weights)).sum(0), copied(faces)
        blended.ravel()[beside(faces, self._shared)] = mixed
        return blended


blend_for = lru_cache(maxsize=2)(Blend)


def in_stack(
    face: np.ndarray | int, right: np.ndarray, down: np.ndarray, size: int
) -> tuple[np.ndarray, np.ndarray]:
    """From -1 to 1 across a face, to the column and row where the faces are stacked downwards."""
    half = (size - 1) / 2
    return (right + 1) * half, (down + 1) * half + np.asarray(face * size, np.float32)
