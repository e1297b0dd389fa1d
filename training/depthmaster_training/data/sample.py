"""The sample format: a folder with `image.jpg`, `depth.png` and `meta.json` (docs/training.md)."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from depthmaster_core.cameras.equirect import Equirect
from depthmaster_core.cameras.pinhole import Pinhole
from depthmaster_core.errors import DepthMasterError
from depthmaster_core.files import PARTIAL, atomic, read_image, write_image

UNKNOWN, SKY = 0, 65535


@dataclass(frozen=True)
class Sample:
    rgb: np.ndarray  # (H, W, 3) uint8
    range: np.ndarray  # (H, W) metres along the ray; sky is +Inf and unknown is NaN
    camera: Pinhole | Equirect


def find_samples(root: Path) -> list[Path]:
    """Every sample folder at or below `root`, by name."""
    found = sorted(meta.parent for meta in root.rglob("meta.json"))
    found = [path for path in found if not path.parent.name.startswith(PARTIAL)]
    if not found:
        raise DepthMasterError(f"no samples under {root}: a sample is a folder with a meta.json")
    return found


def read_sample(folder: Path) -> Sample:
    rgb = read_image(folder / "image.jpg")
    height, width = rgb.shape[:2]
    try:
        meta = json.loads((folder / "meta.json").read_bytes())
        codes = np.asarray(Image.open(folder / "depth.png"))
        if codes.shape != (height, width):
            raise ValueError(
                f"depth.png has shape {codes.shape}, but image.jpg is {width}x{height}"
            )
        camera: Pinhole | Equirect
        if meta["camera"] == "equirect":
            camera = Equirect(width, height)
        elif meta["camera"] == "pinhole":
            fx, fy, cx, cy = map(float, meta["intrinsics"])
            camera = Pinhole(fx, fy, cx, cy, width, height)
        else:
            raise ValueError(f"camera is {meta['camera']!r}, not pinhole or equirect")
        stored = codes.astype(np.float32) * float(meta["depth_scale"])
    except KeyError as error:
        raise DepthMasterError(f"cannot read sample {folder}: meta.json lacks {error}") from error
    except (OSError, ValueError, TypeError, DepthMasterError) as error:
        raise DepthMasterError(f"cannot read sample {folder}: {error}") from error
    stored[codes == UNKNOWN] = np.nan
    stored[codes == SKY] = np.inf
    return Sample(rgb, stored / _stored_per_range(camera), camera)


def write_sample(folder: Path, sample: Sample) -> None:
    """Write a new sample, in steps of 1 mm, or as much coarser as its farthest point needs."""
    camera = sample.camera
    stored = sample.range * _stored_per_range(camera)
    step = max(0.001, float(stored[np.isfinite(stored)].max(initial=0)) / (SKY - 1))
    codes = np.nan_to_num(np.rint(stored / step), nan=UNKNOWN, posinf=SKY).astype(np.uint16)
    meta: dict[str, object] = {"camera": "equirect", "depth_scale": step}
    if isinstance(camera, Pinhole):
        meta |= {"camera": "pinhole", "intrinsics": [camera.fx, camera.fy, camera.cx, camera.cy]}
    with atomic(folder) as scratch:
        write_image(scratch / "image.jpg", sample.rgb)
        write_image(scratch / "depth.png", codes)
        (scratch / "meta.json").write_text(json.dumps(meta))


def _stored_per_range(camera: Pinhole | Equirect) -> np.ndarray | float:
    """A photo stores depth along z; a panorama stores range itself."""
    return camera.rays()[..., 2] if isinstance(camera, Pinhole) else 1.0
