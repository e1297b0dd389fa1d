"""Coloured point clouds, in the byte layout that RViz and PCL read."""

import math
from pathlib import Path

import numpy as np

from depthmaster_core.arrays import Array, empty, namespace, rows_where, to_host
from depthmaster_core.files import atomic
from depthmaster_core.result import DepthResult

EDGE_TOLERANCE = 0.08
MAX_POINTS = 550_000  # what the node publishes: a quarter of a 2048×1024 panorama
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
    maps, camera, stride = result.maps, result.camera, 1
    while (
        max_points
        and math.ceil(camera.height / stride) * math.ceil(camera.width / stride) > max_points
    ):
        stride += 1
    distance, color = maps.distance(stride), maps.color[::stride, ::stride]
    xp = namespace(distance)
    keep = xp.isfinite(distance)
    if edge_tolerance:
        keep &= ~maps.edges(edge_tolerance, stride)
    with np.errstate(invalid="ignore"):
        axes = camera.lift(distance, stride)

    cloud, filled = empty(distance, (int(xp.count_nonzero(keep)), 4)), 0
    rows = max(1, _BATCH // keep.shape[1]) if xp is np else len(keep)
    for top in range(0, len(keep), rows):
        band = np.s_[top : top + rows]
        kept = rows_where(_packed([axis[band] for axis in axes], color[band]), keep[band].ravel())
        cloud[filled : filled + len(kept)] = kept
        filled += len(kept)
    return to_host(cloud).view(POINT).ravel()


def _packed(axes: list[Array], rgb: Array) -> Array:
    """(h·w, 4) float32 with the bytes of POINT records."""
    packed = empty(axes[0], (*axes[0].shape, 4))
    raw = packed.view(rgb.dtype)
    for index, axis in enumerate(axes):
        packed[..., index], raw[..., 14 - index] = axis, rgb[..., index]
    raw[..., 15] = 255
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
