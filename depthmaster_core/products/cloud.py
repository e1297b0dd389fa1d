"""Coloured point clouds, in the byte layout that RViz and PCL read."""

import math
from pathlib import Path

import cv2
import numpy as np

from depthmaster_core.files import atomic
from depthmaster_core.result import DepthResult

EDGE_TOLERANCE = 0.08

# The last four bytes are PointCloud2's `rgb` field, 0xAARRGGBB.
POINT = np.dtype(
    [
        *((axis, "<f4") for axis in "xyz"),
        *((part, "u1") for part in ("blue", "green", "red", "alpha")),
    ]
)


def point_cloud(
    result: DepthResult, edge_tolerance: float = EDGE_TOLERANCE, max_points: int = 0
) -> np.ndarray:
    """(N,) POINT records, without sky, unknown or flying pixels.

    Rows and columns are skipped evenly to stay within `max_points`. Zero turns either limit off.
    """
    height, width = result.color.shape[:2]
    stride = 1
    while max_points and math.ceil(height / stride) * math.ceil(width / stride) > max_points:
        stride += 1
    grid = np.s_[::stride, ::stride]
    distance, rays = result.range[grid], result.camera.rays()[grid]
    keep = np.isfinite(distance)
    if edge_tolerance:
        keep &= ~result.edges(edge_tolerance)[grid]

    packed = np.empty((*distance.shape, 4), np.float32)
    with np.errstate(invalid="ignore"):
        for axis in range(3):
            np.multiply(rays[..., axis], distance, out=packed[..., axis])
    packed.view(np.uint32)[..., 3] = cv2.cvtColor(result.color, cv2.COLOR_RGB2BGRA).view(np.uint32)[
        ..., 0
    ][grid]
    return packed.reshape(-1, 4).compress(keep.ravel(), axis=0).view(POINT).ravel()


def write_ply(path: Path, cloud: np.ndarray) -> None:
    """Save POINT records as a binary PLY."""
    colours = ("red", "green", "blue")
    header = [
        "ply",
        "format binary_little_endian 1.0",
        f"element vertex {len(cloud)}",
        *(f"property float {axis}" for axis in "xyz"),
        *(f"property uchar {part}" for part in (*colours, "alpha")),
        "end_header\n",
    ]
    # Some viewers take the colours in this order, whatever the header says.
    vertices = cloud.view(np.uint32).reshape(-1, 4).copy()
    raw = vertices.view(np.uint8)
    raw[:, 12], raw[:, 14] = cloud["red"], cloud["blue"]
    with atomic(path) as scratch, scratch.open("wb") as file:
        file.write("\n".join(header).encode())
        vertices.tofile(file)
