"""A result's images, computed on demand wherever the frame is: on the CPU, or on its GPU."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from depthmaster_core.arrays import Array, as_float, copied, fill, namespace
from depthmaster_core.cameras.camera import normalized
from depthmaster_core.cameras.pinhole import Pinhole
from depthmaster_core.canonical.canonicalizer import Canonicalizer, Surface
from depthmaster_core.products.edges import flying_pixels
from depthmaster_core.products.normals import surface_normals


class Maps:
    """`DepthResult` says what each is. With a `stride`, only every such row and column is made."""

    def __init__(self, color: Array, surface: Surface, canonicalizer: Canonicalizer) -> None:
        self.color, self.surface, self._canonicalizer = color, surface, canonicalizer
        self._xp = namespace(surface.distance)
        self._distance: Array | None = None

    @cached_property
    def _has_sky(self) -> bool:
        return bool((self.surface.finite < 0.5).any())

    def scaled(self, factor: float) -> "Maps":
        surface = replace(self.surface, distance=self.surface.distance * float(factor))
        return Maps(self.color, surface, self._canonicalizer)

    def sky(self, stride: int = 1) -> Array:
        return self._canonicalizer.to_image(self.surface.finite, stride) < 0.5

    def unmasked_distance(self, stride: int = 1) -> Array:
        return self._canonicalizer.to_image(self.surface.distance, stride)

    def distance(self, stride: int = 1) -> Array:
        if self._distance is not None:
            return self._distance[::stride, ::stride]
        distance = self.unmasked_distance(stride)
        if self._has_sky:
            fill(distance, self.sky(stride), math.inf)
        if stride == 1:
            self._distance = distance
        return distance

    def range(self) -> Array:
        distance, camera = self.distance(), self.surface.camera
        if not isinstance(camera, Pinhole):
            return distance
        x, y = camera.plane(distance)
        return distance * self._xp.sqrt(x * x + y * y + 1)

    def points(self) -> Array:
        distance = copied(self.distance())
        fill(distance, self._xp.isinf(distance), math.nan)
        return self._xp.stack(self.surface.camera.lift(distance), -1)

    def normals(self) -> Array:
        normals = self.surface.normals
        if normals is None:
            normals = surface_normals(self._canonicalizer.points(self.surface))
        with np.errstate(invalid="ignore"):
            normals = normalized(self._canonicalizer.to_image(normals))
        return fill(normals, ~self._xp.isfinite(self.distance())[..., None], math.nan)

    def edges(self, tolerance: float, stride: int = 1) -> Array:
        distance = self.surface.distance
        if self._has_sky:
            distance = fill(copied(distance), self.surface.finite < 0.5, math.inf)
        flying = as_float(flying_pixels(distance, tolerance))
        return self._canonicalizer.to_image(flying, stride) > 0.5
