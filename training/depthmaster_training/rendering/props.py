"""Other things at true sizes. Each stands at the origin of the mesh's frame and faces +y."""

import colorsys
import itertools
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from depthmaster_training.rendering.furniture import legs
from depthmaster_training.rendering.mesh import Material
from depthmaster_training.rendering.stage import Stage

Prop = tuple[Callable[[Stage], None], float]  # how to build it, and the radius that it needs


def rack(s: Stage) -> None:
    steel, card = s.paint(0.1), Material(0, (0.45, 0.3, 0.15))
    legs(s, steel, 2.7, 1.0, 3.2)
    for z in (0.1, 1.2, 2.3):
        s.mesh.box(steel, (0, 0, z), (2.7, 1.0, 0.1))
        for x in (-0.9, 0, 0.9):
            if s.chance(0.7):
                s.mesh.box(
                    card if s.chance(0.6) else s.finish(),
                    (x, 0, z + 0.1),
                    (0.75, 0.8, s.between(0.3, 0.8)),
                )


def crates(s: Stage) -> None:
    z = 0.0
    for _ in range(s.count(1, 3)):
        size = (s.between(0.3, 0.8), s.between(0.3, 0.7), s.between(0.2, 0.6))
        with s.mesh.at(0, 0, s.between(-0.3, 0.3)):
            s.mesh.box(s.surface("picture") if s.chance(0.3) else s.finish(), (0, 0, z), size)
        z += size[2]


def barrel(s: Stage) -> None:
    s.mesh.cone(
        s.finish(), (0, 0, 0), s.between(0.15, 0.3), s.between(0.35, 0.9), s.pick((0.2, 1, 1, 1.2))
    )


def pole(s: Stage) -> None:
    """A stanchion, stand or pipe: the thin obstacles that a robot must not miss."""
    metal = s.paint(0.2)
    s.mesh.cone(metal, (0, 0, 0), s.between(0.012, 0.05), s.between(0.7, 2.2))
    if s.chance(0.5):
        s.mesh.cone(metal, (0, 0, 0), 0.15, 0.03)


def pallet(s: Stage) -> None:
    wood = s.finish()
    for offset in (-0.35, 0, 0.35):
        s.mesh.box(wood, (0, offset, 0), (1.2, 0.1, 0.12))
    for x in np.linspace(-0.53, 0.53, 6):
        s.mesh.box(wood, (x, 0, 0.12), (0.14, 0.8, 0.024))
    if s.chance(0.7):
        s.mesh.box(s.finish("picture"), (0, 0, 0.144), (1.1, 0.75, s.between(0.3, 1.4)))


def plant(s: Stage) -> None:
    s.mesh.cone(s.paint(), (0, 0, 0), 0.15, 0.35, 1.3)
    _foliage(s, s.between(0.7, 1.0), (0.35, 0.35, 0.55), 0.07, 250)


def person(s: Stage) -> None:
    k, shirt, trousers = s.between(0.92, 1.06), s.finish("fabric"), s.paint(0.1)
    for side in (-1, 1):
        s.mesh.cone(trousers, (0.09 * side, s.between(-0.05, 0.05), 0), 0.06, 0.92 * k, 1.5)
        s.mesh.blob(shirt, (0.23 * side, 0, 1.13 * k), (0.05, 0.06, 0.34))
    s.mesh.blob(shirt, (0, 0, 1.17 * k), (0.21, 0.14, 0.38))
    tone = s.between(0.2, 1)
    s.mesh.blob(
        Material(0, (0.7 * tone, 0.45 * tone, 0.33 * tone)), (0, 0, 1.63 * k), (0.085, 0.1, 0.12)
    )


def car(s: Stage) -> None:
    body, dark = s.paint(0.3), Material(0, (0.02, 0.025, 0.03))
    s.mesh.box(body, (0, 0, 0.25), (1.78, 4.3, 0.6))
    s.mesh.blob(body, (0, 0, 0.75), (0.88, 2.2, 0.3))
    s.mesh.box(dark, (0, -0.3, 0.85), (1.55, 2.2, 0.5))
    s.mesh.box(body, (0, -0.3, 1.35), (1.55, 2.1, 0.08))
    for x, y in itertools.product((-0.82, 0.82), (-1.35, 1.35)):
        s.mesh.blob(dark, (x, y, 0.32), (0.14, 0.33, 0.33))


def lamp_post(s: Stage) -> None:
    metal, height = s.paint(0.1), s.pick((2.6, 4.5, 7.0))
    s.mesh.cone(metal, (0, 0, 0), 0.07, height, 0.6)
    s.mesh.box(s.paint(), (0, 0.2, height - 0.2), (0.5, 0.5, 0.3))


def fence(s: Stage) -> None:
    wood = s.finish()
    for x in np.arange(-2, 2.1, s.pick((0.25, 1.0))):
        s.mesh.box(wood, (x, 0, 0), (0.07, 0.05, 1.1))
    for z in (0.4, 0.95):
        s.mesh.box(wood, (0, 0, z), (4, 0.04, 0.08))


def rock(s: Stage) -> None:
    size = s.between(0.15, 0.8)
    s.mesh.blob(
        s.surface("soil"), (0, 0, 0), (size, size * s.between(0.6, 1), size * s.between(0.4, 0.9))
    )


def bush(s: Stage) -> None:
    size = s.between(0.5, 1.3)
    _foliage(s, size * 0.6, (size, size, size * 0.9), 0.11, 700)


def tree(s: Stage) -> None:
    height, bark = s.between(5, 15), replace(s.surface("soil", 0.6), tint=(0.5, 0.4, 0.3))
    s.mesh.cone(bark, (0, 0, -1), height * s.between(0.012, 0.025), height * 0.85 + 1, 0.4)
    spread = height * s.between(0.12, 0.3)
    for _ in range(4):
        with s.mesh.at(*s.rng.normal(0, spread * 0.35, 2)):
            _foliage(s, height * s.between(0.45, 0.8), (spread, spread, height * 0.22), 0.3, 350)


def _foliage(
    s: Stage, height: float, radii: tuple[float, float, float], leaf: float, count: int
) -> None:
    centres = np.clip(s.rng.normal(0, 0.45, (count, 1, 3)), -1, 1) * radii + (0, 0, height)
    green = colorsys.hsv_to_rgb(s.between(0.13, 0.33), s.between(0.5, 0.9), s.between(0.25, 0.8))
    leaves = replace(s.surface("rough", leaf * 8), tint=green)
    s.mesh.add(leaves, centres + s.rng.normal(0, leaf * 0.7, (count, 3, 3)))


def scatter(
    s: Stage,
    props: list[Prop],
    count: int,
    half_x: float,
    half_y: float,
    z: Callable[[float, float], float] = lambda x, y: 0.0,
) -> None:
    """Try `count` times to stand one of the props in the rectangle, on the ground `z`."""
    for _ in range(count):
        build, radius = s.pick(props)
        x, y = s.between(-half_x, half_x), s.between(-half_y, half_y)
        if s.claim(x, y, radius):
            with s.mesh.at(
                x, y, s.count(0, 3) * np.pi / 2 if s.chance(0.6) else s.between(0, 7), z(x, y)
            ):
                build(s)
