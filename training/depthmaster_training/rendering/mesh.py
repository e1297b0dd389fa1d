"""Triangles with materials, assembled from boxes, cones and blobs."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache

import numpy as np

Vector = tuple[float, float, float]

_CORNERS = np.array([(x, y, z) for x in (-0.5, 0.5) for y in (-0.5, 0.5) for z in (0, 1)])
_QUADS = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
_BOX = _CORNERS[[triangle for a, b, c, d in _QUADS for triangle in ((a, b, c), (a, c, d))]]


@dataclass(frozen=True)
class Material:
    tile: int  # which texture; 0 is plain white
    tint: Vector = (1.0, 1.0, 1.0)  # linear RGB, multiplies the texture
    size: float = 1.0  # metres that the texture covers
    glow: float = 0.0  # light given off, relative to a white wall
    gloss: float = 0.0  # strength of the blurred reflection


class Mesh:
    def __init__(self) -> None:
        self.materials: dict[Material, int] = {}
        self._triangles: list[np.ndarray] = []
        self._material_ids: list[int] = []
        self._turn, self._origin = np.eye(3), np.zeros(3)

    @contextmanager
    def at(self, x: float, y: float, yaw: float = 0.0, z: float = 0.0) -> Iterator[None]:
        """Build in a frame that is moved, then turned about the vertical."""
        outer = self._turn, self._origin
        self._origin = self._origin + self._turn @ (x, y, z)
        self._turn = self._turn @ turn_about_z(yaw)
        yield
        self._turn, self._origin = outer

    def add(self, material: Material, triangles: np.ndarray) -> None:
        """(N, 3, 3) corners, in the current frame."""
        self._triangles.append(triangles @ self._turn.T + self._origin)
        self._material_ids.append(self.materials.setdefault(material, len(self.materials)))

    def box(self, material: Material, base: Vector, size: Vector) -> None:
        """A box whose underside is centred on `base`."""
        self.add(material, _BOX * size + base)

    def cone(
        self, material: Material, base: Vector, radius: float, height: float, taper: float = 1
    ) -> None:
        """An upright cylinder, whose top radius is `taper` times its bottom one."""
        unit = _lathe(((0, 0), (1, 0), (taper, 1), (0, 1)))
        self.add(material, unit * (radius, radius, height) + base)

    def blob(self, material: Material, centre: Vector, radii: Vector) -> None:
        """An ellipsoid."""
        profile = tuple((math.sin(a), -math.cos(a)) for a in np.linspace(0, math.pi, 8))
        self.add(material, _lathe(profile) * radii + centre)

    def arrays(self) -> tuple[np.ndarray, np.ndarray]:
        """(N, 3, 3) float32 corners, and each triangle's index into `materials`."""
        ids = np.repeat(self._material_ids, [len(part) for part in self._triangles])
        return np.concatenate(self._triangles).astype(np.float32), ids


def turn_about_z(angle: float) -> np.ndarray:
    c, s = math.cos(angle), math.sin(angle)
    return np.array([[c, -s, 0], [s, c, 0], [0, 0, 1]])


def grid_triangles(points: np.ndarray) -> np.ndarray:
    """The (N, 3, 3) triangles of an (A, B, 3) grid of points."""
    a, b, c, d = points[:-1, :-1], points[1:, :-1], points[1:, 1:], points[:-1, 1:]
    return np.stack([a, b, c, a, c, d], axis=2).reshape(-1, 3, 3)


@cache
def _lathe(profile: tuple[tuple[float, float], ...]) -> np.ndarray:
    """A profile of (radius, height) pairs, swept about the vertical."""
    around = np.linspace(0, math.tau, 13)
    rings = [[(r * math.cos(a), r * math.sin(a), z) for a in around] for r, z in profile]
    return grid_triangles(np.array(rings))
