"""Surface normals from a point map."""

import numpy as np

from depthmaster_core.arrays import Array, cross, gradient
from depthmaster_core.cameras.camera import normalized


def surface_normals(points: Array) -> Array:
    """(..., H, W, 3) points of a perspective view to unit normals that face the camera."""
    with np.errstate(invalid="ignore"):
        return normalized(cross(gradient(points, -3), gradient(points, -2)))
