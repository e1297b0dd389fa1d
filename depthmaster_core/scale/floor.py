"""Finding the floor: the lowest broad, level plane, with nothing seen beneath it."""

import math

import numpy as np

from depthmaster_core.scale.settings import Declined, Floor

LEVEL = math.radians(20)  # the most that a patch of floor may seem to slope
MAX_TILT = math.radians(8)  # and the whole of it
BELOW = 0.03  # fall over run; nearer the horizon, height is too uncertain
MIN_SHARE = 0.02  # of the surfaces in view
BIN = 0.04  # of log height


def find_floor(points: np.ndarray) -> Floor:
    """points: (3, h, w) x, y, z in the level body frame, NaN where unknown. Raises `Declined`."""
    x, y, z = inner = points[:, 1:-1, 1:-1].reshape(3, -1)
    away, slopes = np.sqrt(x * x + y * y), _slopes(points)
    level = (z < -BELOW * away) & ((slopes**2).sum(axis=0) < math.tan(LEVEL) ** 2)
    enough = max(12, MIN_SHARE * np.count_nonzero(np.isfinite(z)))
    _require(np.count_nonzero(level), enough)
    usual = np.sort(slopes[:, level])[:, np.count_nonzero(level) // 2]
    floor, count = _fitted(inner[:, level], away[level], usual, enough)
    if (tilt := math.atan(math.hypot(*floor.slope))) > MAX_TILT:
        raise Declined(f"the floor slopes by {math.degrees(tilt):.0f}°; check the mounting")
    above = z + floor.height - floor.slope[0] * x - floor.slope[1] * y
    if np.count_nonzero(above < -0.15 * floor.height - 0.04 * away) > 0.03 * count:
        raise Declined("things are seen beneath the level surface, so it is not the floor")
    return floor


def _require(count: int | np.integer, enough: float) -> None:
    if count < enough:
        raise Declined("no floor is in view")


def _slopes(points: np.ndarray) -> np.ndarray:
    """(2, N): the surface's rise along x and y, at each point that is not on the grid's border."""
    ax, ay, az = points[:, 1:-1, 2:] - points[:, 1:-1, :-2]
    bx, by, bz = points[:, 2:, 1:-1] - points[:, :-2, 1:-1]
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        slopes = np.stack([az * by - ay * bz, ax * bz - az * bx]) / (ax * by - ay * bx)
    return slopes.reshape(2, -1).clip(-1, 1)


def _fitted(
    points: np.ndarray, away: np.ndarray, slope: np.ndarray, enough: float
) -> tuple[Floor, int]:
    """The plane of about that slope through the lowest (3, N) points, and how many are on it."""
    z, terms = points[2], np.vstack([points[:2], -np.ones(len(away))])
    plane = np.array([*slope, _lowest_height(slope @ points[:2] - z, enough)])
    for _ in range(3):
        slack = 0.12 * plane[2] + 0.01 * away  # the far floor is less sure
        misses = z - plane @ terms
        weights = (np.maximum(1 - (misses / slack) ** 2, 0) / slack) ** 2
        _require(count := np.count_nonzero(weights), enough)
        weighted = terms * weights
        normal = weighted @ terms.T
        # Damped, so that a narrow strip cannot roll about its own length.
        normal[(0, 1), (0, 1)] += normal[2, 2] * (plane[2] / 2) ** 2
        plane += np.linalg.solve(normal, weighted @ misses)
    forward, left, height = plane.tolist()
    drop, reach = -(weights @ z) / weights.sum(), away[weights > 0].max()
    return Floor(height, (forward, left), float(drop), float(reach)), int(count)


def _lowest_height(heights: np.ndarray, enough: float) -> float:
    """The greatest height that many points share."""
    logs = np.log(heights[heights > 0])
    _require(len(logs), enough)
    counts = np.convolve(np.bincount(((logs - logs.min()) / BIN).astype(int)), np.ones(3))
    peak = np.flatnonzero(counts >= min(counts.max(), max(enough, 0.15 * counts.max())))[-1]
    while peak and counts[peak - 1] > counts[peak]:
        peak -= 1
    return math.exp(logs.min() + (peak - 0.5) * BIN)
