"""A robot in a known room, whose network sees that room too small. Run, this is its node."""

import sys
import time
from pathlib import Path

import numpy as np

import depthmaster_core
from depthmaster_core import DepthEstimator, Pinhole
from depthmaster_core.messages import packing
from depthmaster_core.messages.packing import Message
from depthmaster_core.messages.reading import RANGE
from depthmaster_core.products.scan import LaserScan
from depthmaster_core.scene import Box, Scene
from depthmaster_core.views import Prediction
from oracle import cube_rays, perfect, pinhole_rays

SHRUNK = 0.8
HEIGHT, AHEAD, LEFT = 1.3, 4.0, 1.5  # metres from the camera to the floor and two of the walls
FRONT = Pinhole.centred(50, 96, 72)
_GREY = (0.5, 0.5, 0.5)
ROOM = Scene(
    [
        *(Box(x, (-9, 9), (-9, 9), _GREY) for x in ((-3, -LEFT), (2.5, 3))),
        *(Box((-9, 9), up, (-9, 9), _GREY) for up in ((-1, 0), (3.2, 4))),
        *(Box((-9, 9), (-9, 9), z, _GREY) for z in ((-3, -2), (AHEAD, 5))),
    ]
)


def shrinking_estimator(model, tokens=64, building=lambda layout: None, **_):
    """Its network fails on a black frame. `building` is called as each engine is built."""

    def engine(model, layout, normals):
        building(layout)
        shape = layout.width, layout.height
        seen = perfect(
            ROOM, cube_rays(shape[0]) if layout.is_cube else pinhole_rays(FRONT, *shape)[None]
        )

        def run(views):
            time.sleep(0.02)
            factor = SHRUNK if views.mean() > 1 else np.nan
            return Prediction(seen.points * factor, seen.finite.copy())

        return run

    estimator = DepthEstimator(model, backend="torch", device="cpu", tokens=tokens)
    estimator.backend.engine = engine
    return estimator


def speck(size=(96, 72), shade=128):
    """Grey but for one pixel, since a blank frame is refused."""
    picture = np.full(size[::-1], shade, np.uint8)
    picture[0, 0] ^= 64
    return picture


def grey(header, size=(96, 72), shade=128):
    return packing.image(header, speck(size, shade), "mono8")


def scan(header, back=0.0):
    """Of the wall ahead, from a level lidar that is `back` metres behind the camera."""
    angles = np.linspace(-0.25, 0.25, 51)
    return packing.scan(header, LaserScan((AHEAD + back) / np.cos(angles), -0.25, 0.01, 0.1, 10))


def echo(header):
    return Message(RANGE, header=header, field_of_view=0.3, max_range=9.0, range=AHEAD)


def _upright_engines_take_long(layout):
    while layout.rows > layout.columns and not Path("built").exists():
        time.sleep(0.05)


if __name__ == "__main__":
    from depthmaster_ros import node
    from depthmaster_ros.__main__ import serve
    from depthmaster_ros.process import run_process

    def load(**options):
        print("loading the weights", file=sys.stderr)
        return shrinking_estimator(**options, building=_upright_engines_take_long)

    depthmaster_core.DepthEstimator, node.REPORT_PERIOD = load, 0.2
    run_process(serve)
