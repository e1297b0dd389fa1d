"""How much the network's scale changed between two frames, apart from the camera's own motion.

Comparing the ranges alone would take a drive towards a wall for a shrinking scale, and smoothing
that away would hold the wall at a distance.
"""

import math

import cv2
import numpy as np

from depthmaster_core.arrays import lengths
from depthmaster_core.scale.sample import Picture

TRACKS, MIN_TRACKS = 128, 10
TEXTURE = 5e-4  # the least that can be followed; a blank wall has only noise
MAX_SPREAD, MAX_DRIFT = 0.2, 0.4  # of log range; more is no jitter, but another scene

# `v @ _CROSS` is the flattened matrix that takes a small rotation to the step that it gives v.
_CROSS = np.cross(np.eye(3)[:, None], np.eye(3)).reshape(3, 9)


def scale_drift(before: Picture, after: Picture) -> float | None:
    """The log of the ratio of the two frames' scales. None if they do not show the same scene."""
    if before.grey.shape != after.grey.shape or min(after.grey.shape) < 16:
        return None
    # Only what stands still and can be followed has a say, so an obstacle that comes cannot.
    moved = _moved_rigidly(*_tracks(before, after), after.pixel)
    ratios = np.log(after.range_along(moved) / lengths(moved))
    ratios = np.sort(ratios[np.isfinite(ratios)])
    if len(ratios) < MIN_TRACKS:
        return None
    low, middle, high = ratios[np.array([1, 2, 3]) * len(ratios) // 4].tolist()
    return middle if high - low < MAX_SPREAD and abs(middle) < MAX_DRIFT else None


def _tracks(before: Picture, after: Picture) -> tuple[np.ndarray, np.ndarray]:
    """(N, 3) points of the first frame, and the unit rays along which the second sees them."""
    height, width = before.grey.shape
    gap = math.sqrt(height * width / TRACKS)
    grid = np.meshgrid(np.arange(gap / 2, width, gap), np.arange(gap / 2, height, gap))
    starts = np.stack(grid, axis=-1).reshape(-1, 2).astype(np.float32)
    ends, found, _ = cv2.calcOpticalFlowPyrLK(  # type: ignore[call-overload]
        before.grey,
        after.grey,
        starts,
        None,
        winSize=(8, 8),
        criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.03),
        minEigThreshold=TEXTURE,
    )
    first, rays = before.rays(starts), after.rays(ends)
    points = first * before.range_along(first)[:, None]
    kept = found.ravel().view(bool) & np.isfinite(points + rays).all(axis=-1)
    return points[kept], rays[kept]


def _moved_rigidly(points: np.ndarray, rays: np.ndarray, pixel: float) -> np.ndarray:
    """Those points that one motion brings within two `pixel` angles of their rays, after it.

    None of them, unless they are a good share.
    """
    if len(points) < MIN_TRACKS:
        return points[:0]
    turn, shift = np.eye(3), np.zeros(3)
    for _ in range(4):
        moved = points @ turn.T + shift
        distance = lengths(moved)[:, None]
        seen = moved / distance
        error = rays - seen
        miss = lengths(error)
        weights = 1 / (1 + (miss / max(np.sort(miss)[len(miss) // 2], pixel / 4)) ** 2) ** 2
        across = np.eye(3) - seen[:, :, None] * seen[:, None]
        around = (seen @ _CROSS).reshape(-1, 3, 3)
        jacobian = np.concatenate([around, across / distance[..., None]], axis=-1).reshape(-1, 6)
        weighted = jacobian.T * weights.repeat(3)
        step = np.linalg.solve(weighted @ jacobian + 1e-9 * np.eye(6), weighted @ error.ravel())
        nudge = cv2.Rodrigues(step[:3])[0]
        turn, shift = nudge @ turn, nudge @ shift + step[3:]
    near = miss < 2 * pixel
    return points[near & (near.mean() > 1 / 3)] @ turn.T + shift
