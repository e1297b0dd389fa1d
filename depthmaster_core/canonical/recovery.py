"""Depth and focal length from a photo's point map, by least squares on its reprojection."""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from depthmaster_core.arrays import Array, beside, fill, namespace, to_host

GRID = 64
MIN_SAMPLES = 16


def recover(
    points: Array,
    finite: Array,
    aspect: float,
    focal: float | None,
    shifted: bool,
    hold: Callable[[float], float] | None = None,
) -> tuple[Array, float] | None:
    """(h, w) depth and the focal length, or None if too little of the scene is finite to tell.

    points: (h, w, 3). aspect: the image's width over its height.
    focal: in half diagonals, if known.
    shifted: whether the points are known only up to a z shift. If not, their z is in proportion to
    the focal length that the network assumed.
    hold: given the estimate of an unknown focal length, it returns the one to use.
    """
    height, width = finite.shape
    pixels, u, v = _grid(height, width)
    # Only the samples leave a GPU, and in one piece.
    index = beside(points, pixels)
    both = [points.reshape(-1, 3)[index], finite.reshape(-1, 1)[index]]
    samples = to_host(namespace(points).hstack(both)).astype(np.float64)
    usable = (samples[:, 3] > 0.5) & (samples[:, 2] > 1e-6)
    if usable.sum() < MIN_SAMPLES:
        return None
    target = np.concatenate([aspect * u[usable], v[usable]]) / math.hypot(aspect, 1)
    xy, z = samples[usable][:, :2].T.ravel(), np.tile(samples[usable][:, 2], 2)

    with np.errstate(all="ignore"):
        shift = _fit_shift(xy, z, target, focal) if shifted else 0.0
        assumed = _best_focal(xy / (z + shift), target)
    if not 0 < assumed < math.inf:
        return None
    if focal is None:
        focal = hold(assumed) if hold else assumed
        if shifted and focal != assumed:
            with np.errstate(all="ignore"):
                shift = _fit_shift(xy, z, target, focal)
    depth = points[..., 2] + shift if shifted else points[..., 2] * (focal / assumed)
    return fill(depth, depth <= 0, math.nan), focal


@lru_cache(maxsize=8)
def _grid(height: int, width: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The flat index of each sampled pixel, and its place from -1 to 1 across and down."""
    axes = (np.unique((2 * np.arange(GRID) + 1) * n // (2 * GRID)) for n in (width, height))
    columns, rows = (axis.ravel() for axis in np.meshgrid(*axes))
    return rows * width + columns, (2 * columns + 1) / width - 1, (2 * rows + 1) / height - 1


def _best_focal(projected: np.ndarray, target: np.ndarray) -> float:
    return float(projected @ target / (projected @ projected))


def _fit_shift(xy: np.ndarray, z: np.ndarray, target: np.ndarray, focal: float | None) -> float:
    """The t that minimises |f·xy / (z + t) - target|, by Gauss-Newton with step halving."""

    def residual(shift: float) -> np.ndarray:
        projected = xy / (z + shift)
        return (focal or _best_focal(projected, target)) * projected - target

    size = float(np.median(z))
    shift, error = 0.0, residual(0.0)
    for _ in range(50):
        slope = (residual(shift + 1e-6 * size) - error) / (1e-6 * size)
        # With a free focal length, a wall seen head-on fits every shift; damping holds it still.
        step = float(-(slope @ error) / (slope @ slope + 1e-6 * len(z) / size**2))
        while abs(step) > 1e-5 * size:
            trial = residual(shift + step)
            if trial @ trial < error @ error:
                break
            step /= 2
        else:
            break
        shift, error = shift + step, trial
    return shift
