"""The paper's thirteen test sets, and the view of a photo that the MoGe protocol scores."""

from dataclasses import dataclass

import numpy as np
import torch
from PIL import Image

from depthmaster_core.cameras.pinhole import Pinhole
from depthmaster_core.resampling import remap
from depthmaster_training.alignment.thinning import masked_resize
from depthmaster_training.data.sample import NO_SEGMENT, Sample
from depthmaster_training.data.viewpoints import facing_middle, least_focal

MAX_OBJECTS, MIN_OBJECT_PIXELS = 100, 1000


@dataclass(frozen=True)
class Benchmark:
    size: tuple[int, int]  # of the scored view: width and height
    metric: bool = True
    objects: bool = False


# By the name of each one's folder.
PHOTO_SETS = {
    "NYUv2": Benchmark((640, 480)),
    "KITTI": Benchmark((750, 375)),
    "ETH3D": Benchmark((2048, 1365), objects=True),
    "iBims-1": Benchmark((640, 480), objects=True),
    "GSO": Benchmark((512, 512), metric=False),
    "Sintel": Benchmark((872, 436), metric=False, objects=True),
    "DDAD": Benchmark((1400, 700), objects=True),
    "DIODE": Benchmark((1024, 768), objects=True),
    "Spring": Benchmark((1920, 1080), metric=False),
    "HAMMER": Benchmark((1664, 832)),
}
PANORAMA_SETS = {
    "2D3DS/wo_xyz": "stanford2d3d",
    "Matterport3D": "matterport3d",
    "PanoSUNCG/rotated": "panosuncg",
}


def benchmark_view(sample: Sample, benchmark: Benchmark) -> Sample:
    """The largest centred view of the benchmark's size, with what it does not score unknown."""
    source, (width, height) = sample.camera, benchmark.size
    assert isinstance(source, Pinhole)
    turn = facing_middle(source)
    whole = max(width * source.fx / source.width, height * source.fy / source.height)
    view = Pinhole.centred(max(whole, least_focal(source, turn, width, height)), width, height)

    # The source first gets pixels of the view's size, so that the lookup neither blurs nor aliases.
    columns, rows = (
        int(n * view.fx / focal + 1e-6)
        for n, focal in ((source.width, source.fx), (source.height, source.fy))
    )
    rgb = np.asarray(Image.fromarray(sample.rgb).resize((columns, rows), Image.Resampling.LANCZOS))
    depth, resized = sample.distance, source.resized(columns, rows)
    kept, found = masked_resize(torch.from_numpy(np.isfinite(depth)), rows, columns)
    depth = np.where(found, depth.ravel()[kept], np.nan).reshape(rows, columns)

    pixels = resized.project(view.rays() @ turn.T)
    distance = remap(depth / resized.rays()[..., 2], pixels, nearest=True)
    depth = distance * view.rays()[..., 2]
    if np.isfinite(depth).any():
        distance[depth > 1000 * np.nanquantile(depth, 0.01)] = np.nan
    segments = None
    if benchmark.objects and sample.segments is not None:
        ids = Image.fromarray(sample.segments).resize((columns, rows), Image.Resampling.NEAREST)
        segments = _largest(
            remap(np.asarray(ids, np.float32), pixels, nearest=True).astype(np.int32)
        )
    return Sample(remap(rgb, pixels), distance, view, segments)


def _largest(segments: np.ndarray) -> np.ndarray:
    ids, areas = np.unique(segments[segments != NO_SEGMENT], return_counts=True)
    order = np.argsort(-areas, kind="stable")[:MAX_OBJECTS]
    kept = ids[order][areas[order] >= MIN_OBJECT_PIXELS]
    return np.where(np.isin(segments, kept), segments, NO_SEGMENT)
