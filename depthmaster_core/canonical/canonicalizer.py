"""What every canonicalizer does, whatever the camera."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from depthmaster_core.arrays import Array, Table, beside, fill
from depthmaster_core.cameras.camera import Camera
from depthmaster_core.canonical.focal import HeldFocal
from depthmaster_core.canonical.sampler import as_map
from depthmaster_core.canonical.source import Source
from depthmaster_core.resampling import remap, rescale
from depthmaster_core.views import Layout, Prediction


@dataclass(frozen=True)
class Surface:
    """A prediction made metric and consistent, still on the views' own (V, h, w) grid."""

    camera: Camera  # of the output images
    distance: Array  # metres: depth for a pinhole, range otherwise; NaN where unknown
    finite: Array | None  # probability that the pixel is not sky; None if there is no sky
    normals: Array | None = None  # (V, h, w, 3) in the views' frame, if the network gave them


class Lookup:
    """For each pixel of an image: its (h, w, 2) place in the stacked views, and if it is seen."""

    def __init__(self, pixels: np.ndarray, seen: np.ndarray, layout: Layout) -> None:
        self._pixels = as_map(pixels, layout.width, layout.views * layout.height)
        self._unseen = None if seen.all() else ~seen

    def __call__(self, maps: Array) -> Array:
        return self.masked(remap(maps.reshape(-1, *maps.shape[2:]), self._pixels))

    def masked(self, image: Array) -> Array:
        if self._unseen is None:
            return image
        unseen = beside(image, self._unseen)
        return fill(image, unseen if image.ndim == 2 else unseen[..., None], math.nan)


class Canonicalizer(ABC):
    """Holds all that depends only on the camera and the layout, computed once."""

    def __init__(self, source: Source, output: Camera, layout: Layout, turn: np.ndarray) -> None:
        """`turn` takes the views' frame to the camera's, and `output` is the results' camera."""
        self.source, self.output, self.layout, self.turn = source, output, layout, turn
        self.lookup = lru_cache(maxsize=4)(self._plan_lookup)
        self._along = lru_cache(maxsize=8)(self.plan_along)

    @abstractmethod
    def sample(self, frame: Array) -> Array:
        """(H, W, 3) uint8 to the (V, h, w, 3) uint8 views."""

    @abstractmethod
    def restore(self, prediction: Prediction, hold: HeldFocal | None = None) -> Surface: ...

    @abstractmethod
    def points(self, surface: Surface) -> Array:
        """(V, h, w, 3) metres in the views' frame."""

    @abstractmethod
    def pixel_angle(self, surface: Surface) -> float:
        """Radians between two pixels in the middle of a view."""

    def color(self, frame: Array, stride: int = 1) -> Array:
        """The frame as the output camera would have seen it, or every `stride`th pixel of that."""
        color = rescale(frame, self.output.width, self.output.height)
        return color if stride == 1 else color[::stride, ::stride]

    def to_image(self, maps: Array, stride: int = 1) -> Array:
        """(V, h, w[, C]) float32 to a new (H, W[, C]) image, or every `stride`th pixel of it.

        NaN where the lens saw nothing, or only the robot.
        """
        return self.lookup(stride)(maps)

    def along(self, rays: np.ndarray, output: Camera) -> Lookup:
        """For (h, w, 3) rays in the camera's frame, which must never change."""
        return self._along(Table(rays), output)

    def plan_along(self, rays: Table, output: Camera) -> Lookup:
        """`output` is a surface's camera, whose focal length may be an estimate."""
        return Lookup(self._locate(rays.array), self.source.sees(rays.array), self.layout)

    @abstractmethod
    def _locate(self, rays: np.ndarray) -> np.ndarray:
        """(h, w, 3) rays in the camera's frame to (h, w, 2) pixels in the stacked views."""

    def _plan_lookup(self, stride: int) -> Lookup:
        output = self.output
        pixels = output.tabulated(lambda band: self._locate(output.unproject(band)), stride)
        return Lookup(pixels, self._seen(stride) & ~np.isnan(pixels[..., 0]), self.layout)

    def _seen(self, stride: int) -> np.ndarray:
        return self.source.clear(self.output.width, self.output.height)[::stride, ::stride]


def if_sky(finite: Array) -> Array | None:
    """The one test for sky in a frame, since a GPU must be waited for to give the answer."""
    return finite if (finite < 0.5).any() else None
