"""What fills homes and offices, at true sizes. Each stands at the origin and faces +y."""

import itertools
import math

import numpy as np

from depthmaster_training.rendering.mesh import Material
from depthmaster_training.rendering.stage import Stage

_BLACK = Material(0, (0.015, 0.015, 0.02))


def table(s: Stage) -> None:
    width, depth = s.between(0.8, 1.8), s.between(0.6, 0.9)
    height, wood = s.pick((0.42, 0.72, 0.74, 0.76)), s.finish()
    if s.chance(0.2):
        s.mesh.cone(wood, (0, 0, height - 0.04), depth * 0.7, 0.04)
        s.mesh.cone(wood, (0, 0, 0), 0.05, height - 0.04)
        width = depth
    else:
        s.mesh.box(wood, (0, 0, height - 0.04), (width, depth, 0.04))
        legs(s, wood, width, depth, height - 0.04)
    trinkets(s, width, depth, height, s.count(0, 8))


def dining_set(s: Stage) -> None:
    places, wood, seat, frame = s.count(1, 3), s.finish(), s.finish("fabric"), s.finish()
    width, back = 0.3 + 0.6 * places, s.count(0, 2)
    s.mesh.box(wood, (0, 0, 0.71), (width, 0.9, 0.04))
    legs(s, wood, width, 0.9, 0.71)
    trinkets(s, width, 0.9, 0.75, s.count(0, 8))
    for x, side in itertools.product((np.arange(places) + 0.5 - places / 2) * 0.6, (0, math.pi)):
        with s.mesh.at(0, 0, side), s.mesh.at(x, -s.between(0.4, 0.75), s.between(-0.3, 0.3)):
            _chair(s, seat, frame, back)


def chair(s: Stage) -> None:
    _chair(s, s.finish("fabric"), s.finish(), s.count(0, 2))


def _chair(s: Stage, seat: Material, frame: Material, back: int) -> None:
    legs(s, frame, 0.44, 0.44, 0.42)
    s.mesh.box(seat, (0, 0, 0.42), (0.45, 0.45, 0.05))
    s.mesh.box(seat, (0, -0.2, (0.47, 0.66, 0.84)[back]), (0.43, 0.04, (0.45, 0.18, 0.1)[back]))
    for x in np.linspace(-0.2, 0.2, (0, 2, 5)[back]):
        s.mesh.box(frame, (x, -0.2, 0.47), (0.03, 0.03, 0.4))


def office_chair(s: Stage) -> None:
    cloth = s.pick([_BLACK, s.finish("fabric")])
    for spoke in range(5):
        with s.mesh.at(0, 0, spoke * math.tau / 5):
            s.mesh.box(_BLACK, (0, 0.16, 0.04), (0.04, 0.32, 0.04))
    s.mesh.cone(_BLACK, (0, 0, 0.05), 0.03, 0.4)
    s.mesh.blob(cloth, (0, 0, 0.47), (0.27, 0.27, 0.06))
    s.mesh.blob(cloth, (0, -0.24, 0.8), (0.24, 0.05, 0.3))
    for side in (-0.28, 0.28):
        s.mesh.box(_BLACK, (side, 0, 0.66), (0.05, 0.3, 0.03))


def desk(s: Stage) -> None:
    width, wood = s.between(1.2, 1.8), s.finish()
    s.mesh.box(wood, (0, -0.08, 0.71), (width, 0.72, 0.03))
    s.mesh.box(wood, (width / 2 - 0.22, -0.1, 0), (0.42, 0.6, 0.71))
    s.mesh.box(wood, (0.02 - width / 2, -0.08, 0), (0.03, 0.7, 0.71))
    for x in (-0.2, 0.35)[: s.count(0, 2)]:
        with s.mesh.at(x, -0.25, s.between(-0.4, 0.4), 0.74):
            _screen(s, 0.5)
    s.mesh.box(s.paint(0.2), (-0.2, 0.1, 0.74), (0.44, 0.14, 0.02))
    trinkets(s, width, 0.6, 0.74, s.count(1, 9))
    with s.mesh.at(-0.2, s.between(0.35, 0.8), math.pi + s.between(-1, 1)):
        s.pick([office_chair, office_chair, chair])(s)


