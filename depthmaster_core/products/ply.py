"""A point cloud as a file."""

from pathlib import Path

import numpy as np

from depthmaster_core.files import atomic
from depthmaster_core.products.cloud import BATCH, POINT_NORMAL


def write_ply(path: Path, cloud: np.ndarray) -> None:
    """Save a cloud's points as a binary PLY."""
    if cloud.ndim > 1:
        cloud = cloud[~np.isnan(cloud["x"])]
    colours = ("red", "green", "blue")
    header = [
        "ply",
        "format binary_little_endian 1.0",
        f"element vertex {len(cloud)}",
        *(f"property float {axis}" for axis in "xyz"),
        *(f"property uchar {part}" for part in (*colours, "alpha")),
        *(f"property float n{axis}" for axis in "xyz" if cloud.dtype == POINT_NORMAL),
        "end_header\n",
    ]
    with atomic(path) as scratch, scratch.open("wb") as file:
        file.write("\n".join(header).encode())
        for start in range(0, len(cloud), BATCH):
            # Some viewers take the colours as red, green, blue, whatever the header says.
            part = cloud[start : start + BATCH]
            raw = part.view(np.uint8).reshape(-1, cloud.itemsize).copy()
            raw[:, 12], raw[:, 14], raw[:, 15] = part["red"], part["blue"], 255
            file.write(raw.data)
