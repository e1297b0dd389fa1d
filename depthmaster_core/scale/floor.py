"""Finding the floor: the lowest broad, level plane, with nothing seen beneath it."""

import math
from typing import NamedTuple

import numpy as np

from depthmaster_core.scale.settings import Declined

LEVEL = math.radians(20)  # the most that a patch of floor may seem to slope
MAX_TILT = math.radians(8)  # and the whole of it
MIN_SHARE = 0.02  # of the view
BIN = 0.04  # of log height
STIFF = 0.5  # a patch much narrower than this many heights is taken to be level


class Floor(NamedTuple):
    """The plane z = slope · (x, y) − height, in the level body frame about the camera."""

    height: float
    slope: tuple[float, float] = (0.0, 0.0)
    reach: float = math.inf  # how far from the camera it is seen to extend, horizontally


def find_floor(points: np.ndarray) -> Floor:
    """points: (h, w, 3) in the level body frame, NaN where unknown. Raises `Declined`."""
    x, y, z = points[1:-1, 1:-1].reshape(-1, 3).T
    away = np.hypot(x, y)
    below = z < -0.03 * away
    level = below & _is_level(points).ravel()
    enough = max(12, MIN_SHARE * len(z))
    if np.count_nonzero(level) < enough:
        raise Declined("no floor is in view")

    terms = np.stack([x, y, -np.ones_like(x)], axis=-1)
    plane = np.array([0, 0, _lowest_height(-z[level], enough)])
    a, b, r = terms[level].astype(float), z[level], away[level]
    for _ in range(4):
        slack = 0.08 * plane[2] + 0.02 * r
        weights = np.maximum(1 - ((b - a @ plane) / slack) ** 2, 0) ** 2 / slack**2
        if np.count_nonzero(weights) < enough:
            raise Declined("no floor is in view")
        normal = (a.T * weights) @ a
        normal += np.diag([1, 1, 0]) * normal[2, 2] * (STIFF * plane[2]) ** 2
        plane = np.linalg.solve(normal, (weights * b) @ a)

    if (tilt := math.atan(math.hypot(*plane[:2]))) > MAX_TILT:
        raise Declined(f"the floor slopes by {math.degrees(tilt):.0f}°; check the mounting")
    beneath = z - terms @ plane < -0.2 * plane[2] - 0.05 * away
    if np.count_nonzero(beneath) > 0.1 * np.count_nonzero(weights):
        raise Declined("things are seen beneath the level surface, so it is not the floor")
    return Floor(float(plane[2]), (float(plane[0]), float(plane[1])), float(r[weights > 0].max()))


def _is_level(points: np.ndarray) -> np.ndarray:
    """(h − 2, w − 2) bool."""
    ax, ay, az = np.moveaxis(points[1:-1, 2:] - points[1:-1, :-2], -1, 0)
    bx, by, bz = np.moveaxis(points[2:, 1:-1] - points[:-2, 1:-1], -1, 0)
    sideways = np.hypot(ay * bz - az * by, az * bx - ax * bz)
    return sideways < math.tan(LEVEL) * np.abs(ax * by - ay * bx)


def _lowest_height(heights: np.ndarray, enough: float) -> float:
    """The greatest height that many points share."""
    logs = np.log(heights)
    counts = np.convolve(np.bincount(((logs - logs.min()) / BIN).astype(int)), np.ones(3))
    peak = np.flatnonzero(counts >= min(counts.max(), max(enough, 0.15 * counts.max())))[-1]
    while peak and counts[peak - 1] > counts[peak]:
        peak -= 1
    return math.exp(logs.min() + (peak - 0.5) * BIN)
