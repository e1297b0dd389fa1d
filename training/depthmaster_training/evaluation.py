"""Scoring a model on samples, through the same estimator as the node."""

from pathlib import Path

import numpy as np
import torch

from depthmaster_core.cameras.pinhole import Pinhole
from depthmaster_core.errors import DepthMasterError
from depthmaster_core.estimator import DepthEstimator
from depthmaster_training.alignment import roe_scale
from depthmaster_training.data.sample import read_sample

Scores = dict[str, dict[str, float]]


def score_sample(estimator: DepthEstimator, folder: Path, intrinsics: bool) -> Scores:
    """Photos are scored on depth and panoramas on range, wherever the truth is finite.

    The predicted sky mask is not applied, and a pixel left unknown counts as wholly wrong.
    """
    sample = read_sample(folder)
    camera, truth = sample.camera, sample.range
    valid = np.isfinite(truth)
    if not valid.any():
        raise DepthMasterError(f"sample {folder} has no known depth to score against")
    if isinstance(camera, Pinhole):
        truth = truth * camera.rays()[..., 2]
    result = estimator(
        sample.rgb, None if isinstance(camera, Pinhole) and not intrinsics else camera
    )
    predicted, truth = np.nan_to_num(result.unmasked_distance()[valid]), truth[valid]
    scale = float(roe_scale(*map(torch.from_numpy, (predicted, truth, 1 / truth))))
    return {
        "depth_metric": errors(predicted, truth),
        "depth_scale_invariant": errors(scale * predicted, truth),
    }


def errors(predicted: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    """AbsRel and δ₁, as fractions."""
    ratio = predicted / truth
    return {
        "rel": float(np.abs(ratio - 1).mean()),
        "delta1": float(((ratio < 1.25) & (ratio > 0.8)).mean()),
    }


def averaged(scores: list[Scores]) -> Scores:
    return {
        column: {name: float(np.mean([one[column][name] for one in scores])) for name in metrics}
        for column, metrics in scores[0].items()
    }
