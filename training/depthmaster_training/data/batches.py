"""What each optimiser step sees. A step's batches depend only on the seed and its number."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from depthmaster_core.cameras.equirect import Equirect
from depthmaster_core.errors import DepthMasterError
from depthmaster_core.views import Layout, face_focal, face_rays
from depthmaster_training.config import Source, TrainConfig
from depthmaster_training.data.augment import look, random_heading, random_photo
from depthmaster_training.data.sample import find_samples, read_sample

ASPECTS = (4 / 3, 4 / 3, 4 / 3, 4 / 3, 16 / 9, 16 / 9, 1, 3 / 4)


class Batch(NamedTuple):
    rgb: Tensor  # (B, V, H, W, 3) uint8
    range: Tensor  # (B, V, H, W) metres; sky is +Inf and unknown is NaN
    focal: Tensor  # (B,) in half diagonals


class Mixture:
    """Several folders of samples, drawn from by weight."""

    def __init__(self, sources: list[Source]) -> None:
        self._samples = [find_samples(source.path) for source in sources]
        self._weights = np.array([source.weight for source in sources])

    def __bool__(self) -> bool:
        return bool(self._samples)

    def batch(self, count: int, layout: Layout, rng: np.random.Generator) -> Batch:
        drawn = [self._draw(layout, rng) for _ in range(count)]
        return Batch(*(torch.from_numpy(np.stack(field)) for field in zip(*drawn, strict=True)))

    def _draw(
        self, layout: Layout, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray, np.float32]:
        folders = self._samples[
            rng.choice(len(self._samples), p=self._weights / self._weights.sum())
        ]
        folder = folders[rng.integers(len(folders))]
        sample = read_sample(folder)
        if not layout.is_cube:
            camera, turn = random_photo(sample.camera, layout, rng)
            rays, focal = camera.unproject(camera.pixels())[None], camera.fx
        elif isinstance(sample.camera, Equirect):
            rays, turn = face_rays(layout.width), random_heading(rng)
            focal = face_focal(layout.width)
        else:
            raise DepthMasterError(f"{folder} is a photo, but its source is under data.panoramas")
        return *look(sample, rays, turn, rng), np.float32(
            2 * focal / math.hypot(layout.width, layout.height)
        )


class Batches:
    def __init__(self, config: TrainConfig, tokens: int) -> None:
        self._config, self._tokens = config, tokens
        self._photos, self._panoramas = Mixture(config.data.photos), Mixture(config.data.panoramas)
        if not self._photos and not self._panoramas:
            raise DepthMasterError(
                "there is nothing to train on: set data.photos or data.panoramas"
            )

    def __getitem__(self, step: int) -> dict[str, Batch]:
        data, rng = self._config.data, np.random.default_rng((self._config.seed, step))
        growth = np.interp(step / self._config.steps + rng.uniform(-0.3, 0.3), (0.3, 0.9), (0, 1))
        tokens = round(data.first_tokens * (self._tokens / data.first_tokens) ** growth)
        batches = {}
        if self._photos:
            layout = Layout.single(tokens, rng.choice(ASPECTS))
            batches["photo"] = self._photos.batch(data.photos_per_step, layout, rng)
        if self._panoramas:
            batches["panorama"] = self._panoramas.batch(
                data.panoramas_per_step, Layout.cube(tokens), rng
            )
        return batches
