"""What the estimator returns."""

from functools import cached_property

import numpy as np

from depthmaster_core.cameras.camera import normalized
from depthmaster_core.cameras.equirect import Equirect
from depthmaster_core.cameras.pinhole import Pinhole
from depthmaster_core.canonical.canonicalizer import Canonicalizer, Surface
from depthmaster_core.errors import DepthMasterError
from depthmaster_core.products.edges import flying_pixels
from depthmaster_core.products.normals import surface_normals


class DepthResult:
    """Float32 metres at the input's size. Sky is +Inf and unknown is NaN.

    Each array is computed when it is first read.
    """

    def __init__(
        self, color: np.ndarray, surface: Surface, canonicalizer: Canonicalizer, normals: bool
    ) -> None:
        self.camera: Pinhole | Equirect = surface.camera  # describes every array; never distorted
        self.color = color  # (H, W, 3) uint8 RGB, pixel for pixel with the depth
        self._surface, self._canonicalizer, self._has_normals = surface, canonicalizer, normals

    @cached_property
    def sky(self) -> np.ndarray:
        """(H, W) bool."""
        return self._canonicalizer.to_image(self._surface.finite) < 0.5

    @property
    def depth(self) -> np.ndarray:
        """(H, W) along z. For pinhole cameras only."""
        if not isinstance(self.camera, Pinhole):
            raise DepthMasterError("a panorama has no depth along z; use range")
        return self.distance

    @cached_property
    def range(self) -> np.ndarray:
        """(H, W) along each pixel's ray."""
        if isinstance(self.camera, Pinhole):
            return self.distance / self.camera.rays()[..., 2]
        return self.distance

    @cached_property
    def distance(self) -> np.ndarray:
        """The camera's own measure: `depth` for a pinhole, and `range` for a panorama."""
        distance = self.unmasked_distance()
        np.copyto(distance, np.inf, where=self.sky)
        return distance

    @cached_property
    def points(self) -> np.ndarray:
        """(H, W, 3) in the camera's frame. NaN for sky too, which is at no place."""
        return self.camera.rays() * np.where(self.sky, np.nan, self.range)[..., None]

    @cached_property
    def normals(self) -> np.ndarray:
        """(H, W, 3) unit vectors in the camera's frame, facing it. NaN for sky and unknown."""
        if not self._has_normals:
            raise DepthMasterError("normals are computed only on request; pass normals=True")
        normals = self._surface.normals
        if normals is None:
            normals = surface_normals(self._canonicalizer.points(self._surface))
        with np.errstate(invalid="ignore"):
            normals = normalized(self._canonicalizer.to_image(normals))
        normals[~np.isfinite(self.distance)] = np.nan
        return normals

    @property
    def is_unknown(self) -> bool:
        """Whether the frame gave no distance at all."""
        return bool(np.isnan(self._surface.distance).all())

    def unmasked_distance(self) -> np.ndarray:
        """`distance` with the network's guess left in place of sky, as benchmarks score it."""
        return self._canonicalizer.to_image(self._surface.distance)

    def edges(self, tolerance: float) -> np.ndarray:
        """(H, W) bool: pixels that lie between a near surface and a far one, or the sky.

        Jumps are judged between the network's pixels, so that enlarging the image cannot hide them.
        """
        surface = self._surface
        flying = flying_pixels(np.where(surface.finite < 0.5, np.inf, surface.distance), tolerance)
        return self._canonicalizer.to_image(flying.astype(np.float32)) > 0.5
