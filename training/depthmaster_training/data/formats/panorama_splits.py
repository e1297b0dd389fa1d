"""The three panorama benchmarks, in the layout of DA² (Li et al., 2025)."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from depthmaster_core.cameras.equirect import Equirect
from depthmaster_core.files import read_image
from depthmaster_training.data.formats.samples import read_codes
from depthmaster_training.data.sample import Sample

LIMITS = (0.001, 5.0)  # metres; the paper scores nothing outside them
_DARK = 10  # of 255: the black caps at the poles


class Pair(NamedTuple):
    colour: Path
    depth: Path

    def __str__(self) -> str:
        return str(self.colour)


@dataclass(frozen=True)
class Split:
    name: str  # of the file that lists a colour and a depth path on each line
    metres_per_code: float
    in_blue: bool = False  # whether the codes are a colour image's blue, and not 16-bit grey

    def find(self, root: Path) -> list[Pair]:
        lines = (root / self.name).read_text(encoding="utf-8-sig").splitlines()
        rows = [line.split() for line in lines if line.strip()]
        for row in rows:
            if len(row) != 2:
                raise ValueError(f"{self.name} needs two paths on each line, not {' '.join(row)!r}")
        return [Pair(root / colour, root / depth) for colour, depth in rows]

    def read(self, pair: Pair) -> Sample:
        distance = self.metres(pair.depth)
        height, width = distance.shape
        rgb = cv2.resize(read_image(pair.colour), (width, height), interpolation=cv2.INTER_AREA)
        dark = cv2.dilate((rgb.mean(axis=-1) <= _DARK).view(np.uint8), np.ones((3, 3))) > 0
        distance[dark | (distance <= LIMITS[0]) | (distance >= LIMITS[1])] = np.nan
        return Sample(rgb, distance, Equirect(width, height))

    def metres(self, path: Path) -> np.ndarray:
        codes = read_image(path)[..., 2] if self.in_blue else read_codes(path)
        return (codes * self.metres_per_code).astype(np.float32)


SPLITS = {
    "stanford2d3d": Split("2d3ds.txt", 1 / 512),
    "matterport3d": Split("matterport3d.txt", 1 / 4000),
    "panosuncg": Split("panosuncg.txt", 10 / 255, in_blue=True),
}
