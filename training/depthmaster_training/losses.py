"""Losses for a network that predicts depth along known rays.

Errors are taken in log range, so that a metre at the horizon counts for less than one nearby.
"""

from functools import cache

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from depthmaster_core.model.network import Output
from depthmaster_core.views import across_face, face_rays, nearest_face
from depthmaster_training.data.batches import Batch

STRIDE = 2  # a coarse head predicts no finer than this
SLOPE_LEVELS = 5


def depth_losses(output: Output, batch: Batch) -> dict[str, Tensor]:
    """The unweighted terms, named as in `LossWeights`, each a mean over the batch."""
    assert output.focal is not None
    points, logit, truth = (
        x[:, :, ::STRIDE, ::STRIDE] for x in (output.points, output.mask_logit, batch.range)
    )
    losses = {}
    if points.shape[1] == 1:
        # As at run time with a calibration, the true focal length replaces the predicted one.
        ratio = batch.focal / output.focal
        points = points * F.pad(ratio[:, None], (2, 0), value=1.0)[:, None, None, None]
        losses["focal"] = ratio.log().abs().mean()

    valid = truth.isfinite()
    predicted = points.square().sum(dim=-1).log() / 2 + output.scale.log()[:, None, None, None]
    error = predicted - torch.where(valid, truth, 1).log()
    if points.shape[1] > 1:
        losses["seam"] = seam_loss(error, valid)
    cross_entropy = F.binary_cross_entropy_with_logits(logit, valid.float(), reduction="none")
    return losses | {
        "metric": _mean(error.abs(), valid),
        "shape": shape_loss(error, valid),
        "slope": slope_loss(error, valid),
        "mask": _mean(cross_entropy, ~truth.isnan()),
    }


def shape_loss(error: Tensor, valid: Tensor) -> Tensor:
    """The (B, V, H, W) log error that is left after each sample's best single scale."""
    sparse = torch.where(valid, error.detach(), torch.nan)[:, :, ::2, ::2]
    best = sparse.flatten(1).nanmedian(dim=1).values.nan_to_num()
    return _mean((error - best[:, None, None, None]).abs(), valid)


def slope_loss(error: Tensor, valid: Tensor) -> Tensor:
    """How the log error changes between neighbours at several spacings, to keep floors flat."""
    total = error.new_zeros(())
    for _ in range(SLOPE_LEVELS):
        total = total + _mean(error.diff(dim=2).abs(), valid[:, :, 1:] & valid[:, :, :-1])
        total = total + _mean(error.diff(dim=3).abs(), valid[..., 1:] & valid[..., :-1])
        error, valid = error[:, :, ::2, ::2], valid[:, :, ::2, ::2]
    return total


def seam_loss(error: Tensor, valid: Tensor) -> Tensor:
    """How far two faces of a cube disagree in log range, where both see the same thing."""
    here, there = _overlaps(error.shape[-1])
    error, valid = error.flatten(1), valid.flatten(1)
    return _mean((error[:, here] - error[:, there]).abs(), valid[:, here] & valid[:, there])


@cache
def _overlaps(size: int) -> tuple[Tensor, Tensor]:
    """Flat indices of the pixels past their face's 90°, and of their match on the next face."""
    rays = face_rays(size).reshape(-1, 3)
    face = nearest_face(rays)
    column, row = np.rint((across_face(face, rays) + 1) * (size - 1) / 2).astype(int).T
    here = np.flatnonzero(face != np.arange(len(rays)) // size**2)
    return torch.from_numpy(here), torch.from_numpy(((face * size + row) * size + column)[here])


def _mean(values: Tensor, where: Tensor) -> Tensor:
    """Per sample over the chosen pixels, then over samples."""
    return (
        (values * where).flatten(1).sum(dim=1) / where.flatten(1).sum(dim=1).clamp(min=1)
    ).mean()
