"""The three scores that say most, without the slower alignments of the full protocol."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import torch

from depthmaster_core.errors import DepthMasterError
from depthmaster_core.estimator import DepthEstimator
from depthmaster_training.alignment.roe import align_scale
from depthmaster_training.data.datasets import Dataset
from depthmaster_training.scoring.metrics import depth_errors

_FITTED = 4096  # pixels that the scale is found from


class Summary(NamedTuple):
    error: float
    delta1: float
    up_to_scale: float

    def __str__(self) -> str:
        return "AbsRel {:.4f}, δ₁ {:.3f}, AbsRel up to scale {:.4f}".format(*self)


def summary(
    estimator: DepthEstimator, dataset: Dataset, indices: Iterable[int], intrinsics: bool = True
) -> Summary:
    rows = []
    for _, sample in dataset.readable(indices):
        if not (known := np.isfinite(sample.range)).any():
            continue
        found = estimator(sample.rgb, sample.camera if intrinsics else None).unmasked_distance()
        predicted, true = (torch.from_numpy(field[known]) for field in (found, sample.distance))
        some, target = (f[None, :: 1 + len(true) // _FITTED, None] for f in (predicted, true))
        scale = align_scale(some.nan_to_num(), target, 1 / target[..., 0]).scale
        metric, aligned = (depth_errors(factor * predicted, true) for factor in (1, scale))
        rows.append([metric["rel"], metric["delta1"], aligned["rel"]])
    if not rows:
        raise DepthMasterError(f"no sample under {dataset.root} could be scored")
    return Summary(*np.mean(rows, axis=0))
