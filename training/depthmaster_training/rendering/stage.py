"""A scene under construction: its mesh, lights, camera position and source of chance."""

import colorsys
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from depthmaster_training.rendering.mesh import Material, Mesh, Vector
from depthmaster_training.rendering.textures import Textures

T = TypeVar("T")
EYE_HEIGHTS = (0.2, 2.0)


@dataclass(frozen=True)
class Light:
    position: Vector
    power: float  # brightness of a white surface that faces it, within its reach
    reach: float  # metres at which that brightness has halved
    radius: float  # metres; softens the shadows


class Stage:
    def __init__(self, seed: Sequence[int], textures: Textures) -> None:
        self.rng = np.random.default_rng(seed)
        self.textures = textures
        self.mesh = Mesh()
        self.lights: list[Light] = []
        self.eye: Vector = (0.0, 0.0, 1.5)
        self._taken: list[tuple[float, float, float]] = []

    def between(self, low: float, high: float) -> float:
        return low + (high - low) * self.rng.random()

    def count(self, low: int, high: int) -> int:
        return int(self.rng.integers(low, high + 1))

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def pick(self, options: Sequence[T]) -> T:
        return options[self.count(0, len(options) - 1)]

    def place_eye(self, x: float, y: float, height: float) -> None:
        self.eye = (x, y, height)
        self._taken.append((x, y, 0.45))

    def claim(self, x: float, y: float, radius: float) -> bool:
        """Reserve a disc of floor, unless the camera or another thing is there."""
        if any(math.hypot(x - a, y - b) < radius + r for a, b, r in self._taken):
            return False
        self._taken.append((x, y, radius * 0.7))
        return True

    def paint(self, pale: float = 0.4) -> Material:
        """A plain colour: off-white with probability `pale`, and otherwise dark, grey or bright."""
        if self.chance(pale):
            hue, saturation, value = (
                self.between(0.03, 0.2),
                self.between(0, 0.25),
                self.between(0.6, 0.9),
            )
        else:
            hue, saturation, value = (
                self.rng.random(),
                self.rng.random() ** 2,
                self.between(0.12, 0.85) ** 2,
            )
        return Material(0, colorsys.hsv_to_rgb(hue, saturation, value))

    def surface(self, role: str, size: float = 1.5) -> Material:
        """A texture that suits the role, about `size` metres across, or paint if there is none."""
        if not self.textures.roles[role]:
            return self.paint()
        r, g, b = self.between(0.7, 1.5) * self.rng.normal(1, 0.05, 3)
        return Material(
            self.pick(self.textures.roles[role]), (r, g, b), size * self.between(0.85, 1.2)
        )

    def finish(self, role: str = "wood") -> Material:
        """What a piece of furniture is made of."""
        return self.surface(role, 0.8) if self.chance(0.5) else self.paint()

    def glowing(self, low: float, high: float) -> Material:
        return replace(self.paint(pale=1), glow=self.between(low, high))
