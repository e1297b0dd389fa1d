"""What the estimator returns."""

import math
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from depthmaster_core.arrays import copied, fill, namespace, to_host
from depthmaster_core.cameras.pinhole import Pinhole
from depthmaster_core.errors import DepthMasterError
from depthmaster_core.maps import Maps
from depthmaster_core.mount import Mount
from depthmaster_core.scale.settings import ScaleState


class Thinned(NamedTuple):
    """Every `stride`th row and column of a result, as NumPy arrays."""

    rays: np.ndarray  # (h, w, 3) unit vectors in the camera's frame; NaN outside the lens
    range: np.ndarray  # (h, w) metres; sky is +Inf and unknown is NaN
    stride: int

    @property
    def points(self) -> np.ndarray:
        """(h, w, 3) metres in the camera's frame. NaN for sky too."""
        return self.rays * np.where(np.isinf(self.range), np.nan, self.range)[..., None]


class DepthResult:
    """Float32 metres at the input's size, or the stream's. Sky is +Inf and unknown is NaN.

    Each array is computed, and fetched from a GPU, when it is first read.
    """

    def __init__(
        self, maps: Maps, rgb: np.ndarray, normals: bool, mount: Mount, scale: ScaleState
    ) -> None:
        self.camera = maps.camera  # of every array; a pinhole has no distortion
        self.maps, self.mount = maps, mount
        self.scale = scale  # what the network's metres were multiplied by, and why
        self._rgb, self._has_normals = rgb, normals

    @cached_property
    def color(self) -> np.ndarray:
        """(H, W, 3) uint8 RGB, pixel for pixel with the depth."""
        return self._rgb if self.maps.color is self.maps.frame else to_host(self.maps.color)

    @cached_property
    def sky(self) -> np.ndarray:
        """(H, W) bool."""
        return to_host(self.maps.sky())

    @property
    def depth(self) -> np.ndarray:
        """(H, W) along z. For pinhole cameras only."""
        if not isinstance(self.camera, Pinhole):
            raise DepthMasterError(
                "only a pinhole has depth along z; use range, or a VirtualCamera"
            )
        return self.distance

    @cached_property
    def range(self) -> np.ndarray:
        """(H, W) along each pixel's ray."""
        return to_host(self.maps.range()) if isinstance(self.camera, Pinhole) else self.distance

    @cached_property
    def distance(self) -> np.ndarray:
        """The camera's own measure: `depth` for a pinhole, and `range` for any other."""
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

    def scaled(self, factor: float) -> "DepthResult":
        """The same result with every distance multiplied."""
        if not 0 < factor < math.inf:
            raise DepthMasterError(f"a scale factor must be positive and finite, not {factor}")
        if factor == 1:
            return self
        result = self.redrawn(self.maps.scaled(factor), self.mount)
        result.scale = replace(self.scale, factor=self.scale.factor * factor)
        return result

    def redrawn(self, maps: Maps, mount: Mount) -> "DepthResult":
        """Another result from the same frame."""
        return DepthResult(maps, self._rgb, self._has_normals, mount, self.scale)

    def thinned(self, max_points: int, edge_tolerance: float = 0) -> Thinned:
        """At most that many pixels, of which alone the range is computed, or fetched from a GPU.

        With an `edge_tolerance`, flying pixels are unknown.
        """
        stride = self.camera.stride_for(max_points)
        distance = self.maps.distance(stride)
        if edge_tolerance:
            distance = fill(copied(distance), self.maps.edges(edge_tolerance, stride), math.nan)
        rays, distance = self.camera.rays(stride), to_host(distance)
        is_depth = isinstance(self.camera, Pinhole)
        return Thinned(rays, distance / rays[..., 2] if is_depth else distance, stride)
