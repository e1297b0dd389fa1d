"""What every canonicalizer does, whatever the camera."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from depthmaster_core.arrays import Array
from depthmaster_core.cameras.equirect import Equirect
from depthmaster_core.cameras.pinhole import Pinhole
from depthmaster_core.views import Layout, Prediction


@dataclass(frozen=True)
class Surface:
    """A prediction made metric and consistent, still on the views' own (V, h, w) grid."""

    camera: Pinhole | Equirect  # of the output images
    distance: Array  # metres: depth for a pinhole, range otherwise; NaN where unknown
    finite: Array  # probability that the pixel is not sky
    normals: Array | None = None  # (V, h, w, 3), if the network gave them


class Canonicalizer(ABC):
    """Holds all that depends only on the camera and the layout, computed once."""

    layout: Layout

    def rectify(self, rgb: Array) -> Array:
        """The frame as the output camera would have seen it."""
        return rgb

    @abstractmethod
    def sample(self, rectified: Array) -> Array:
        """(H, W, 3) uint8 to the (V, h, w, 3) uint8 views."""

    @abstractmethod
    def restore(self, prediction: Prediction) -> Surface: ...

    @abstractmethod
    def points(self, surface: Surface) -> Array:
        """(V, h, w, 3) metres in the camera's frame."""

    @abstractmethod
    def to_image(self, maps: Array, stride: int = 1) -> Array:
        """(V, h, w[, C]) float32 to a new (H, W[, C]) image, or every `stride`th pixel of it.

        NaN where the lens saw nothing.
        """
