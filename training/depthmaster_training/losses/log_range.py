"""Losses for a network that predicts depth along known rays.

They take a (B, V, H, W) error in log range, so that a metre at the horizon counts for less than one
nearby, and where that error is valid. Each loss is (B,).
"""

from functools import cache

import numpy as np
import torch
from torch import Tensor

from depthmaster_core.arrays import beside
from depthmaster_core.views import across_face, face_rays, nearest_face

SLOPE_LEVELS = 5
OVERLOOKED = 0.15  # of log range


def metric_loss(error: Tensor, valid: Tensor) -> Tensor:
    return (error.abs() * valid).flatten(1).sum(dim=1) / valid.flatten(1).sum(dim=1).clamp(min=1)


def scale_free(error: Tensor, valid: Tensor) -> tuple[Tensor, Tensor]:
    """The error that is left after the best single scale, and where it is valid."""
    some = torch.where(valid, error.detach(), torch.nan)[..., ::2, ::2].flatten(1)
    return error - some.nanmedian(dim=1).values.nan_to_num()[:, None, None, None], valid


def overlook_loss(error: Tensor, valid: Tensor) -> Tensor:
    """Only what is put far behind its place, so that a pixel in doubt sides with the near thing."""
    return metric_loss((error - OVERLOOKED).relu(), valid)


def slope_loss(error: Tensor, valid: Tensor) -> Tensor:
    """How the error changes between neighbours at several spacings, to keep floors flat."""
    total = error.new_zeros(())
    for _ in range(SLOPE_LEVELS):
        total = total + metric_loss(error.diff(dim=-2), valid[..., 1:, :] & valid[..., :-1, :])
        total = total + metric_loss(error.diff(dim=-1), valid[..., 1:] & valid[..., :-1])
        error, valid = error[..., ::2, ::2], valid[..., ::2, ::2]
    return total


def seam_loss(error: Tensor, valid: Tensor) -> Tensor:
    """How far two faces of a cube disagree, where both see the same thing."""
    here, there = beside(error, overlaps(error.shape[-1]))
    error, valid = error.flatten(1), valid.flatten(1)
    return metric_loss(error[:, here] - error[:, there], valid[:, here] & valid[:, there])


@cache
def overlaps(size: int) -> np.ndarray:
    """Flat indices of the pixels past their face's 90°, and of their match on the next face."""
    rays = face_rays(size).reshape(-1, 3)
    face = nearest_face(rays)
    column, row = np.rint((across_face(face, rays) + 1) * (size - 1) / 2).astype(int).T
    here = np.flatnonzero(face != np.arange(len(rays)) // size**2)
    return np.stack([here, ((face * size + row) * size + column)[here]])
