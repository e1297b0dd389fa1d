"""Structured3D (Zheng et al., 2020): its fully furnished panoramas, under their raw light."""

from pathlib import Path

import numpy as np

from depthmaster_core.cameras.equirect import Equirect
from depthmaster_core.files import read_image
from depthmaster_training.data.formats.samples import read_codes
from depthmaster_training.data.sample import Sample

FARTHEST = 10  # metres; the authors trust nothing beyond


def find_rooms(root: Path) -> list[Path]:
    return sorted(root.glob("scene_*/2D_rendering/*/panorama/full"))


def read_room(folder: Path) -> Sample:
    rgb = read_image(folder / "rgb_rawlight.png")
    distance = read_codes(folder / "depth.png").astype(np.float32) / 1000
    distance[(distance == 0) | (distance > FARTHEST)] = np.nan
    return Sample(rgb, distance, Equirect(rgb.shape[1], rgb.shape[0]))
