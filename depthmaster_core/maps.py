"""A result's images, computed on demand wherever the frame is: on the CPU, or on its GPU."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from depthmaster_core.arrays import Array, as_float, beside, copied, derived, fill, namespace
from depthmaster_core.cameras.camera import Camera, normalized
from depthmaster_core.cameras.pinhole import Pinhole
from depthmaster_core.canonical.canonicalizer import Canonicalizer, Surface
from depthmaster_core.products.edges import flying_pixels
from depthmaster_core.products.normals import surface_normals


@dataclass(eq=False)
class Maps:
    """`DepthResult` says what each is. With a `stride`, only every such row and column is made."""

    frame: Array
    surface: Surface
    canonicalizer: Canonicalizer
    _distance: Array | None = field(default=None, init=False)

    @property
    def camera(self) -> Camera:
        return self.surface.camera

    @property
    def pixel_angle(self) -> float:
        """Radians between the network's pixels, in the middle of a view."""
        return self.canonicalizer.pixel_angle(self.surface)

    @cached_property
    def color(self) -> Array:
        return self.canonicalizer.color(self.frame)

    def thinned_color(self, stride: int) -> Array:
        """Spares a thin cloud the rectifying of a whole frame."""
        return self.color if stride == 1 else self.canonicalizer.color(self.frame, stride)

    def scaled(self, factor: float) -> "Maps":
        distance = self.surface.distance * float(factor)
        return replace(self, surface=replace(self.surface, distance=distance))

    def sky(self, stride: int = 1) -> Array:
        if self.surface.finite is None:
            distance = self.distance(stride)
            return namespace(distance).zeros_like(distance, dtype=bool)
        return self._drawn(self.surface.finite, stride) < 0.5

    def unmasked_distance(self, stride: int = 1) -> Array:
        return self._drawn(self.surface.distance, stride)

    def distance(self, stride: int = 1) -> Array:
        if self._distance is not None:
            return self._distance[::stride, ::stride]
        distance = self.unmasked_distance(stride)
        if self.surface.finite is not None:
            fill(distance, self.sky(stride), math.inf)
        if stride == 1:
            self._distance = distance
        return distance

    def range(self) -> Array:
        distance, camera = self.distance(), self.camera
        if not isinstance(camera, Pinhole):
            return distance
        x, y = camera.plane(distance)
        return distance * namespace(distance).sqrt(x * x + y * y + 1)

    def range_along(self, rays: np.ndarray) -> Array:
        """(h, w) along (h, w, 3) unit rays in the camera's frame, a table that never changes."""
        surface = self.surface
        lookup = self.canonicalizer.along(rays, surface.camera)
        distance = lookup(surface.distance)
        if isinstance(surface.camera, Pinhole):
            distance /= beside(
                distance, derived(rays, "z", lambda: rays[..., 2].astype(np.float32))
            )
        if surface.finite is not None:
            fill(distance, lookup(surface.finite) < 0.5, math.inf)
        return distance

    def points(self) -> Array:
        distance = copied(self.distance())
        xp = namespace(distance)
        return xp.stack(self.camera.lift(fill(distance, xp.isinf(distance), math.nan)), -1)

    def normals(self, stride: int = 1) -> Array:
        normals = self.surface.normals
        if normals is None:
            normals = surface_normals(self.canonicalizer.points(self.surface))
        with np.errstate(invalid="ignore"):
            normals = normalized(self._drawn(normals, stride))
            if not np.array_equal(self._turn, np.eye(3)):
                normals = normals @ beside(normals, self._turn).T
        no_surface = ~namespace(normals).isfinite(self.distance(stride))
        return fill(normals, no_surface[..., None], math.nan)

    def edges(self, tolerance: float, stride: int = 1) -> Array:
        distance = self.surface.distance
        if self.surface.finite is not None:
            distance = fill(copied(distance), self.surface.finite < 0.5, math.inf)
        return self._drawn(as_float(flying_pixels(distance, tolerance)), stride) > 0.5

    @property
    def _turn(self) -> np.ndarray:
        """(3, 3): from the views' frame to the camera's."""
        return self.canonicalizer.turn

    def _drawn(self, maps: Array, stride: int) -> Array:
        return self.canonicalizer.to_image(maps, stride)
