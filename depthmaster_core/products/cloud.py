"""Coloured point clouds, in the byte layout that RViz and PCL read."""

import math
from pathlib import Path

import numpy as np

from depthmaster_core.files import atomic
from depthmaster_core.result import DepthResult

EDGE_TOLERANCE = 0.08
_BATCH = 1 << 15  # points handled at a time, so that temporaries stay in the processor's cache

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

    cloud, filled = np.empty((np.count_nonzero(keep), 4), np.float32), 0
    rows = max(1, _BATCH // keep.shape[1])
    for top in range(0, len(keep), rows):
        band = np.s_[top : top + rows]
        packed = _packed(rays[band], distance[band], result.color[grid][band])
        kept = packed.compress(keep[band].ravel(), axis=0)
        cloud[filled : filled + len(kept)] = kept
        filled += len(kept)
    return cloud.view(POINT).ravel()


def _packed(rays: np.ndarray, distance: np.ndarray, rgb: np.ndarray) -> np.ndarray:
    """(h·w, 4) float32 with the bytes of POINT records."""
    packed = np.empty((*distance.shape, 4), np.float32)
    with np.errstate(invalid="ignore"):
        for axis in range(3):
            np.multiply(rays[..., axis], distance, out=packed[..., axis])
    raw = packed.view(np.uint8)
    raw[..., 12], raw[..., 13], raw[..., 14], raw[..., 15] = *rgb.transpose(2, 0, 1)[::-1], 255
    return packed.reshape(-1, 4)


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
    with atomic(path) as scratch, scratch.open("wb") as file:
        file.write("\n".join(header).encode())
        for start in range(0, len(cloud), _BATCH):
            # Some viewers take the colours as red, green, blue, whatever the header says.
            part = cloud[start : start + _BATCH]
            raw = part.view(np.uint8).reshape(-1, POINT.itemsize).copy()
            raw[:, 12], raw[:, 14] = part["red"], part["blue"]
            file.write(raw.data)
