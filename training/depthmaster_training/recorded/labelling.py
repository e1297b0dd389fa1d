"""A raw frame and a measurement as one sample, without the lens's distortion."""

from functools import lru_cache

import cv2
import numpy as np

from depthmaster_core.cameras.camera import Camera
from depthmaster_core.cameras.equirect import Equirect
from depthmaster_core.cameras.pinhole import Pinhole
from depthmaster_core.canonical.sampler import Sampler
from depthmaster_core.errors import DepthMasterError
from depthmaster_training.data.sample import Sample
from depthmaster_training.data.viewpoints import look

_HIDDEN = 1.3  # a return this many times as far as a neighbour was seen past the neighbour's edge
_NEIGHBOURS = 0.01  # radians


def with_depth(rgb: np.ndarray, camera: Camera, depth: np.ndarray) -> Sample:
    """depth: (h, w) metres along z, of the same view at any size. Out of range is not sky."""
    (height, width), (rows, columns) = rgb.shape[:2], depth.shape
    if not isinstance(camera, Pinhole) or abs(columns * height / (rows * width) - 1) > 0.01:
        raise DepthMasterError(
            f"{columns}x{rows} depth is not registered to a {width}x{height} pinhole picture; "
            "record the driver's aligned depth, or its cloud"
        )
    depth = cv2.resize(depth, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
    raw = Sample.from_distance(rgb, np.where(np.isinf(depth), np.nan, depth), camera)
    if not camera.lens:
        return raw
    views, distance = look(raw, camera.rectified().rays()[None])
    return Sample(views[0], distance[0], camera.rectified())


def with_points(rgb: np.ndarray, camera: Camera, points: np.ndarray) -> Sample:
    """points: (N, 3) metres in the camera's frame. A wide lens becomes part of a panorama."""
    plain, sampler = _plain(camera)
    pixels = plain.project(points)
    seen = plain.contains(pixels) & camera.contains(camera.project(points))
    columns, rows = np.rint(pixels[seen]).astype(int).clip(0, (plain.width - 1, plain.height - 1)).T
    distance = np.full((plain.height, plain.width), np.inf, np.float32)
    np.minimum.at(distance, (rows, columns), np.linalg.norm(points[seen], axis=1))

    window = np.ones((2 * round(_NEIGHBOURS * plain.pixels_per_radian) + 1,) * 2, np.uint8)
    visible = distance / _HIDDEN < cv2.erode(distance, window)
    return Sample(sampler(rgb) if sampler else rgb, np.where(visible, distance, np.nan), plain)


@lru_cache(maxsize=2)
def _plain(camera: Camera) -> tuple[Pinhole | Equirect, Sampler | None]:
    """The camera that a sample is stored with, and how to take a frame there."""
    whole = Equirect(camera.width // 2 * 2, camera.width // 2)
    plain = camera.rectified() if isinstance(camera, Pinhole) else whole
    return plain, None if plain == camera else Sampler(camera, plain.rays())
