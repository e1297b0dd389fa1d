"""The one perspective view in which a photo is shown to the network."""

import math

import numpy as np

from depthmaster_core.cameras.camera import rotation
from depthmaster_core.cameras.pinhole import Pinhole
from depthmaster_core.mount import Mount
from depthmaster_core.views import Layout

SLIGHT_ROLL = 15.0  # degrees; undoing less costs more in empty corners than it gains


def upright(mount: Mount) -> np.ndarray:
    """(3, 3): from a view that has little or no roll, to the camera.

    Pitch stays, since the network knows photos that look up and down, but not keystoned ones.
    """
    quarters = 90 * round(mount.roll / 90)
    roll = mount.roll if abs(mount.roll - quarters) > SLIGHT_ROLL else quarters
    return rotation(0, 0, -math.radians(roll % 360))


def framed(camera: Pinhole, turn: np.ndarray, tokens: int) -> tuple[Pinhole, Layout]:
    """The least view so turned that holds the whole picture, in about `tokens` patches."""
    corners = np.array([(0, 0), (1, 0), (0, 1), (1, 1)]) * (camera.width, camera.height) - 0.5
    rays = camera.unproject(corners) @ turn
    plane = rays[:, :2] / rays[:, 2:]
    (left, top), (across, down) = plane.min(axis=0), np.ptp(plane, axis=0)
    layout = Layout.single(tokens, round(across / down, 6))
    fx, fy = layout.width / across, layout.height / down
    return Pinhole(fx, fy, -left * fx - 0.5, -top * fy - 0.5, layout.width, layout.height), layout
