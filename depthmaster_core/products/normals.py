"""Surface normals from a point map."""

import numpy as np

from depthmaster_core.cameras.camera import normalized


def surface_normals(points: np.ndarray) -> np.ndarray:
    """(..., H, W, 3) points of a perspective view to unit normals that face the camera."""
    down, right = np.gradient(points, axis=(-3, -2))
    with np.errstate(invalid="ignore"):
        return normalized(np.cross(down, right))
