"""The demo's picture: what the camera saw, the range, and the cloud."""

import cv2
import numpy as np

from depthmaster_core.cameras.camera import rotation

_BACKGROUND = 24


def demo_picture(rgb: np.ndarray, preview: np.ndarray, cloud: np.ndarray) -> np.ndarray:
    """The two panoramas on the left, and the cloud on the right."""
    left = np.vstack(
        [cv2.resize(image, (720, 360), interpolation=cv2.INTER_AREA) for image in (rgb, preview)]
    )
    return np.hstack([left, _dolls_house(cloud, len(left))])


def _dolls_house(cloud: np.ndarray, size: int) -> np.ndarray:
    """The cloud from above and behind, with everything over head height taken off."""
    cloud = cloud[cloud["y"] > -0.8]
    tilt = rotation(0, np.radians(58), 0)
    points = np.stack([cloud[axis] for axis in "xyz"], axis=-1) @ tilt.T
    low, high = np.percentile(points[:, :2], (0.1, 99.9), axis=0)
    pixels = (points[:, :2] - (low + high) / 2) * (0.92 * size / (high - low).max()) + size / 2
    far_first = np.argsort(-points[:, 2])
    # Each point covers 3×3 pixels.
    x, y = (
        (np.clip(pixels[far_first, None] + list(np.ndindex(3, 3)), 0, size - 1).astype(int))
        .reshape(-1, 2)
        .T
    )
    colours = np.stack([cloud[part][far_first] for part in ("red", "green", "blue")], axis=-1)
    image = np.full((size, size, 3), _BACKGROUND, np.uint8)
    image[y, x] = colours.repeat(9, axis=0)
    return image
