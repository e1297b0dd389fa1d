"""Bringing a sharp prediction to the measured depth: one line, and then a smooth map of scales."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from depthmaster_core.errors import DepthMasterError
from depthmaster_training.refinement.grids import differences, interpolation

MIN_PIXELS = 64
_SAMPLES, _TRIALS, _INLIER = 2048, 256, 0.05
_CELLS, _ROUNDS = 48, 10  # along the scale map's longer side; of reweighting


def ransac_line(predicted: np.ndarray, measured: np.ndarray) -> tuple[float, float]:
    """The scale and shift from N predicted to N measured distances.

    The near and the far half each find their own inliers, so that neither outvotes the other.
    """
    if len(measured) < MIN_PIXELS:
        raise DepthMasterError(f"only {len(measured)} pixels have a measurement and a prediction")
    rng, inliers = np.random.default_rng(0), []
    for half in np.array_split(np.argsort(measured), 2):
        chosen = rng.choice(half, _SAMPLES)
        x, y = predicted[chosen].astype(float), measured[chosen].astype(float)
        a, b = rng.integers(_SAMPLES, size=(2, _TRIALS, 1))
        slopes = (y[a] - y[b]) / np.where(x[a] == x[b], np.inf, x[a] - x[b])
        close = np.abs(y[a] + slopes * (x - x[a]) - y) < _INLIER * y
        inliers.append(chosen[close[close.sum(axis=1).argmax()]])
    x, y = (values[np.concatenate(inliers)].astype(float) for values in (predicted, measured))
    (scale, shift), *_ = np.linalg.lstsq(
        np.stack([x / y, 1 / y], axis=1), np.ones_like(y), rcond=None
    )
    # On little more than one wall any line fits, and a poor one turns the rest inside out.
    if scale <= 0 or scale * predicted.min() + shift <= 0:
        return float(np.median(y / x)), 0.0
    return float(scale), float(shift)


def scale_map(
    initial: np.ndarray, measured: np.ndarray, smoothness: float, wrap: bool
) -> np.ndarray:
    """The (H, W) map S of Eq. C.1, from two ranges that are NaN where they must not count.

    S is bilinear on a coarse grid, and the L1 terms are met by reweighted least squares.
    `smoothness` is λ, in units of the mean range.
    """
    factor = _CELLS / max(initial.shape)
    rows, columns = (max(2, round(n * factor)) for n in initial.shape)
    enlarge = interpolation((rows, columns), initial.shape, wrap)
    steps = differences((rows, columns), wrap)
    laplacian = steps.T @ steps
    roughness = sparse.diags(1 / laplacian.diagonal()) @ laplacian  # less the neighbours' mean

    ratios = (measured / initial).ravel()
    known = np.flatnonzero(np.isfinite(ratios))
    known = known[:: max(1, len(known) // (16 * rows * columns)) | 1]
    ranges = initial.ravel()[known]
    terms = sparse.vstack([enlarge[known], roughness]).tocsr()
    targets = np.concatenate([ratios[known], np.zeros(rows * columns)])
    weights = np.concatenate(
        [ranges / ranges.sum(), np.full(rows * columns, smoothness / (rows * columns))]
    )
    scales = np.ones(rows * columns)
    for _ in range(_ROUNDS):
        weighted = terms.T @ sparse.diags(
            weights / np.maximum(np.abs(terms @ scales - targets), 1e-3)
        )
        scales = spsolve((weighted @ terms).tocsc(), weighted @ targets)
    # Far from any measurement a smooth map runs on without bound.
    limits = np.quantile(ratios[known], (0.01, 0.99))
    return (enlarge @ scales.clip(*limits)).reshape(initial.shape)
