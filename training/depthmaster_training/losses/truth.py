"""What a sample's prediction is held to."""

from typing import NamedTuple

import torch
from torch import Tensor


class Truth(NamedTuple):
    points: Tensor  # (V, H, W, 3) metres; zero where not valid
    distance: Tensor  # (V, H, W): a photo's depth or a panorama's range; sky +Inf, unknown NaN
    focal: float | Tensor  # in half diagonals
    is_panorama: bool

    @property
    def valid(self) -> Tensor:
        return self.distance.isfinite()

    def sample(self, index: int) -> "Truth":
        """One of a batch, whose fields have one more axis in front."""
        focal = float(torch.as_tensor(self.focal)[index])
        return Truth(self.points[index], self.distance[index], focal, self.is_panorama)

    def nearness(self, floor: float | Tensor) -> Tensor:
        """(V, H, W): 1 / max(distance, floor), and zero where not valid."""
        return torch.where(self.valid, 1 / self.distance.clamp(min=floor), 0)
