"""A folder of equirect panoramas with no depth at all."""

from pathlib import Path

import numpy as np

from depthmaster_core.cameras.equirect import Equirect
from depthmaster_core.files import read_image
from depthmaster_training.data.sample import Sample


def read_panorama(path: Path) -> Sample:
    rgb = read_image(path)
    height, width = rgb.shape[:2]
    return Sample(rgb, np.full((height, width), np.nan, np.float32), Equirect(width, height))
