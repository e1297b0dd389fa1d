"""What the network is trained on.

A sample depends only on the seed, its step and its place in that step. So a run sees the same
samples however it is resumed, and however many devices and passes share the work.
"""

import math
from functools import lru_cache

import numpy as np

from depthmaster_core.cameras.equirect import Equirect
from depthmaster_core.cameras.pinhole import Pinhole
from depthmaster_core.errors import DepthMasterError
from depthmaster_core.model.config import ModelConfig
from depthmaster_core.products.edges import flying_pixels
from depthmaster_core.views import PATCH, Layout, face_focal
from depthmaster_training.config import Source, TrainConfig
from depthmaster_training.data import colours, viewpoints
from depthmaster_training.data.batch import Example, fixed_rays
from depthmaster_training.data.datasets import Dataset, UnreadableSample
from depthmaster_training.data.sample import Sample

_PATIENCE = 100  # unreadable samples in a row


class Mixture:
    """Photos or panoramas from several data sets, drawn by weight."""

    def __init__(self, config: TrainConfig, panoramas: bool, model: ModelConfig) -> None:
        self._config, self._panoramas, self._model = config, panoramas, model
        self._sources = config.data.panoramas if panoramas else config.data.photos
        self._datasets = [Dataset(source.path, source.format) for source in self._sources]
        self._weights = np.array([source.weight for source in self._sources])

    def aspect(self) -> float:
        camera = _readable(self._datasets[0], np.random.default_rng(0))[0].camera
        return camera.width / camera.height

    def draw(self, step: int, layout: Layout, rng: np.random.Generator) -> Example:
        chosen = rng.choice(len(self._sources), p=self._weights / self._weights.sum())
        source, (sample, skipped) = self._sources[chosen], _readable(self._datasets[chosen], rng)
        if self._panoramas:
            focal = face_focal(layout.width) if layout.is_cube else layout.width / math.tau
            views, distance = self._all_around(source, sample, layout, step, rng)
        else:
            focal, turn = self._crop(source, sample, layout, rng)
            turn = turn * np.array([rng.choice((-1, 1)), 1, 1], np.float32)  # mirrored, or not
            rays = Pinhole.centred(float(focal), layout.width, layout.height).rays()[None]
            views, distance = viewpoints.look(sample, _turned(rays, turn))

        if source.edge_tolerance:
            distance[flying_pixels(distance, source.edge_tolerance)] = np.nan
        valid = np.isfinite(distance)
        if (some := distance.ravel()[::7][valid.ravel()[::7]]).size:
            np.minimum(distance, 1000 * np.quantile(some, 0.01), out=distance, where=valid)
        image = views.reshape(-1, layout.width, 3)
        if self._config.data.augment == "robot":
            image = colours.cheap_camera(image, rng)
        else:
            image = colours.jitter(image, distance.reshape(-1, layout.width), source.optics, rng)
        return Example(
            image.reshape(views.shape),
            distance,
            np.float32(2 * focal / math.hypot(layout.width, layout.height)),
            self._terms(source, step),
            int(rng.integers(2**62)),
            skipped,
        )

    def _all_around(
        self, source: Source, sample: Sample, layout: Layout, step: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        if not isinstance(sample.camera, Equirect):
            raise DepthMasterError(f"{source.path} holds photos, but is under data.panoramas")
        fisheye = layout.is_cube and rng.random() < self._config.data.fisheyes
        lookout = _rig(sample.camera, layout, fisheye, self._config.seed, step)
        return lookout(viewpoints.spun(sample, rng))

    def _crop(
        self, source: Source, sample: Sample, layout: Layout, rng: np.random.Generator
    ) -> viewpoints.View:
        if isinstance(sample.camera, Equirect):
            return viewpoints.panorama_crop(layout, rng)
        if self._config.data.augment == "robot":
            return viewpoints.gentle_crop(sample.camera, layout, rng)
        return viewpoints.any_crop(sample.camera, layout, source.fov, rng)

    def _terms(self, source: Source, step: int) -> list[str]:
        loss = self._config.loss
        skipped = getattr(loss.skip, source.label) + loss.skip.panorama * self._panoramas
        skipped += loss.skip.depth_model if self._model.output == "depth" else loss.skip.point_model
        skipped += [] if source.metric else ["scale", "metric"]
        skipped += [] if step < loss.unaligned_steps else ["unaligned"]
        return [
            name for name, weight in vars(loss.weights).items() if weight and name not in skipped
        ]


class Batches:
    """Indexed by a step and one of its `parts`, which share the step's samples out."""

    def __init__(self, config: TrainConfig, model: ModelConfig) -> None:
        self._config, self._model, data = config, model, config.data
        self._kinds = ["photo"] * data.photos_per_step * bool(data.photos)
        self._kinds += ["panorama"] * data.panoramas_per_step * bool(data.panoramas)
        if not self._kinds:
            raise DepthMasterError(
                "there is nothing to train on: set data.photos or data.panoramas"
            )
        self._mixtures = {
            kind: Mixture(config, kind == "panorama", model) for kind in set(self._kinds)
        }
        photos = self._mixtures.get("photo")
        self._aspects = data.aspects or [photos.aspect() if photos else 1.0]
        self.per_step = len(self._kinds)
        weights = {"photo": 1.0, "panorama": config.loss.panorama_weight}
        total = sum(weights[kind] for kind in self._kinds)
        self.shares = {kind: weight / total for kind, weight in weights.items()}  # of a step's loss

    def __getitem__(self, index: tuple[int, int, int]) -> dict[str, list[Example]]:
        (step, part, parts), seed = index, self._config.seed
        layouts = self._layouts(step)
        batches: dict[str, list[Example]] = {}
        for place in range(part, self.per_step, parts):
            kind, rng = self._kinds[place], np.random.default_rng((seed, step, 1 + place))
            batches.setdefault(kind, []).append(self._mixtures[kind].draw(step, layouts[kind], rng))
        return batches

    def _layouts(self, step: int) -> dict[str, Layout]:
        data, rng = self._config.data, np.random.default_rng((self._config.seed, step))
        aspect, tokens = float(rng.choice(self._aspects)), self._model.tokens
        photo = rng.uniform(*data.tokens) if data.tokens else tokens
        if data.width:
            photo = round(data.width / PATCH) ** 2 / aspect
        growth = np.interp(step / self._config.steps + rng.uniform(-0.3, 0.3), (0.3, 0.9), (0, 1))
        factor = ((data.first_tokens or tokens) / tokens) ** (1 - growth)
        panorama = Layout.cube if self._model.panorama == "cube" else Layout.whole
        return {
            "photo": Layout.single(round(factor * photo), aspect),
            "panorama": panorama(round(factor * tokens)),
        }


@lru_cache(maxsize=4)
def _rig(
    camera: Equirect, layout: Layout, fisheye: bool, seed: int, step: int
) -> viewpoints.Lookout:
    """A step's panoramas share one tilt and one lens, since these cost more than all the rest."""
    rng = np.random.default_rng((seed, step, 0, 1 + fisheye))
    rays = fixed_rays(*layout.shape[:3], True)
    shown, known = viewpoints.through_a_fisheye(rays, rng) if fisheye else (rays, True)
    return viewpoints.Lookout(camera, _turned(shown, viewpoints.random_tilt(rng)), known)


def _turned(rays: np.ndarray, turn: np.ndarray) -> np.ndarray:
    return (rays.reshape(-1, 3) @ turn.T).reshape(rays.shape)  # one product, not one for each row


def _readable(dataset: Dataset, rng: np.random.Generator) -> tuple[Sample, list[str]]:
    skipped: list[str] = []
    for _ in range(_PATIENCE):
        try:
            return dataset.read(int(rng.integers(len(dataset)))), skipped
        except UnreadableSample as error:
            skipped.append(str(error))
    raise DepthMasterError(f"{_PATIENCE} samples in a row were unreadable; last, {skipped[-1]}")
