"""Rooms, corridors, halls and warehouses."""

import itertools
import math
from dataclasses import replace

import numpy as np

from depthmaster_training.rendering import furniture, props
from depthmaster_training.rendering.mesh import Material
from depthmaster_training.rendering.props import Prop
from depthmaster_training.rendering.stage import EYE_HEIGHTS, Light, Stage

_BY_WALLS: list[Prop] = [
    (furniture.sofa, 0.9),
    (furniture.cabinet, 0.6),
    (furniture.cabinet, 0.6),
    (furniture.shelves, 0.6),
    (furniture.shelves, 0.6),
    (furniture.table, 0.8),
    (furniture.bed, 1.2),
    (furniture.desk, 0.8),
    (furniture.desk, 0.8),
    (furniture.kitchen, 1.1),
    (furniture.television, 0.7),
    (furniture.chair, 0.3),
    (furniture.litter, 0.3),
    (props.plant, 0.3),
]
_LOOSE: list[Prop] = [
    (furniture.table, 0.9),
    (furniture.dining_set, 1.3),
    (furniture.office_chair, 0.35),
    (furniture.sofa, 1.0),
    (furniture.chair, 0.3),
    (furniture.litter, 0.3),
    (props.pole, 0.2),
    (props.crates, 0.45),
    (props.barrel, 0.3),
    (furniture.floor_lamp, 0.25),
    (props.plant, 0.35),
    (props.person, 0.3),
]
_INDUSTRIAL: list[Prop] = [
    (props.rack, 1.6),
    (props.pallet, 0.8),
    (props.crates, 0.45),
    (props.barrel, 0.3),
    (props.pole, 0.2),
    (props.person, 0.3),
    (props.car, 2.4),
]


def room(s: Stage) -> None:
    size = s.between(1.6, 2.8) ** 2, s.between(1.7, 3) ** 2, s.between(2.4, 3.1)
    _interior(s, *size, _LOOSE)


def corridor(s: Stage) -> None:
    _interior(s, s.between(1.6, 3.2), s.between(8, 30), s.between(2.4, 3.1), _LOOSE[4:])


def hall(s: Stage) -> None:
    width, length, height = s.between(8, 26), s.between(8, 30), s.between(3.2, 6.5)
    _interior(s, width, length, height, _LOOSE + _INDUSTRIAL * s.count(0, 2))
    if s.chance(0.6):
        pillar, step, thick = s.paint(0.7), s.between(4, 7), s.between(0.25, 0.6)
        for x, y in itertools.product(_spaced(width, step), _spaced(length, step)):
            if math.dist((x, y), s.eye[:2]) > 1:
                s.mesh.box(pillar, (x, y, 0), (thick, thick, height))


def warehouse(s: Stage) -> None:
    width, length, aisle = s.between(10, 26), s.between(12, 30), s.between(2.8, 4.5)
    _interior(s, width, length, s.between(4, 8), _INDUSTRIAL[1:], homely=False)
    for x, y in itertools.product(_spaced(width - 2, aisle), _spaced(length - 4, 2.75)):
        if (abs(x - s.eye[0]) > 1 or abs(y - s.eye[1]) > 1.9) and s.chance(0.8):
            with s.mesh.at(x, y, math.pi / 2):
                props.rack(s)


def _interior(
    s: Stage, width: float, length: float, height: float, loose: list[Prop], homely: bool = True
) -> None:
    s.place_eye(
        s.between(-0.7, 0.7) * (width / 2 - 0.4),
        s.between(-0.7, 0.7) * (length / 2 - 0.4),
        s.between(*EYE_HEIGHTS),
    )
    floor = s.pick(
        [
            s.surface("floor", 1.8),
            s.surface("floor", 1.8),
            s.surface("real floor", 3),
            s.surface("real floor", 3),
            s.paint(0.6),
        ]
    )
    s.mesh.box(
        replace(floor, gloss=s.pick((0, 0, 0.3, 0.8))), (0, 0, -0.1), (width + 1, length + 1, 0.1)
    )
    _ceiling(s, width, length, height)
    plaster, trim, busy = _wall_finish(s), s.paint(0.7), s.between(0.1, 1)
    for side, (run, away) in enumerate([(width, length), (length, width)] * 2):
        yaw = side * math.pi / 2
        with s.mesh.at(0, 0, yaw), s.mesh.at(0, -away / 2):
            _wall(s, run, height, plaster if s.chance(0.75) else _wall_finish(s), trim)
        for along in s.rng.uniform(-run / 2 + 0.5, run / 2 - 0.5, round(run * busy * 1.3 * homely)):
            build, radius = s.pick(_BY_WALLS)
            out = 0.47 - away / 2
            x, y = (
                along * math.cos(yaw) - out * math.sin(yaw),
                along * math.sin(yaw) + out * math.cos(yaw),
            )
            if min(away, 1.5 * run) > 2.4 * radius and s.claim(x, y, radius):
                with s.mesh.at(x, y, yaw):
                    build(s)
    for _ in range(s.count(0, 2) * homely):
        _partition(s, width, length, height, plaster)
    if s.chance(0.3):
        s.mesh.box(
            s.surface("fabric"),
            (s.between(-1, 1), s.between(-1, 1), 0),
            (s.between(1.2, 3), s.between(1.5, 3), 0.01),
        )
    props.scatter(
        s, loose, round((width * length) ** 0.75 * busy * 0.7), width / 2 - 0.4, length / 2 - 0.4
    )
    for _ in range(2):
        position = (
            s.between(-0.42, 0.42) * width,
            s.between(-0.42, 0.42) * length,
            height * s.between(0.55, 0.85),
        )
        s.lights.append(
            Light(
                position,
                s.between(0.2, 1.2),
                max(width, length) * s.between(0.3, 0.7),
                s.between(0.05, 0.5),
            )
        )


