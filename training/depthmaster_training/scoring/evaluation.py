"""Scoring a model on a data set, through the same estimator as the node."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import torch

from depthmaster_core.cameras.pinhole import Pinhole
from depthmaster_core.errors import DepthMasterError
from depthmaster_core.estimator import DepthEstimator
from depthmaster_core.model.config import PRESETS
from depthmaster_training.data.datasets import Dataset
from depthmaster_training.data.formats.panorama_splits import LIMITS, SPLITS
from depthmaster_training.data.sample import Sample
from depthmaster_training.scoring.benchmarks import (
    PANORAMA_SETS,
    PHOTO_SETS,
    Benchmark,
    benchmark_view,
)
from depthmaster_training.scoring.protocols import Scores, panorama_scores, photo_scores
from depthmaster_training.scoring.report import Report

LARGE_PHOTO_TOKENS = 3600


class Evaluation:
    """The predicted sky mask is not applied, and a photo's calibration is given only if asked.

    Unless `tokens` is set, a model the size of `large` sees photos at the protocol's 3600.
    """

    def __init__(self, estimator: DepthEstimator, intrinsics: bool, tokens: int | None) -> None:
        self._estimator, self._intrinsics = estimator, intrinsics
        config = estimator.model.network.config
        self._panorama_tokens = tokens or config.tokens
        is_large = config.width == PRESETS["large"].width
        self._photo_tokens = tokens or (LARGE_PHOTO_TOKENS if is_large else config.tokens)

    def report(self, dataset: Dataset, indices: Iterable[int], worst: int = 0) -> Report:
        """Of those samples, keeping pictures of the `worst` ones."""
        report, benchmark = Report(worst), _benchmark(dataset)
        for name, sample in dataset.readable(indices):
            if dataset.format == "moge":
                own_size = Benchmark((sample.camera.width, sample.camera.height), objects=True)
                sample = benchmark_view(sample, benchmark or own_size)
            if not np.isfinite(sample.range).any():
                dataset.skip(f"sample {name}: it has no known depth to score against")
                continue
            scores, predicted = self._score(sample, dataset.format in SPLITS)
            if benchmark and not benchmark.metric:
                del scores["depth_metric"], scores["points_metric"]
            report.add(name, scores, sample, predicted)
        if not report.samples:
            raise DepthMasterError(f"no sample under {dataset.root} could be scored")
        return report

    def _score(self, sample: Sample, limited: bool) -> tuple[Scores, np.ndarray]:
        """The scores, and the predicted depth or range."""
        camera, estimator = sample.camera, self._estimator
        truth = torch.from_numpy(sample.range)
        if not isinstance(camera, Pinhole):
            estimator.tokens = self._panorama_tokens
            predicted = estimator(sample.rgb, camera).unmasked_distance()
            limits = LIMITS if limited else (LIMITS[0], np.inf)
            return panorama_scores(
                torch.from_numpy(predicted), truth, truth.isfinite(), limits
            ), predicted

        estimator.tokens = self._photo_tokens
        result = estimator(sample.rgb, camera if self._intrinsics else None)
        predicted, rays = result.unmasked_distance(), result.camera.rays()
        scores = photo_scores(
            torch.from_numpy(rays * (predicted / rays[..., 2])[..., None]),
            torch.tensor(camera.rays()) * truth[..., None],
            truth.isfinite(),
            None if sample.segments is None else torch.from_numpy(sample.segments),
        )
        return scores, predicted


def paper_datasets(root: Path) -> tuple[dict[str, Dataset], list[str]]:
    """The paper's test sets that are under `root`, by folder, and the folders that are not."""
    formats = dict.fromkeys(PHOTO_SETS, "moge") | PANORAMA_SETS
    found = {
        name: Dataset(root / name, kind) for name, kind in formats.items() if (root / name).is_dir()
    }
    if not found:
        raise DepthMasterError(f"{root} holds none of the folders {', '.join(formats)}")
    return found, [name for name in formats if name not in found]


def _benchmark(dataset: Dataset) -> Benchmark | None:
    by_name = {name.lower(): benchmark for name, benchmark in PHOTO_SETS.items()}
    return by_name.get(dataset.root.absolute().name.lower()) if dataset.format == "moge" else None
