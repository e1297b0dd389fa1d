"""A small scene of boxes whose range is known exactly, for the demo and for tests."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from depthmaster_core.cameras.camera import Camera

Vector = tuple[float, float, float]

EYE_HEIGHT = 1.3


@dataclass(frozen=True)
class Box:
    """Spans in metres, from the floor under the camera: x right, `up`, z forward."""

    x: tuple[float, float]
    up: tuple[float, float]
    z: tuple[float, float]
    colour: Vector
    planks: bool = False


class Scene:
    def __init__(self, boxes: list[Box]) -> None:
        self.boxes = boxes
        spans = [(b.x, (EYE_HEIGHT - b.up[1], EYE_HEIGHT - b.up[0]), b.z) for b in boxes]
        self._spans = np.array(spans, np.float32)

    def range(self, rays: np.ndarray, eye: Vector = (0, 0, 0)) -> np.ndarray:
        """(..., 3) unit rays in the camera's frame to (...) metres. Sky is +Inf.

        eye: how far the camera has moved, in that frame.
        """
        return self._trace(np.array(eye, np.float32), rays)[0]

    def floor_plan(self, bearings: np.ndarray, low: float, high: float) -> np.ndarray:
        """Metres to the nearest thing between two heights, on bearings anticlockwise from +z."""
        pillars = [replace(b, up=(0, 9)) for b in self.boxes if b.up[1] > low and b.up[0] < high]
        rays = np.stack([-np.sin(bearings), 0 * bearings, np.cos(bearings)], axis=-1)
        return Scene(pillars).range(rays)

    def render(self, camera: Camera, eye: Vector = (0, 0, 0)) -> tuple[np.ndarray, np.ndarray]:
        """(H, W, 3) uint8 RGB and (H, W) range."""
        rays, origin = camera.rays(), np.array(eye, np.float32)
        distance, box = self._trace(origin, rays)
        sky = np.isinf(distance)
        points = origin + rays * np.where(sky, 1, distance - 1e-3)[..., None]
        axis = np.abs(self._spans[box] - points[..., None]).min(axis=-1).argmin(axis=-1)

        to_lamp = np.array([0.3, -0.8, 0.6], np.float32) - points
        away = np.linalg.norm(to_lamp, axis=-1)
        to_lamp /= away[..., None]
        facing = np.abs(np.take_along_axis(to_lamp, axis[..., None], axis=-1)[..., 0])
        lit = self._trace(points, to_lamp)[0] > away
        light = 0.55 + 0.05 * axis + 0.55 * lit * facing / (1 + away**2 / 25)
        light *= np.where(np.array([b.planks for b in self.boxes])[box], _planks(points), 1)

        colour = np.array([b.colour for b in self.boxes])[box] * light[..., None]
        colour[sky] = (0.75, 0.85, 0.95) + rays[sky][:, 1:2] * (0.4, 0.3, 0.1)
        return np.clip(255 * colour, 0, 255).astype(np.uint8), distance

    def _trace(self, origins: np.ndarray, rays: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The distance to the first box that each ray enters, and that box's index."""
        nearest = np.full(rays.shape[:-1], np.inf, np.float32)
        first = np.zeros(rays.shape[:-1], np.intp)
        starts = np.moveaxis(origins, -1, 0).copy()
        inverses = 1 / np.moveaxis(np.where(rays == 0, 1e-12, rays), -1, 0).astype(
            np.float32, order="C"
        )
        for index, spans in enumerate(self._spans):
            enter, leave = np.zeros_like(nearest), nearest
            for (low, high), start, inverse in zip(spans, starts, inverses, strict=True):
                a, b = (low - start) * inverse, (high - start) * inverse
                enter, leave = (
                    np.maximum(enter, np.minimum(a, b)),
                    np.minimum(leave, np.maximum(a, b)),
                )
            hit = enter < leave
            nearest[hit], first[hit] = enter[hit], index
        return nearest, first


