"""How much the network's scale changed between two frames, apart from the camera's own motion.

Comparing the ranges alone would take a drive towards a wall for a shrinking scale, and smoothing
that away would hold the wall at a distance.
"""

import math

import cv2
import numpy as np

from depthmaster_core.arrays import lengths
from depthmaster_core.scale.sample import Picture

TRACKS, MIN_TRACKS = 100, 12
MAX_DRIFT = 0.2  # of log range; more is no jitter, but another scene

# `v @ _CROSS` is the flattened matrix that takes a small rotation to the step that it gives v.
_CROSS = np.cross(np.eye(3)[:, None], np.eye(3)).reshape(3, 9)


def scale_drift(before: Picture, after: Picture) -> float | None:
    """The log of the ratio of the two frames' scales. None if they do not show the same scene."""
    if before.grey.shape != after.grey.shape:
        return None
    points, rays = _tracks(before, after)
    pixel = math.dist(*_central_rays(after))
    if (motion := _rigid_motion(points, rays, pixel)) is None:
        return None
    turn, shift = motion
    moved = before.points().reshape(-1, 3) @ turn.T + shift
    ratios = np.log(after.range_along(moved) / lengths(moved))
    ratios = np.sort(ratios[np.isfinite(ratios)])
    if len(ratios) < MIN_TRACKS:
        return None
    middle = ratios[len(ratios) // 5 : -len(ratios) // 5]
    return float(middle.mean()) if max(-middle[0], middle[-1]) < MAX_DRIFT else None


def _central_rays(picture: Picture) -> np.ndarray:
    rays = picture.rays
    row, column = len(rays) // 2, rays.shape[1] // 4
    return rays[row - 1 : row + 1, column] * picture.step / picture.stride


def _tracks(before: Picture, after: Picture) -> tuple[np.ndarray, np.ndarray]:
    """(N, 3) points of the first frame, and the unit rays along which the second sees them."""
    height, width = before.grey.shape
    gap = math.sqrt(height * width / TRACKS)
    grid = np.meshgrid(np.arange(gap / 2, width, gap), np.arange(gap / 2, height, gap))
    starts = np.stack(grid, axis=-1).reshape(-1, 2).astype(np.float32)
    ends, found, _ = cv2.calcOpticalFlowPyrLK(  # type: ignore[call-overload]
        before.grey, after.grey, starts, None, winSize=(16, 16), criteria=(3, 8, 0.03)
    )
    first = before.camera.unproject(starts * before.step)
    points = first * before.range_along(first)[:, None]
    rays = after.camera.unproject(ends * after.step)
    kept = found.ravel().view(bool) & np.isfinite(points + rays).all(axis=-1)
    return points[kept], rays[kept]


def _rigid_motion(
    points: np.ndarray, rays: np.ndarray, pixel: float
) -> tuple[np.ndarray, np.ndarray] | None:
    """The rotation and shift that bring most points within two `pixel` angles of their rays."""
    if len(points) < MIN_TRACKS:
        return None
    turn, shift = np.eye(3), np.zeros(3)
    for _ in range(5):
        moved = points @ turn.T + shift
        distance = lengths(moved)[:, None]
        seen = moved / distance
        error = rays - seen
        miss = lengths(error)
        weights = 1 / (1 + (miss / max(np.median(miss), pixel / 4)) ** 2) ** 2
        across = np.eye(3) - seen[:, :, None] * seen[:, None]
        around = (seen @ _CROSS).reshape(-1, 3, 3)
        jacobian = np.concatenate([around, across / distance[..., None]], axis=-1).reshape(-1, 6)
        weighted = jacobian.T * weights.repeat(3)
        step = np.linalg.solve(weighted @ jacobian + 1e-9 * np.eye(6), weighted @ error.ravel())
        nudge = cv2.Rodrigues(step[:3])[0]
        turn, shift = nudge @ turn, nudge @ shift + step[3:]
    if np.count_nonzero(miss < 2 * pixel) < max(MIN_TRACKS, len(points) / 2):
        return None
    return turn.astype(np.float32), shift.astype(np.float32)
