"""Aligning a prediction to the truth before it is scored."""

import torch
from torch import Tensor


def roe_scale(source: Tensor, target: Tensor, weight: Tensor) -> Tensor:
    """The s that minimises Σ weight·|s·source − target| over the last axis.

    That is the lower median of target / source, weighted by weight·|source|.
    """
    ratios, order = torch.where(source == 0, 0, target / source).sort(dim=-1)
    mass = (weight * source.abs()).gather(-1, order).double().cumsum(dim=-1)
    return ratios.gather(-1, torch.searchsorted(mass, mass[..., -1:] / 2)).squeeze(-1)
