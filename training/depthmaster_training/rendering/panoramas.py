"""A data set of generated panoramas."""

import math
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from depthmaster_core.cameras.equirect import Equirect
from depthmaster_training.data.formats.samples import write_sample
from depthmaster_training.data.sample import Sample
from depthmaster_training.rendering import indoor, outdoor
from depthmaster_training.rendering.stage import Stage
from depthmaster_training.rendering.textures import Textures
from depthmaster_training.rendering.tracer import Tracer

# Scene n is of kind n modulo 10, so that any ten in a row hold the whole mixture.
KINDS = (
    *(indoor.room, outdoor.street, indoor.hall, indoor.room, outdoor.country),
    *(indoor.room, indoor.corridor, indoor.hall, outdoor.street, outdoor.country),
)


def render_panorama(seed: int, index: int, width: int, textures: Textures) -> Sample:
    """Scene `index` of the series `seed`. The same arguments give the same sample."""
    stage = Stage((seed, index), textures)
    KINDS[index % len(KINDS)](stage)
    return Tracer(stage).render(Equirect(width, width // 2), stage.between(0, math.tau))


def render_panoramas(
    out: Path, count: int, seed: int, width: int, textures: Textures
) -> Iterator[Path]:
    """Write `count` samples, and yield each folder. Those already there are kept."""

    def write(index: int) -> Path:
        folder = out / f"{seed}_{index:06d}_{KINDS[index % len(KINDS)].__name__}"
        if not folder.exists():
            write_sample(folder, render_panorama(seed, index, width, textures))
        return folder

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        yield from pool.map(write, range(count))
