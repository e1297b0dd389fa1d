"""Two-dimensional rotary position embedding."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from depthmaster_core.model.config import HEAD_SIZE

LEADING_TOKENS = 3  # class, pose and ray


class Rotary(NamedTuple):
    """Turns each channel of a head with its partner half a group away."""

    cos: Tensor  # (tokens, 64)
    sin: Tensor  # (tokens, 64), negated in the first half of each group
    groups: int

    def __call__(self, x: Tensor) -> Tensor:
        """x: (..., tokens, 64)."""
        halves = x.chunk(2 * self.groups, dim=-1)
        partners = torch.cat([halves[i ^ 1] for i in range(len(halves))], dim=-1)
        return x * self.cos + partners * self.sin


def rotary(patches: Tensor, normalized: bool, views: int = 1) -> Rotary:
    """The table for `views` sequences in a row, whose patches lie at (N, 2) rows and columns."""
    positions = torch.cat([patches.new_zeros(LEADING_TOKENS, 2), patches]).repeat(views, 1)
    if normalized:
        positions = math.tau * (2 * (positions + 0.5) / (positions.amax(0) + 1) - 1)
    count = HEAD_SIZE // 4
    frequencies = 100 ** (-torch.arange(count, device=patches.device) / count)
    groups = 1 if normalized else 2
    angles = (positions[..., None] * frequencies).reshape(len(positions), groups, -1)
    cos, sin = angles.cos(), angles.sin()
    return Rotary(
        torch.cat([cos, cos], -1).flatten(1), torch.cat([-sin, sin], -1).flatten(1), groups
    )