def room(roof: bool = True) -> Scene:
    """A furnished room of 5.6 by 6.6 m. Without its roof it is open to the sky."""
    wall, white, oak, blue = (
        (0.87, 0.84, 0.77),
        (0.97, 0.97, 0.95),
        (0.55, 0.37, 0.22),
        (0.25, 0.35, 0.52),
    )
    x, z, tall = (-2.4, 3.2), (-3.0, 3.6), (0.0, 2.7)
    boxes = [
        Box((-9, 9), (-0.1, 0), (-9, 9), (0.72, 0.55, 0.37), planks=True),
        *(
            Box((a - t, a + t), h, z, c)
            for a in x
            for t, h, c in ((0.01, tall, wall), (0.03, (0, 0.1), white))
        ),
        *(
            Box(x, h, (a - t, a + t), c)
            for a in z
            for t, h, c in ((0.01, tall, wall), (0.03, (0, 0.1), white))
        ),
        # A door and a window ahead.
        Box((-1.7, -0.66), (0, 2.12), (3.56, 3.6), white),
        Box((-1.62, -0.74), (0, 2.04), (3.54, 3.6), oak),
        Box((-0.95, -0.82), (1.02, 1.05), (3.48, 3.6), (0.1, 0.1, 0.1)),
        Box((0.7, 2.5), (0.9, 2.3), (3.55, 3.6), (0.7, 0.7, 0.7)),
        *(
            Box((a, a + 0.52), (b, b + 0.61), (3.54, 3.6), (1.1, 1.25, 1.4))
            for a, b in product((0.76, 1.34, 1.92), (0.96, 1.63))
        ),
        # A sofa under a picture, on the left.
        Box((-2.35, -1.5), (0.05, 0.43), (-0.7, 1.3), blue),
        Box((-2.35, -2.1), (0.05, 0.85), (-0.7, 1.3), blue),
        *(Box((-2.35, -1.48), (0.05, 0.62), (a, a + 0.2), blue) for a in (-0.9, 1.3)),
        Box((-2.4, -2.36), (1.3, 2.0), (-0.2, 0.8), (0.15, 0.12, 0.1)),
        Box((-2.4, -2.35), (1.35, 1.95), (-0.15, 0.75), (0.8, 0.45, 0.3)),
        # A table and a chair, on the right.
        *_table((1.3, 2.2), (0.3, 1.8), 0.74, oak),
        *_table((1.55, 2.0), (-0.35, 0.1), 0.46, (0.6, 0.15, 0.12)),
        Box((1.55, 2.0), (0.46, 0.9), (-0.35, -0.31), (0.6, 0.15, 0.12)),
        # Shelves of books, behind.
        *(Box((0.6, 2.0), (h, h + 0.03), (-3, -2.65), oak) for h in (0.05, 0.5, 0.95, 1.4, 1.85)),
        *(Box((a, a + 0.03), (0, 1.88), (-3, -2.65), oak) for a in (0.57, 2.0)),
        *(
            Box((0.7 + h / 2, 1.15 + h / 2), (h, h + 0.26), (-3, -2.72), (h / 2, 0.45, 0.35))
            for h in (0.08, 0.53, 0.98, 1.43)
        ),
    ]
    if roof:
        boxes += [Box(x, (2.7, 2.8), z, white), Box((0, 0.6), (2.64, 2.7), (0.3, 0.9), (2, 2, 2))]
    return Scene(boxes)


def _table(
    x: tuple[float, float], z: tuple[float, float], height: float, colour: Vector
) -> Iterator[Box]:
    yield Box(x, (height - 0.04, height), z, colour)
    for a, b in product((x[0], x[1] - 0.05), (z[0], z[1] - 0.05)):
        yield Box((a, a + 0.05), (0, height - 0.04), (b, b + 0.05), colour)


def _planks(points: np.ndarray) -> np.ndarray:
    """Brightness of floorboards 15 cm wide, each with its own shade and grain."""
    across, along = points[..., 0] / 0.15, points[..., 2] / 1.2
    board = np.floor(across)
    shade = np.sin(12.9 * board + 78.2 * np.floor(along + 0.37 * board))
    return (
        1
        + 0.08 * shade
        + 0.02 * np.sin(25 * across + 3 * np.sin(4 * along))
        - 0.15 * (across - board < 0.05)
    )
