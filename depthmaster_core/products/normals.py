"""Surface normals from a point map."""

import numpy as np

from depthmaster_core.arrays import Array, copied, cross, gradient
from depthmaster_core.cameras.camera import normalized

_PASSES = 4  # across and down in turn


def surface_normals(points: Array) -> Array:
    """(..., H, W, 3) points of a perspective view to unit normals that face the camera."""
    with np.errstate(invalid="ignore"):
        points = _smoothed(points)
        return normalized(cross(gradient(points, -3), gradient(points, -2)))


def _smoothed(points: Array) -> Array:
    """In bf16, depth is as rough as a pixel is wide. Averaged points stay on their plane."""
    points = copied(points)
    for _ in range(_PASSES):
        points[..., 1:-1, :] = (points[..., :-2, :] + points[..., 1:-1, :] + points[..., 2:, :]) / 3
        points = points.swapaxes(-3, -2)
    return points
