"""Our own format: a folder with `image.jpg`, `depth.png` and `meta.json` (docs/data.md)."""

import json
from pathlib import Path

import numpy as np
from PIL import Image

from depthmaster_core.cameras.equirect import Equirect
from depthmaster_core.cameras.pinhole import Pinhole
from depthmaster_core.files import PARTIAL, atomic, read_image, write_image
from depthmaster_training.data.sample import Sample

UNKNOWN, SKY = 0, 65535


def find_samples(root: Path) -> list[Path]:
    """Folders with any of the three files, so that one that lacks another is reported."""
    names = "meta.json", "depth.png", "image.jpg"
    found = {path.parent for path in root.rglob("*") if path.name in names}
    return sorted(path for path in found if not path.parent.name.startswith(PARTIAL))


def read_sample(folder: Path) -> Sample:
    rgb = read_image(folder / "image.jpg")
    height, width = rgb.shape[:2]
    meta = json.loads((folder / "meta.json").read_bytes())
    camera: Pinhole | Equirect
    if str(meta["camera"]).lower() == "equirect":
        camera = Equirect(width, height)
    elif str(meta["camera"]).lower() == "pinhole":
        fx, fy, cx, cy = map(float, meta["intrinsics"])
        camera = Pinhole(fx, fy, cx, cy, width, height)
    else:
        raise ValueError(f"camera is {meta['camera']!r}, not pinhole or equirect")
    if not 0 < (step := float(meta["depth_scale"])) < np.inf:
        raise ValueError(f"depth_scale is {step}, but must be positive")
    codes = read_codes(folder / "depth.png")
    return Sample.from_distance(rgb, with_gaps(codes, codes.astype(np.float32) * step), camera)


def write_sample(folder: Path, sample: Sample) -> None:
    """Write a new sample, in steps of 1 mm, or as much coarser as its farthest point needs."""
    camera, distance = sample.camera, sample.distance
    step = max(0.001, float(distance[np.isfinite(distance)].max(initial=0)) / (SKY - 1))
    codes = np.nan_to_num(np.rint(distance / step), nan=UNKNOWN, posinf=SKY).astype(np.uint16)
    meta: dict[str, object] = {"camera": "equirect", "depth_scale": step}
    if isinstance(camera, Pinhole):
        meta |= {"camera": "pinhole", "intrinsics": [camera.fx, camera.fy, camera.cx, camera.cy]}
    with atomic(folder) as scratch:
        write_image(scratch / "image.jpg", sample.rgb)
        write_image(scratch / "depth.png", codes)
        (scratch / "meta.json").write_text(json.dumps(meta))


def read_codes(path: Path) -> np.ndarray:
    """(H, W) values of a 16-bit grey PNG."""
    with Image.open(path) as image:
        if not image.mode.startswith("I"):
            raise ValueError(f"{path.name} is not 16-bit grey, but {image.mode}")
        return np.asarray(image)


def with_gaps(codes: np.ndarray, metres: np.ndarray) -> np.ndarray:
    """`metres`, with NaN for the least code and +Inf for the greatest."""
    metres = metres.astype(np.float32)
    metres[codes == UNKNOWN], metres[codes == SKY] = np.nan, np.inf
    return metres
