"""What the network is shown where the camera sees nothing.

The seen half, mirrored in an upright plane, looks like a whole place with one floor. The network
does better on that than on a flat colour, or on the streaks of a repeated border.
"""

import numpy as np

from depthmaster_core.cameras.camera import Camera, normalized
from depthmaster_core.errors import DepthMasterError

_MIRROR = np.array([1, 1, -1], np.float32)
_AXIS = np.array([0, 0, 1], np.float32)


def stand_ins(camera: Camera, rays: np.ndarray, turn: np.ndarray) -> np.ndarray:
    """The level cube's (6, n, n, 3) rays in the camera's frame, each unseen one replaced."""
    turned = rays @ turn.T
    if camera.sees_all:
        return turned
    unseen = ~camera.contains(camera.project(turned))
    if unseen.all():
        raise DepthMasterError(f"nothing is imaged on the sensor of {camera}; check its centre")
    level = rays[unseen]
    others = np.where(level[:, 2:] < 0, level * _MIRROR, level) @ turn.T
    beyond = _unimaged(camera, others)
    others[beyond] = _mirrored_in_rim(camera, others[beyond])
    turned[unseen] = mirrored_into(camera, others)
    return turned


def mirrored_into(camera: Camera, rays: np.ndarray) -> np.ndarray:
    """The (..., 3) rays, with those that miss the sensor mirrored in its edges."""
    pixels, size = camera.project(rays), np.array([camera.width, camera.height], np.float32)
    outside, rays = ~camera.contains(pixels), rays.copy()
    mirrored = camera.unproject(size - abs((pixels[outside] + 0.5) % (2 * size) - size) - 0.5)
    rays[outside] = np.where(np.isnan(mirrored), rays[outside], mirrored)
    return rays


def _unimaged(camera: Camera, rays: np.ndarray) -> np.ndarray:
    """Past the lens, and not just past the sensor."""
    return np.isnan(camera.project(rays)[:, 0])


def _mirrored_in_rim(camera: Camera, rays: np.ndarray) -> np.ndarray:
    """(N, 3): for what a pitched or narrower lens still misses."""
    rim = _on_the_rim(camera, rays)
    mirrored = 2 * (rim * rays).sum(axis=-1, keepdims=True) * rim - rays
    return np.where(_unimaged(camera, mirrored)[:, None], rim, mirrored)


def _on_the_rim(camera: Camera, rays: np.ndarray) -> np.ndarray:
    """(N, 3): the last imaged rays on the way from the optical axis to each, by bisection."""
    inner, outer = np.broadcast_to(_AXIS, rays.shape), rays
    for _ in range(7):
        middle = normalized(inner + outer)
        beyond = _unimaged(camera, middle)[:, None]
        inner, outer = np.where(beyond, inner, middle), np.where(beyond, middle, outer)
    return inner
