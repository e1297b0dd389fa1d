"""The demo's picture: what the camera saw, the range, the cloud, and the scan."""

import cv2
import numpy as np

from depthmaster_core.cameras.camera import rotation
from depthmaster_core.products.scan import Scan
from depthmaster_core.scene import Scene

_BACKGROUND = 24
_FREE, _OBSTACLE, _RETURN, _LABEL = (38, 58, 54), (150, 150, 156), (255, 110, 50), (220, 220, 220)


def demo_picture(
    rgb: np.ndarray, preview: np.ndarray, cloud: np.ndarray, heading: float
) -> np.ndarray:
    """The two panoramas, and the cloud turned back by the camera's `heading`."""
    left = np.vstack(
        [cv2.resize(image, (720, 360), interpolation=cv2.INTER_AREA) for image in (rgb, preview)]
    )
    return np.hstack([left, _dolls_house(cloud, heading, len(left))])


def plan_picture(scene: Scene, bearings: np.ndarray, ranges: np.ndarray, size: int) -> np.ndarray:
    """A scan from above, over all that truly stands in its band of height."""
    boxes = [b for b in scene.boxes if b.up[1] > Scan.min_height and b.up[0] < Scan.max_height]
    spans = np.array([(box.x, box.z) for box in boxes]).transpose(0, 2, 1)  # box, corner, axis
    low, high = spans.min(axis=(0, 1)), spans.max(axis=(0, 1))

    def pixels(places: np.ndarray) -> np.ndarray:
        scale = 0.82 * size / (high - low).max()
        return np.rint((places - (low + high) / 2) * (scale, -scale) + size / 2).astype(np.int32)

    image = np.full((size, size, 3), _BACKGROUND, np.uint8)
    returns = (np.stack([-np.sin(bearings), np.cos(bearings)]) * ranges).T[np.isfinite(ranges)]
    eye = pixels(np.zeros(2)).tolist()
    for end in pixels(returns).tolist():
        cv2.line(image, eye, end, _FREE, 1, cv2.LINE_AA)
    for first, second in pixels(spans).tolist():
        cv2.rectangle(image, first, second, _OBSTACLE, cv2.FILLED)
    for end in pixels(returns).tolist():
        cv2.circle(image, end, 2, _RETURN, cv2.FILLED, cv2.LINE_AA)
    cv2.circle(image, eye, 6, _LABEL, cv2.FILLED, cv2.LINE_AA)
    for text, left, colour in (("true floor plan", 110, _OBSTACLE), ("laser scan", 300, _RETURN)):
        cv2.putText(image, text, (left, size - 20), 0, 0.65, colour, 1, cv2.LINE_AA)
    return image


def _dolls_house(cloud: np.ndarray, heading: float, size: int) -> np.ndarray:
    """The cloud from above and behind, with everything over head height taken off."""
    cloud = cloud[cloud["y"] > -0.8]
    tilt = rotation(0, np.radians(58), 0) @ rotation(-heading, 0, 0)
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
