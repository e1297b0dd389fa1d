"""The columns of the paper's Tables 1 and 2: an exact alignment, and then the errors.

Predictions are NaN where unknown. `valid` is (H, W), and says where the truth is scored.
"""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from depthmaster_training.alignment.roe import (
    XYZ,
    Alignment,
    align_affine,
    align_scale,
    align_shift,
)
from depthmaster_training.alignment.thinning import masked_resize
from depthmaster_training.data.sample import NO_SEGMENT
from depthmaster_training.scoring import metrics
from depthmaster_training.scoring.metrics import Errors

GRID, MIN_OBJECT_SAMPLES = 64, 10

Scores = dict[str, Errors]
Solver = Callable[[Tensor, Tensor, Tensor], Alignment]

_scale_and_shift, _scale_and_xyz = (
    partial(align_affine, axes=[True]),
    partial(align_affine, axes=XYZ),
)


def photo_scores(
    predicted: Tensor, truth: Tensor, valid: Tensor, segments: Tensor | None = None
) -> Scores:
    """predicted, truth: (H, W, 3) points. segments: (H, W) ids of the objects to score."""
    fit = _fitted_pixels(predicted, valid)
    depths, points = (
        _Pair(predicted[..., 2:], truth[..., 2:], valid, fit),
        _Pair(predicted, truth, valid, fit),
    )
    scores = {
        "points_metric": points.errors(metrics.point_errors, partial(align_shift, axes=XYZ)),
        "points_scale_invariant": points.errors(metrics.point_errors, align_scale),
        "points_affine_invariant": points.errors(metrics.point_errors, _scale_and_xyz),
        "local_points": {}
        if segments is None
        else _objects(predicted, truth, valid, fit, segments),
        "depth_metric": metrics.depth_errors(depths.predicted, depths.truth),
        "depth_scale_invariant": depths.errors(metrics.depth_errors, align_scale),
        "depth_affine_invariant": depths.errors(metrics.depth_errors, _scale_and_shift),
        "disparity_affine_invariant": metrics.depth_errors(
            _through_disparity(depths.predicted[:, 0], depths.truth[:, 0]), depths.truth[:, 0]
        ),
    }
    return {column: errors for column, errors in scores.items() if errors}


def panorama_scores(
    predicted: Tensor,
    truth: Tensor,
    valid: Tensor,
    limits: tuple[float, float] = (0.001, torch.inf),
) -> Scores:
    """predicted, truth: (H, W) range. An aligned prediction is clipped to `limits`."""
    predicted, truth = predicted[..., None], truth[..., None]
    ranges = _Pair(predicted, truth, valid, _fitted_pixels(predicted, valid))

    def errors(values: Tensor, true: Tensor, limits: tuple[float, float] = limits) -> Errors:
        return metrics.range_errors(values.nan_to_num().clamp(*limits), true)

    return {
        "depth_metric": errors(ranges.predicted, ranges.truth, (1e-6, torch.inf)),
        "depth_scale_invariant": ranges.errors(errors, align_scale),
        "depth_affine_invariant": ranges.errors(errors, _scale_and_shift),
    }


class _Pair:
    """The valid pixels of two (H, W, axes) maps, and those among them that alignment sees."""

    def __init__(self, predicted: Tensor, truth: Tensor, valid: Tensor, fit: Tensor) -> None:
        self.predicted, self.truth = predicted[valid], truth[valid]
        self._source, self._target = (
            field.flatten(0, 1)[None, fit] for field in (predicted, truth)
        )

    def errors(
        self, measure: Callable[[Tensor, Tensor], Errors], solver: Solver, evenly: bool = False
    ) -> Errors:
        weight = 1 / self._target.norm(dim=-1)
        if not weight.numel():
            return measure(self.predicted, self.truth)
        alignment = solver(
            self._source, self._target, torch.ones_like(weight) if evenly else weight
        )
        return measure(alignment(self.predicted)[0], self.truth)


def _fitted_pixels(predicted: Tensor, valid: Tensor) -> Tensor:
    pixels, found = masked_resize(valid & predicted.isfinite().all(dim=-1), GRID, GRID)
    return pixels[found]


def _objects(
    predicted: Tensor, truth: Tensor, valid: Tensor, fit: Tensor, segments: Tensor
) -> Errors:
    owners = segments.flatten()[fit]
    ids, counts = owners.unique(return_counts=True)
    return metrics.averaged(
        [
            _Pair(predicted, truth, valid & (segments == number), fit[owners == number]).errors(
                metrics.object_errors, _scale_and_xyz, evenly=True
            )
            for number in ids[(counts >= MIN_OBJECT_SAMPLES) & (ids != NO_SEGMENT)]
        ]
    )


def _through_disparity(predicted: Tensor, truth: Tensor) -> Tensor:
    """The depth after a least-squares line through all the inverse depths."""
    known = predicted.isfinite()
    x, y = 1 / predicted.double(), 1 / truth[known].double()
    x = x - x[known].mean()
    slope = (x[known] @ y / x[known].square().sum()).nan_to_num(0, 0, 0)
    return (1 / (slope * x + y.mean()).clamp(min=1 / truth.max())).float()
