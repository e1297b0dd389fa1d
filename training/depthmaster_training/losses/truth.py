"""What a sample's prediction is held to."""

from typing import NamedTuple

import torch
from torch import Tensor


class Truth(NamedTuple):
    points: Tensor  # (V, H, W, 3) metres; zero where not valid
    distance: Tensor  # (V, H, W): a photo's depth or a panorama's range; sky +Inf, unknown NaN
    focal: float  # in half diagonals
    is_panorama: bool

    @property
    def valid(self) -> Tensor:
        return self.distance.isfinite()

    def nearness(self, floor: float | Tensor) -> Tensor:
        """(V, H, W): 1 / max(distance, floor), and zero where not valid."""
        return torch.where(self.valid, 1 / self.distance.clamp(min=floor), 0)
