"""Edge-aware Poisson blending."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import cg

from depthmaster_training.refinement.grids import differences

_JUMP = 0.02  # in log distance; a correction hardly crosses a step larger than this
_FADE = 30  # pixels, over which a correction dies away


def blend(guide: np.ndarray, measured: np.ndarray, trusted: np.ndarray, wrap: bool) -> np.ndarray:
    """(H, W): `measured` where trusted, and elsewhere the guide's shape, joined on without a seam.

    The log of the result has the guide's gradients, except that its edges may change their height.
    """
    steps, log_guide = differences(guide.shape, wrap), np.log(guide).ravel()
    fixed, guided = trusted.ravel(), np.isfinite(log_guide)
    coupling = np.nan_to_num(np.exp(-np.square(steps @ log_guide / _JUMP)))
    laplacian = (steps.T @ sparse.diags(coupling) @ steps).tocsr()
    correction = np.where(fixed & guided, np.log(measured).ravel() - log_guide, 0)

    free = guided & ~fixed
    system = laplacian[free][:, free] + sparse.eye(free.sum()) / _FADE**2
    pull = -(laplacian[free] @ correction)
    correction[free], _ = cg(system, pull, M=sparse.diags(1 / system.diagonal()), atol=1e-4)
    return np.where(trusted, measured, guide * np.exp(correction.reshape(guide.shape)))
