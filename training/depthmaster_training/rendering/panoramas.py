"""A data set of generated panoramas, photos, or frames of the user's own camera."""

import copy
import itertools
import math
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from multiprocessing import get_context
from pathlib import Path
from typing import Literal

import cv2
import numpy as np

from depthmaster_core.cameras.camera import Camera
from depthmaster_core.cameras.equirect import Equirect
from depthmaster_core.cameras.pinhole import Pinhole
from depthmaster_core.files import atomic, write_image
from depthmaster_training.data.formats.samples import write_sample
from depthmaster_training.data.sample import Sample
from depthmaster_training.rendering import indoor, outdoor
from depthmaster_training.rendering.stage import Stage
from depthmaster_training.rendering.textures import Textures
from depthmaster_training.rendering.tracer import Traced, Tracer

View = Literal["panorama", "photo"] | Camera

# Scene n is of kind n modulo 12, so that any twelve in a row hold the whole mixture.
KINDS = (
    *(indoor.room, outdoor.street, indoor.hall, indoor.room, outdoor.country, indoor.room),
    *(indoor.corridor, indoor.warehouse, outdoor.street, indoor.room, outdoor.yard, indoor.hall),
)
_GLANCE = Pinhole.centred(24, 24, 18)
_CLEARANCE = 0.18  # metres around the camera; a scene that crowds it more is drawn again


def build_scene(seed: int, index: int, textures: Textures) -> tuple[Stage, Tracer]:
    """Scene `index` of the series `seed`. The same arguments give the same scene."""
    for attempt in itertools.count():
        stage = Stage((seed, index, attempt), textures)
        KINDS[index % len(KINDS)](stage)
        if (tracer := Tracer(stage)).range(Equirect(64, 32)).min() > _CLEARANCE:
            break
    return stage, tracer


def render_panorama(seed: int, index: int, width: int, textures: Textures) -> Sample:
    stage, tracer = build_scene(seed, index, textures)
    return tracer.render(Equirect(width, width // 2), stage.between(0, math.tau))


def render_photo(seed: int, index: int, width: int, textures: Textures) -> Sample:
    """4:3 and 60° to 120° across its diagonal."""
    s, tracer = build_scene(seed, index, textures)
    height = width * 3 // 4
    focal = math.hypot(width, height) / 2 / math.tan(math.radians(s.between(30, 60)))
    return tracer.render(Pinhole.centred(focal, width, height), *photo_aim(s, tracer))


def render_frame(
    seed: int, index: int, camera: Camera, textures: Textures
) -> tuple[Sample, Traced]:
    """The camera's own frame, after the sample to train on for it.

    That is the rectified photo of a pinhole, and the whole panorama around a wider lens.
    """
    s, tracer = build_scene(seed, index, textures)
    if isinstance(camera, Pinhole):
        plain: Pinhole | Equirect = camera.rectified()
        aim = photo_aim(s, tracer)
    else:
        height = max(32, round(math.pi * camera.pixels_per_radian))
        plain, aim = Equirect(2 * height, height), (s.between(0, math.tau), 0, 0)
    twin = copy.deepcopy(s.rng)  # so that both get the same textures and light
    frame, s.rng = tracer.trace(camera, *aim), twin
    if plain == camera:
        return Sample(frame.rgb, frame.range, plain), frame
    return tracer.render(plain, *aim), frame


def photo_aim(s: Stage, tracer: Tracer) -> tuple[float, float, float]:
    """A photo's heading, pitch and roll. A high camera tends to look down, at times steeply."""
    steep = s.eye[2] > 0.9 and s.chance(0.3)
    pitch = -s.between(0.3, 0.9) if steep else s.rng.normal(0.1 * (0.5 - s.eye[2]), 0.13)

    def edges(heading: float) -> int:
        nearness = 1 / (tracer.range(_GLANCE, heading, pitch) * _GLANCE.rays()[..., 2])
        bend = cv2.Laplacian(nearness.astype(np.float32), -1)[1:-1, 1:-1]  # zero on a plane
        return int(np.count_nonzero(np.abs(bend) > 0.02))

    # The busiest of several views, since a bare wall or floor teaches little.
    heading = max(s.rng.uniform(0, math.tau, 6 if steep else 3), key=edges)
    return heading, pitch, s.rng.normal(0, 0.05)


def render_dataset(
    out: Path, count: int, seed: int, width: int, view: View, folders: tuple[Path | None, ...]
) -> Iterator[Path]:
    """Write `count` samples on all cores, and yield each folder. Those already there are kept.

    folders: the arguments of `Textures`.
    """
    write = partial(_write, out, seed, width, view, folders)
    with ProcessPoolExecutor(None, get_context("spawn"), cv2.setNumThreads, (1,)) as pool:
        yield from pool.map(write, range(count))


_textures = cache(Textures)


def _write(
    out: Path, seed: int, width: int, view: View, folders: tuple[Path | None, ...], index: int
) -> Path:
    ending = "_frame" if isinstance(view, Camera) else "_photo" * (view == "photo")
    folder = out / f"{seed}_{index:06d}_{KINDS[index % len(KINDS)].__name__}{ending}"
    if folder.exists():
        return folder
    if isinstance(view, Camera):
        sample, frame = render_frame(seed, index, view, _textures(*folders))
        with atomic(folder) as scratch:
            write_sample(scratch, sample)
            write_image(scratch / "frame.png", frame.rgb)
            np.savez_compressed(scratch / "frame.npz", range=frame.range, normals=frame.normals)
    else:
        render = render_photo if view == "photo" else render_panorama
        write_sample(folder, render(seed, index, width, _textures(*folders)))
    return folder
