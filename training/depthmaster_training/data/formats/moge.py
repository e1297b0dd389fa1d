"""The layout of the MoGe benchmarks (Wang et al., 2025)."""

import json
from pathlib import Path

import numpy as np
from PIL import Image

from depthmaster_core.cameras.pinhole import Pinhole
from depthmaster_core.files import read_image
from depthmaster_training.data.formats.samples import SKY, read_codes, with_gaps
from depthmaster_training.data.sample import NO_SEGMENT, Sample

_NOT_OBJECTS = {"undefined", "unannotated", "background", "sky"}


def find_folders(root: Path) -> list[Path]:
    lines = (root / ".index.txt").read_text(encoding="utf-8-sig").splitlines()
    return [root / line.strip() for line in lines if line.strip()]


def read_folder(folder: Path) -> Sample:
    rgb = read_image(folder / "image.jpg", upright=False)
    height, width = rgb.shape[:2]
    (fx, _, cx), (_, fy, cy), _ = json.loads((folder / "meta.json").read_bytes())["intrinsics"]
    camera = Pinhole(fx * width, fy * height, cx * width - 0.5, cy * height - 0.5, width, height)
    segmentation = folder / "segmentation.png"
    segments = _read_segments(segmentation) if segmentation.exists() else None
    return Sample.from_distance(rgb, read_depth(folder / "depth.png"), camera, segments)


def read_depth(path: Path) -> np.ndarray:
    """The codes run evenly in log depth, between limits that the file states."""
    with Image.open(path) as image:
        near, far = float(image.info["near"]), float(image.info["far"])
        unit = float(image.info.get("unit", 1))
    codes = read_codes(path)
    return with_gaps(codes, unit * near * (far / near) ** ((codes - 1.0) / (SKY - 2)))


def _read_segments(path: Path) -> np.ndarray:
    with Image.open(path) as image:
        labels, ids = json.loads(image.info.get("labels", "{}")), np.asarray(image, np.int32)
    objects = [number for name, number in labels.items() if name not in _NOT_OBJECTS]
    return np.where(np.isin(ids, objects), ids, NO_SEGMENT)