def _wall_finish(s: Stage) -> Material:
    return s.surface("wall", 2) if s.chance(0.35) else s.paint(0.7)


def _spaced(length: float, step: float) -> np.ndarray:
    """Evenly spaced positions, centred on 0, that stay inside the length."""
    count = max(1, int(length / step))
    return (np.arange(count) + 0.5 - count / 2) * step


def _ceiling(s: Stage, width: float, length: float, height: float) -> None:
    plaster = s.pick(
        [s.paint(0.8), s.paint(0.8), s.surface("ceiling", 2.4), s.surface("real ceiling", 4)]
    )
    s.mesh.box(plaster, (0, 0, height), (width + 1, length + 1, 0.1))
    if s.chance(0.2 if height < 3.2 else 0.7):
        beam, drop = s.pick([plaster, s.finish()]), height * s.between(0.04, 0.1)
        for y in _spaced(length, s.between(1.2, 4)):
            s.mesh.box(beam, (0, y, height - drop), (width, 0.2, drop))
        for x in _spaced(width, s.between(2, 6))[: s.count(0, 6)]:
            s.mesh.box(beam, (x, 0, height - drop), (0.15, length, drop))
    lamp, style, step = s.glowing(0, 8), s.count(0, 4), s.between(2, 4)
    for x, y in itertools.product(_spaced(width, step), _spaced(length, step)):
        if style < 3:
            s.mesh.box(
                lamp,
                (x, y, height - 0.05),
                [(0.6, 0.6, 0.05), (1.2, 0.12, 0.05), (0.12, 0.12, 0.05)][style],
            )
        elif style == 3:
            s.mesh.box(
                Material(0, (0.05, 0.05, 0.05)), (x, y, height * 0.88), (0.02, 0.02, height * 0.12)
            )
            s.mesh.blob(lamp, (x, y, height * 0.87), (0.2, 0.2, 0.12))


def _wall(s: Stage, run: float, height: float, plaster: Material, trim: Material) -> None:
    """A wall along x, seen from +y, with what hangs on it."""
    s.mesh.box(plaster, (0, -0.1, 0), (run + 0.4, 0.2, height))
    s.mesh.box(trim, (0, 0, 0), (run, 0.03, s.pick((0.08, 0.1, 0.12, 0.12, 1.0))))
    usual = s.pick([_window, _window, _door, _picture])
    x = -run / 2 + s.between(0.8, 2)
    while x < run / 2 - 0.7:
        with s.mesh.at(x, 0):
            if s.chance(0.8):
                s.pick([usual, usual, usual, _door, _picture, _curtain, _pier])(s, height, trim)
        x += s.between(1.5, 3)


def _door(s: Stage, height: float, trim: Material) -> None:
    s.mesh.box(trim, (0, 0, 0), (1.04, 0.06, 2.12))
    s.mesh.box(s.finish(), (0, 0.01, 0.01), (0.88, 0.06, 2.03))
    s.mesh.box(s.paint(0), (0.33, 0.07, 1.02), (0.13, 0.04, 0.03))


def _window(s: Stage, height: float, trim: Material) -> None:
    """Glass is an obstacle, so what shows through it has the window's range, and is not sky."""
    width, sill = s.between(0.9, 2.2), s.pick((0.1, 0.9, 0.9))
    tall = height * 0.85 - sill
    s.mesh.box(
        replace(s.surface("view", 3), glow=s.pick((1, 2, 6, 30))), (0, 0, sill), (width, 0.04, tall)
    )
    for x in np.linspace(-width / 2, width / 2, s.count(2, 5)):
        s.mesh.box(trim, (x, 0, sill), (0.06, 0.08, tall))
    for z in np.linspace(sill, sill + tall, s.count(2, 5)):
        s.mesh.box(trim, (0, 0, z), (width + 0.06, 0.09, 0.05))


def _picture(s: Stage, height: float, trim: Material) -> None:
    width, tall, z = s.between(0.2, 1.3), s.between(0.25, 0.9), s.between(1.1, 1.5)
    s.mesh.box(s.paint(0.3), (0, 0, z), (width, 0.05, tall))
    s.mesh.box(s.surface("picture", 1), (0, 0, z + 0.04), (width - 0.08, 0.06, tall - 0.08))


def _curtain(s: Stage, height: float, trim: Material) -> None:
    cloth = s.finish("fabric")
    for x in np.arange(s.count(4, 16)) * 0.11 - 0.6:
        s.mesh.cone(cloth, (x, 0.08, 0.05), 0.065, height * 0.9)


def _pier(s: Stage, height: float, trim: Material) -> None:
    s.mesh.box(trim, (0, 0, 0), (s.between(0.3, 1), s.between(0.2, 0.6), height))


def _partition(s: Stage, width: float, length: float, height: float, plaster: Material) -> None:
    """A wall across the room with a doorway or a wide gap, or a block that fills one corner."""
    y, gap = s.between(-0.4, 0.4) * length, s.pick((0.9, 0.9, 1.6, 2.5))
    if abs(y - s.eye[1]) < 1.2:
        return
    x = s.between(-0.5, 0.5) * max(0, width - gap)
    if s.chance(0.35):
        beyond = math.copysign(length / 2, y - s.eye[1])
        s.mesh.box(
            plaster, (x + s.pick((-1, 1)) * width / 2, y + beyond, 0), (width, length, height)
        )
        return
    for side in (-1, 1):
        s.mesh.box(plaster, (x + side * (gap + width) / 2, y, 0), (width, 0.14, height))
    s.mesh.box(plaster, (x, y, 2.05), (gap, 0.14, height - 2.05))
