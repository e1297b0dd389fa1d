"""Coloured point clouds, in the byte layout that RViz and PCL read."""

import math
from numbers import Integral

import numpy as np

from depthmaster_core.arrays import Array, empty, fill, namespace, rows_where, to_host
from depthmaster_core.errors import DepthMasterError
from depthmaster_core.products.edges import EDGE_TOLERANCE
from depthmaster_core.result import DepthResult
from depthmaster_core.scale.settings import check_number

# What the node publishes: 480 kB, within the 512 KiB of shared memory that Fast DDS has by default.
MAX_POINTS = 30_000
BATCH = 1 << 15  # points handled at a time, so that temporaries stay in the processor's cache

# The last four bytes are PointCloud2's `rgb` field, 0xAARRGGBB.
POINT = np.dtype(
    [
        *((axis, "<f4") for axis in "xyz"),
        *((part, "u1") for part in ("blue", "green", "red", "alpha")),
    ]
)
POINT_NORMAL = np.dtype([*POINT.descr, *((f"normal_{axis}", "<f4") for axis in "xyz")])


def point_cloud(
    result: DepthResult,
    edge_tolerance: float = EDGE_TOLERANCE,
    max_points: int = 0,
    *,
    min_range: float = 0,
    max_range: float = 0,
    stride: int = 1,
    voxel: float = 0,
    organized: bool = False,
    normals: bool = False,
) -> np.ndarray:
    """(N,) POINT records, or POINT_NORMAL ones, without sky, unknown or flying pixels.

    Every `stride`th row and column is read, or fewer to stay within `max_points`. Of those, one
    point is kept in each cube of side `voxel`. Lengths are metres, and 0 turns any limit off.
    An `organized` cloud is (h, w), with NaN at the place of each point that is left out.
    """
    check_cloud(min_range, max_range, stride, voxel, organized)
    maps, stride = result.maps, max(stride, result.camera.stride_for(max_points))
    distance = maps.distance(stride)
    xp = namespace(distance)
    keep = xp.isfinite(distance)
    if edge_tolerance:
        keep &= ~maps.edges(edge_tolerance, stride)
    with np.errstate(invalid="ignore"):
        axes = result.camera.lift(distance, stride)
    if min_range or max_range:
        squared = sum(axis * axis for axis in axes)
        keep &= (squared >= min_range**2) & (squared <= (max_range or math.inf) ** 2)

    fields = [maps.thinned_color(stride), *axes]
    if normals:
        directions = maps.normals(stride)
        fields += [directions[..., axis] for axis in range(3)]
    record = POINT_NORMAL if normals else POINT
    if organized:
        packed = _packed(*fields)
        fill(packed[..., :3], ~keep[..., None], math.nan)
        return to_host(packed).view(record)[..., 0]
    cloud = _kept(fields, keep)
    return to_host(_one_per_voxel(to_host(cloud), voxel) if voxel else cloud).view(record).ravel()


def check_cloud(
    min_range: float, max_range: float, stride: int, voxel: float, organized: bool
) -> None:
    """Raise unless `point_cloud` can take these."""
    for name, value in (("min_range", min_range), ("max_range", max_range), ("voxel", voxel)):
        check_number(name, value, zero=True)
    if not isinstance(stride, Integral) or stride < 1:
        raise DepthMasterError(f"stride is {stride}, but must be a whole number from 1")
    if 0 < max_range <= min_range:
        raise DepthMasterError(f"min_range is {min_range}, but max_range only {max_range}")
    if voxel and organized:
        raise DepthMasterError("an organized cloud keeps its grid; thin it by stride, not by voxel")


def _kept(fields: list[Array], keep: Array) -> Array:
    """(N, words) float32 with the bytes of the records where `keep` holds."""
    xp = namespace(keep)
    cloud, filled = empty(fields[1], (int(xp.count_nonzero(keep)), len(fields))), 0
    rows = max(1, BATCH // keep.shape[1]) if xp is np else len(keep)
    for top in range(0, len(keep), rows):
        band = np.s_[top : top + rows]
        packed = _packed(*(field[band] for field in fields))
        kept = rows_where(packed.reshape(-1, len(fields)), keep[band].ravel())
        cloud[filled : filled + len(kept)] = kept
        filled += len(kept)
    return cloud


def _packed(rgb: Array, *numbers: Array) -> Array:
    """(h, w, words) float32 with the bytes of records: x, y, z, the colour, and any others."""
    packed = empty(numbers[0], (*numbers[0].shape, len(numbers) + 1))
    for index, number in enumerate(numbers):
        packed[..., index + (index > 2)] = number
    raw = packed.view(rgb.dtype)
    for index in range(3):
        raw[..., 14 - index] = rgb[..., index]
    raw[..., 15] = 254  # At 255, half of all colours read as a NaN, and readers drop those points.
    return packed


def _one_per_voxel(cloud: np.ndarray, voxel: float) -> np.ndarray:
    """Real points are kept, since a mean of several could lie in the air between two surfaces."""
    cells = np.clip(np.floor(cloud[:, :3] / voxel), 1 - 2**20, 2**20 - 1).astype(np.int64)
    return cloud[np.unique(cells @ (2**42, 2**21, 1), return_index=True)[1]]
