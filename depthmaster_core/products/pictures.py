"""Depth for people to look at."""

import math

import cv2
import numpy as np

NEAR, FAR = 0.4, 40.0
SKY, UNKNOWN = (190, 220, 245), (0, 0, 0)

_RAMP = cv2.applyColorMap(np.linspace(245, 5, 254).astype(np.uint8)[:, None], cv2.COLORMAP_TURBO)
_PALETTE = np.array([UNKNOWN, *_RAMP[:, 0, ::-1], SKY], np.uint8)[:, None]


def colored(distance: np.ndarray) -> np.ndarray:
    """(H, W) metres to RGB: red at 0.4 m, green at 4 m and dark blue at 40 m, in every frame."""
    with np.errstate(invalid="ignore"):
        level = np.log(np.clip(distance, NEAR, FAR) / NEAR) * (253 / math.log(FAR / NEAR)) + 1.5
        index = np.fmax(level, 0).astype(np.uint8)
    index[distance == np.inf] = 255
    return cv2.applyColorMap(index, _PALETTE)


def sky_mask(sky: np.ndarray) -> np.ndarray:
    """(H, W) bool to uint8, with 255 for sky."""
    return sky.view(np.uint8) * np.uint8(255)