def television(s: Stage) -> None:
    with s.mesh.at(0, -0.2):
        s.mesh.box(s.finish(), (0, 0, 0), (1.4, 0.45, 0.5))
        with s.mesh.at(0, 0, 0, 0.5):
            _screen(s, s.between(0.8, 1.3))


def _screen(s: Stage, width: float) -> None:
    s.mesh.box(_BLACK, (0, -0.03, 0), (0.08, 0.04, 0.15))
    s.mesh.box(_BLACK, (0, 0, 0.1), (width, 0.04, width * 0.6))
    if s.chance(0.3):
        s.mesh.box(s.surface("picture", 0.6), (0, 0.003, 0.12), (width - 0.04, 0.04, width * 0.53))


def sofa(s: Stage) -> None:
    seats, cloth = s.count(1, 3), s.finish("fabric")
    width = 0.6 * seats
    s.mesh.box(cloth, (0, 0, 0.06), (width, 0.85, 0.32))
    s.mesh.box(cloth, (0, -0.33, 0.06), (width, 0.2, 0.78))
    for side in (-1, 1):
        s.mesh.box(cloth, (side * (width / 2 + 0.08), 0, 0.06), (0.18, 0.88, 0.55))
    for x in (np.arange(seats) + 0.5) * 0.6 - width / 2:
        s.mesh.blob(cloth, (x, 0.08, 0.38), (0.33, 0.36, 0.1))
        s.mesh.blob(s.pick([cloth, s.finish("fabric")]), (x, -0.17, 0.63), (0.28, 0.11, 0.24))


def bed(s: Stage) -> None:
    width, cover, wood = s.pick((0.9, 1.4, 1.6)), s.finish("fabric"), s.finish()
    s.mesh.box(cover, (0, 0.55, 0.12), (width, 2, 0.42))
    s.mesh.blob(cover, (0, 0.7, 0.5), (width * 0.58, 0.95, 0.13))
    s.mesh.box(wood, (0, -0.44, 0), (width + 0.06, 0.06, s.between(0.8, 1.3)))
    for x in (-0.25, 0.25):
        s.mesh.blob(s.paint(0.6), (x * width, -0.2, 0.62), (width * 0.23, 0.2, 0.12))
    with s.mesh.at(s.pick((-1, 1)) * (width / 2 + 0.3), -0.24):
        s.mesh.box(wood, (0, 0, 0), (0.45, 0.4, 0.55))
        s.mesh.cone(s.paint(), (0, 0, 0.55), 0.06, 0.3, 0.3)
        s.mesh.cone(s.glowing(0, 2), (0, 0, 0.82), 0.16, 0.22, 0.6)


def cabinet(s: Stage) -> None:
    doors, height = s.count(1, 4), s.pick((0.55, 0.9, 0.9, 1.3, 2.0))
    with s.mesh.at(0, -0.15):
        _cupboards(s, s.finish(), doors, 0.55, height, s.pick((1, 1, 3, 4)))
        trinkets(s, 0.5 * doors, 0.5, height, s.count(0, 7))


def kitchen(s: Stage) -> None:
    doors, body = s.count(3, 6), s.finish()
    with s.mesh.at(0, -0.16):
        _cupboards(s, body, doors, 0.6, 0.87, 1)
        s.mesh.box(s.finish("floor"), (0, 0.02, 0.87), (0.5 * doors, 0.64, 0.04))
        trinkets(s, 0.5 * doors, 0.6, 0.91, s.count(3, 14))
        s.mesh.box(s.surface("floor", 0.5), (0, -0.3, 0.9), (0.5 * doors, 0.03, 0.5))
        if s.chance(0.5):
            s.mesh.box(s.paint(0.7), (0.25 * doors + 0.38, 0.05, 0), (0.72, 0.7, 1.75))
    with s.mesh.at(0, -0.3, 0, 1.4):
        _cupboards(s, body, doors, 0.33, 0.75, 1)


