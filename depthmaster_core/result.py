"""What the estimator returns."""

from functools import cached_property

import numpy as np

from depthmaster_core.arrays import namespace, to_host
from depthmaster_core.cameras.equirect import Equirect
from depthmaster_core.cameras.pinhole import Pinhole
from depthmaster_core.errors import DepthMasterError
from depthmaster_core.maps import Maps


class DepthResult:
    """Float32 metres at the input's size. Sky is +Inf and unknown is NaN.

    Each array is computed, and fetched from a GPU, when it is first read.
    `color` is the frame itself, if rectifying left it as it was.
    """

    def __init__(self, maps: Maps, color: np.ndarray | None, normals: bool) -> None:
        self.camera: Pinhole | Equirect = maps.surface.camera  # of every array; never distorted
        self.maps, self._color, self._has_normals = maps, color, normals

    @cached_property
    def color(self) -> np.ndarray:
        """(H, W, 3) uint8 RGB, pixel for pixel with the depth."""
        return to_host(self.maps.color) if self._color is None else self._color

    @cached_property
    def sky(self) -> np.ndarray:
        """(H, W) bool."""
        return to_host(self.maps.sky())

    @property
    def depth(self) -> np.ndarray:
        """(H, W) along z. For pinhole cameras only."""
        if not isinstance(self.camera, Pinhole):
            raise DepthMasterError("a panorama has no depth along z; use range")
        return self.distance

    @cached_property
    def range(self) -> np.ndarray:
        """(H, W) along each pixel's ray."""
        return to_host(self.maps.range()) if isinstance(self.camera, Pinhole) else self.distance

    @cached_property
    def distance(self) -> np.ndarray:
        """The camera's own measure: `depth` for a pinhole, and `range` for a panorama."""
        return to_host(self.maps.distance())

    @cached_property
    def points(self) -> np.ndarray:
        """(H, W, 3) in the camera's frame. NaN for sky too, which is at no place."""
        return to_host(self.maps.points())

    @cached_property
    def normals(self) -> np.ndarray:
        """(H, W, 3) unit vectors in the camera's frame, facing it. NaN for sky and unknown."""
        if not self._has_normals:
            raise DepthMasterError("normals are computed only on request; pass normals=True")
        return to_host(self.maps.normals())

    @property
    def is_unknown(self) -> bool:
        """Whether the frame gave no distance at all."""
        distance = self.maps.surface.distance
        return bool(namespace(distance).isnan(distance).all())

    def unmasked_distance(self) -> np.ndarray:
        """`distance` with the network's guess left in place of sky, as benchmarks score it."""
        return to_host(self.maps.unmasked_distance())

    def edges(self, tolerance: float) -> np.ndarray:
        """(H, W) bool: pixels that lie between a near surface and a far one, or the sky.

        Jumps are judged between the network's pixels, so that enlarging the image cannot hide them.
        """
        return to_host(self.maps.edges(tolerance))
