"""The flying-pixel filter."""

import numpy as np

from depthmaster_core.arrays import Array, namespace

EDGE_TOLERANCE = 0.08


def flying_pixels(distance: Array, tolerance: float) -> Array:
    """Pixels whose distance jumps against a 4-neighbour (paper, Eq. C.2).

    distance: (..., H, W) metres. Sky (+Inf) is a jump; an unknown (NaN) neighbour is not.
    Returns (..., H, W) bool.
    """
    flying = namespace(distance).zeros_like(distance, dtype=bool)
    limit = distance * (1 + tolerance)
    for first, second in (
        (np.s_[..., :-1], np.s_[..., 1:]),
        (np.s_[..., :-1, :], np.s_[..., 1:, :]),
    ):
        jump = (distance[first] > limit[second]) | (distance[second] > limit[first])
        flying[first] |= jump
        flying[second] |= jump
    return flying
