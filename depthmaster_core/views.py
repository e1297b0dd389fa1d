"""What the network is shown: one perspective view, or the six overlapping faces of a cube."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from depthmaster_core.arrays import Array, beside, lengths, namespace

PATCH = 14
MAX_TOKENS = 10_000  # per view; the authors trained up to 3600

# The outermost pixel centres of a face lie 47.5° off its axis.
FACE_EXTENT = math.tan(math.radians(47.5))

# Each face's right, down and forward axes in the panorama's frame.
FACE_AXES = np.array(
    [
        [(1, 0, 0), (0, 1, 0), (0, 0, 1)],  # front
        [(0, 0, -1), (0, 1, 0), (1, 0, 0)],  # right
        [(-1, 0, 0), (0, 1, 0), (0, 0, -1)],  # back
        [(0, 0, 1), (0, 1, 0), (-1, 0, 0)],  # left
        [(1, 0, 0), (0, 0, 1), (0, -1, 0)],  # up
        [(1, 0, 0), (0, 0, -1), (0, 1, 0)],  # down
    ],
    np.float32,
)


@dataclass(frozen=True)
class Layout:
    """The shape of the network's input: how many views, and the patches of each."""

    views: int
    rows: int
    columns: int

    @classmethod
    def cube(cls, tokens: int) -> "Layout":
        side = round(math.sqrt(tokens))
        return cls(len(FACE_AXES), side, side)

    @classmethod
    def single(cls, tokens: int, aspect: float) -> "Layout":
        """One view of about `tokens` patches, `aspect` times as wide as it is high."""
        rows, columns = math.sqrt(tokens / aspect), math.sqrt(tokens * aspect)
        return cls(1, max(1, round(rows)), max(1, round(columns)))

    @classmethod
    def whole(cls, tokens: int) -> "Layout":
        """One 2:1 view with as many patches as the cube."""
        rows = round(math.sqrt(len(FACE_AXES) * tokens / 2))
        return cls(1, rows, 2 * rows)

    @property
    def is_cube(self) -> bool:
        return self.views > 1

    @property
    def height(self) -> int:
        return self.rows * PATCH

    @property
    def width(self) -> int:
        return self.columns * PATCH

    @property
    def shape(self) -> tuple[int, int, int, int]:
        return self.views, self.height, self.width, 3

    def __str__(self) -> str:
        return f"{self.views}x{self.width}x{self.height}"


@dataclass(frozen=True)
class Prediction:
    """What a back end returns for V views. All arrays are float32."""

    points: Array  # (V, H, W, 3) metres; a cube's are in the panorama's frame
    finite: Array  # (V, H, W) probability that the pixel is not sky
    normals: Array | None = None  # (V, H, W, 3), if the normal head ran

    @cached_property
    def range(self) -> Array:
        """(V, H, W): each point's distance from the origin."""
        return lengths(self.points)

    def without_faults(self) -> "Prediction":
        """NaN in both fields where either is absurd, so a fault is neither wall nor sky."""
        xp = namespace(self.points)
        sound = (self.range > 0) & (self.range < math.inf) & ~xp.isnan(self.finite)
        if sound.all():
            return self
        points = xp.where(sound[..., None], self.points, math.nan)
        return Prediction(points, xp.where(sound, self.finite, math.nan), self.normals)


def face_rays(size: int) -> np.ndarray:
    """(6, size, size, 3) float32 unit rays of the faces' pixels, in the panorama's frame."""
    steps = np.linspace(-FACE_EXTENT, FACE_EXTENT, size, dtype=np.float32)
    x, y = np.meshgrid(steps, steps)
    rays = np.stack([x, y, np.ones_like(x)], axis=-1) / np.sqrt(x * x + y * y + 1)[..., None]
    return rays @ FACE_AXES[:, None]


def face_focal(size: int) -> float:
    """The focal length of a face of that many pixels, in pixels."""
    return (size - 1) / 2 / FACE_EXTENT


def nearest_face(rays: Array) -> Array:
    """(...) indices of the face that each (..., 3) ray points at most directly."""
    return (rays @ beside(rays, FACE_AXES)[:, 2].T).argmax(-1)


def across_face(face: Array, rays: Array) -> Array:
    """(..., 2): where each ray meets the plane of its face, with the face spanning -1 to 1."""
    local = namespace(rays).einsum("...ij,...j->...i", beside(rays, FACE_AXES)[face], rays)
    return local[..., :2] / (FACE_EXTENT * local[..., 2:].clip(min=1e-6))


def image_plane(height: int, width: int) -> np.ndarray:
    """(height, width, 2) float32 pixel centres from the middle of an image, in half diagonals."""
    u, v = ((2 * np.arange(n) + 1 - n) / math.hypot(height, width) for n in (width, height))
    return np.stack(np.meshgrid(u, v), axis=-1).astype(np.float32)
