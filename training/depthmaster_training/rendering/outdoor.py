"""Streets, squares, yards and open country."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from depthmaster_training.rendering import furniture, props
from depthmaster_training.rendering.mesh import Material, grid_triangles
from depthmaster_training.rendering.props import Prop
from depthmaster_training.rendering.stage import EYE_HEIGHTS, Light, Stage

HORIZON = 150.0

_URBAN: list[Prop] = [
    (props.car, 2.5),
    (props.car, 2.5),
    (props.lamp_post, 0.4),
    (props.person, 0.4),
    (props.person, 0.4),
    (props.tree, 1.5),
    (props.bush, 1.4),
    (props.barrel, 0.4),
    (props.fence, 2.1),
    (props.crates, 0.5),
    (props.pole, 0.2),
    (furniture.table, 0.9),
    (furniture.chair, 0.3),
]
_RURAL: list[Prop] = [(props.tree, 1.5), (props.bush, 1.4), (props.rock, 0.8), (props.rock, 0.8)]


def street(s: Stage) -> None:
    """Buildings around an open rectangle: a street when it is narrow, and a square when not."""
    half_x, half_y = s.pick((s.between(4, 12), s.between(10, 35))), s.between(20, 60)
    s.place_eye(s.between(-0.6, 0.6) * half_x, s.between(-8, 8), s.between(*EYE_HEIGHTS))
    _ground(s, "road", hills=0)
    pavement, line = s.surface("road", 2), s.paint(1)
    for side in (-1, 1):
        s.mesh.box(pavement, (side * half_x, 0, 0), (3, 2 * half_y, 0.12))
    if s.chance(0.5):
        for y in np.arange(-half_y, half_y, 6):
            s.mesh.box(line, (0, y, 0), (0.14, 3, 0.004))
    built, storeys = s.between(0.4, 1), s.count(1, 7)
    for side, (run, away) in enumerate([(half_x, half_y), (half_y, half_x)] * 2):
        x = -run
        while x < run:
            width = s.between(8, 20)
            with (
                s.mesh.at(0, 0, side * math.pi / 2),
                s.mesh.at(x + width / 2, -away - s.between(0, 2)),
            ):
                if s.chance(built):
                    _building(s, width, max(1, storeys + s.count(-2, 2)))
            x += width
    props.scatter(s, _URBAN, s.count(4, 22), min(half_x, 12), 14)
    props.scatter(s, _URBAN, s.count(4, 25), half_x, half_y)
    _sun(s)


def yard(s: Stage) -> None:
    """Walls and furniture as in a room, but under the sky."""
    half_x, half_y, height = s.between(2, 8), s.between(2, 8), s.between(1, 3.5)
    s.place_eye(
        s.between(-0.6, 0.6) * half_x, s.between(-0.6, 0.6) * half_y, s.between(*EYE_HEIGHTS)
    )
    _ground(s, s.pick(("road", "soil", "floor")), hills=0)
    wall = s.finish("wall")
    for side, (run, away) in enumerate([(half_x, half_y), (half_y, half_x)] * 2):
        with s.mesh.at(0, 0, side * math.pi / 2), s.mesh.at(0, -away):
            if s.chance(0.25):
                _building(s, 2 * run, s.count(1, 3))
            else:
                s.mesh.box(wall, (0, -0.1, 0), (2 * run + 0.4, 0.2, height))
    things = [*_URBAN[3:], (props.plant, 0.35), (furniture.dining_set, 1.3)]
    props.scatter(s, things, s.count(2, 14), half_x - 0.5, half_y - 0.5)
    _sun(s)


def country(s: Stage) -> None:
    """Open ground, from a bare field to a wood."""
    s.place_eye(0, 0, s.between(*EYE_HEIGHTS))
    level = _ground(s, s.pick(("soil", "soil", "road")), hills=s.pick((0, 0.04, 0.12)))
    if s.chance(0.3):
        props.scatter(s, _RURAL + [(props.tree, 1.2)] * 5, s.count(30, 70), 18, 18, level)
    props.scatter(s, _RURAL + _URBAN, s.count(0, 16), 14, 14, level)
    props.scatter(s, _RURAL[:1], s.count(0, 50), 60, 60, level)
    _sun(s)


def _ground(s: Stage, role: str, hills: float) -> Callable[[float, float], float]:
    """Ground out to the horizon, level near the camera. Returns its height as a function."""
    phases = s.rng.uniform(0, math.tau, 3)

    def level(x: float, y: float) -> float:
        bearing = math.atan2(y, x)
        swell = sum(math.sin(k * bearing + p) for k, p in zip((1, 3, 7), phases, strict=True))
        return hills * max(0, math.hypot(x, y) - 10) * (0.3 + swell / 4)

    rings = [
        [(r * math.cos(a), r * math.sin(a)) for a in np.linspace(0, math.tau, 49)]
        for r in (0, 10, HORIZON)
    ]
    cover = (
        s.surface("real ground", 3)
        if s.chance(0.45) and s.textures.roles["real ground"]
        else s.surface(role, 2.2)
    )
    points = np.array([[(x, y, level(x, y)) for x, y in ring] for ring in rings])
    s.mesh.add(
        replace(cover, gloss=s.pick((0, 0, 0, 0.3)) if role == "road" else 0),
        grid_triangles(points),
    )
    return level


def _building(s: Stage, width: float, storeys: int) -> None:
    """A facade along x, seen from +y."""
    wall, trim = s.surface("wall", 2.2) if s.chance(0.6) else s.paint(0.6), s.paint(0.7)
    shade = s.between(0.02, 0.25)
    glass = Material(0, (0.7 * shade, 0.85 * shade, shade))
    s.mesh.box(wall, (0, -5, 0), (width, 10, 3.1 * storeys + 0.6))
    pane, step = s.between(1, 2), s.between(2.3, 3.2)
    for z in np.arange(storeys) * 3.1:
        s.mesh.box(trim, (0, 0, z + 3), (width, 0.2, 0.15))
        for x in np.arange(1.5 - width / 2, width / 2 - 1, step):
            sill = 0.1 if z == 0 and s.chance(0.4) else 0.95
            s.mesh.box(trim, (x, 0, z + sill - 0.08), (pane + 0.16, 0.06, 2.56 - sill))
            s.mesh.box(glass, (x, 0, z + sill), (pane, 0.08, 2.4 - sill))


def _sun(s: Stage) -> None:
    up, around, far = s.between(0.15, 1.3), s.between(0, math.tau), 1000
    position = (
        far * math.cos(up) * math.cos(around),
        far * math.cos(up) * math.sin(around),
        far * math.sin(up),
    )
    s.lights.append(Light(position, s.pick((0.15, s.between(0.5, 2.5))), math.inf, far * 0.015))
