"""What the network is shown where the camera sees nothing."""

import numpy as np

from depthmaster_core.cameras.camera import Camera


def stand_ins(camera: Camera, rays: np.ndarray, turn: np.ndarray) -> np.ndarray:
    """The level cube's (6, n, n, 3) rays in the camera's frame, each unseen one replaced."""
    turned = rays @ turn.T
    unseen = ~camera.contains(camera.project(turned))
    turned[unseen] = (rays[unseen] * np.array([1, 1, -1], np.float32)) @ turn.T
    return turned