def _cupboards(
    s: Stage, body: Material, doors: int, depth: float, height: float, drawers: int
) -> None:
    handle, tall = s.paint(0), (height - 0.08) / drawers
    s.mesh.box(body, (0, 0, 0), (0.5 * doors, depth, height))
    for x, z in itertools.product(
        (np.arange(doors) + 0.5 - doors / 2) * 0.5, 0.06 + tall * np.arange(drawers)
    ):
        s.mesh.box(body, (x, depth / 2, z), (0.47, 0.04, tall - 0.03))
        place, size = ((x + 0.18, 0.02, 0.12), (x, 0.12, 0.02))[drawers > 1], min(1, tall * 0.6)
        s.mesh.box(handle, (place[0], depth / 2 + 0.03, z + size), (place[1], 0.03, place[2]))


def shelves(s: Stage) -> None:
    width, boards, wood, books = s.between(0.8, 1.6), s.count(3, 6), s.finish(), s.chance(0.6)
    with s.mesh.at(0, -0.28):
        for side in (-1, 1):
            s.mesh.box(wood, (side * width / 2, 0, 0), (0.03, 0.35, 0.38 * boards - 0.3))
        for z in np.arange(boards) * 0.38 + 0.05:
            s.mesh.box(wood, (0, 0, z), (width, 0.35, 0.03))
            if not books or s.chance(0.25):
                trinkets(s, width, 0.25, z + 0.03, s.count(1, 7))
                continue
            covers = [s.paint(0.3) for _ in range(6)]
            for x in np.arange(0.05 - width / 2, width * s.between(0, 0.47), 0.04):
                size = 0.036, s.between(0.16, 0.26), s.between(0.18, 0.3)
                s.mesh.box(s.pick(covers), (x, 0, z + 0.03), size)


def floor_lamp(s: Stage) -> None:
    metal = s.paint(0.2)
    s.mesh.cone(metal, (0, 0, 0), 0.16, 0.03)
    s.mesh.cone(metal, (0, 0, 0), 0.018, 1.5)
    s.mesh.cone(s.glowing(0, 2), (0, 0, 1.4), 0.22, 0.3, 0.6)


def litter(s: Stage) -> None:
    """Bags, shoes and toys on the floor."""
    trinkets(s, 0.8, 0.9, 0, s.count(1, 5))
    size = s.between(0.1, 0.25)
    s.mesh.blob(s.finish("fabric"), (0, 0, size * 0.6), (size, size * s.between(0.5, 1), size))


def legs(s: Stage, material: Material, width: float, depth: float, height: float) -> None:
    thick = s.between(0.025, 0.06)
    for x, y in itertools.product((-0.45, 0.45), repeat=2):
        s.mesh.box(material, (x * width, y * depth, 0), (thick, thick, height))


def trinkets(s: Stage, width: float, depth: float, z: float, count: int) -> None:
    for _ in range(count):
        look = s.surface("picture", 0.3) if s.chance(0.3) else s.paint(0.3)
        radius, tall, kind = s.between(0.03, 0.1), s.between(0.05, 0.3), s.count(0, 5)
        x, y = s.between(-0.42, 0.42) * width, s.between(-0.3, 0.3) * depth
        with s.mesh.at(x, y, s.between(-0.6, 0.6), z):
            if kind < 2:
                s.mesh.cone(look, (0, 0, 0), radius, tall, s.pick((0.3, 1, 1, 1.4)))
            elif kind == 2:
                s.mesh.blob(look, (0, 0, radius), (radius * 1.4, radius, radius))
            else:
                size = s.between(0.04, 0.3), s.between(0.1, 0.22), 0.02 if kind == 3 else tall
                s.mesh.box(look, (0, 0, 0), size)
