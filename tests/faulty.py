"""The node, with a network that does what a frame's shade of grey tells it to.

Otherwise it sees the robot's room at a size that goes with the shade, so that every result shows
which frame it came from.
"""

import time
from pathlib import Path

import numpy as np
import torch

import depthmaster_core
from depthmaster_core import DepthEstimator
from depthmaster_core.views import Prediction
from oracle import perfect, pinhole_rays
from robot import FRONT, ROOM

NAN, HALF_NAN, RAISES, HANGS = 10, 20, 30, 40
TRUE_SIZE, SLOW = 100, 150  # From the second on, a frame takes 50 ms.
QUIET = 1.0


def compute_while(name):
    """Until the test removes a file of that name."""
    Path(name).touch()
    while Path(name).exists():
        torch.ones(300, 300) @ torch.ones(300, 300)
        time.sleep(0.01)


def engine(model, layout, normals):
    if layout.rows > layout.columns:
        compute_while("building")
    seen = perfect(ROOM, pinhole_rays(FRONT, layout.width, layout.height)[None])

    def run(views):
        shade = round(float(np.median(views)))
        points = seen.points * np.float32(shade / TRUE_SIZE)
        if shade == RAISES:
            raise RuntimeError("the device fell off the bus")
        if shade == HANGS:
            compute_while("inferring")
        if shade in (NAN, HALF_NAN):
            points[:, :, : layout.width // 2 if shade == HALF_NAN else None] = np.nan
        time.sleep(0.05 if shade >= SLOW else 0)
        return Prediction(points, seen.finite.copy())

    return run


def load(model, tokens, **_):
    estimator = DepthEstimator(model, backend="torch", device="cpu", tokens=tokens)
    estimator.backend.engine = engine
    return estimator


if __name__ == "__main__":
    from depthmaster_ros import health, node
    from depthmaster_ros.__main__ import serve
    from depthmaster_ros.process import run_process

    depthmaster_core.DepthEstimator, health.QUIET, node.REPORT_PERIOD = load, QUIET, 0.1
    run_process(serve)
