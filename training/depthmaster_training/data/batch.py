"""Examples, and the stacked form in which they travel to the device."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch.nn.functional as F
from torch import Tensor
from torch.utils.data import default_collate

from depthmaster_core.arrays import beside
from depthmaster_core.cameras.equirect import Equirect
from depthmaster_core.views import FACE_AXES, face_rays, image_plane
from depthmaster_training.losses.truth import Truth


class Example(NamedTuple):
    rgb: np.ndarray  # (V, H, W, 3) uint8
    range: np.ndarray  # (V, H, W) metres; sky is +Inf and unknown is NaN
    focal: np.float32  # in half diagonals
    terms: list[str]  # the losses that its label supports
    seed: int  # for those that draw at random
    skipped: list[str]  # why the samples drawn before it could not be read


class Batch(NamedTuple):
    """B examples of one kind. Points are made on the device, since they are most of the bytes."""

    rgb: Tensor
    range: Tensor
    focal: Tensor
    is_panorama: bool
    terms: list[list[str]]
    seeds: list[int]
    skipped: list[str]

    @classmethod
    def of(cls, examples: Sequence[Example], is_panorama: bool) -> "Batch":
        rgb, distance, focal = default_collate([example[:3] for example in examples])
        return cls(
            rgb,
            distance,
            focal,
            is_panorama,
            [example.terms for example in examples],
            [example.seed for example in examples],
            [reason for example in examples for reason in example.skipped],
        )

    def rays(self) -> Tensor:
        """(B, V, H, W, 3) unit vectors."""
        fixed = beside(self.range, fixed_rays(*self.range.shape[1:], self.is_panorama))
        if self.is_panorama:
            return fixed.expand(len(self.range), *fixed.shape)
        forward = F.pad(self.focal[:, None], (2, 0))[:, None, None, None]
        return F.normalize(fixed + forward, dim=-1)

    def truth(self) -> Truth:
        """With the batch's axis in front of each field."""
        rays = self.rays()
        distance = self.range if self.is_panorama else self.range * rays[..., 2]
        points = rays * self.range.nan_to_num(0, 0)[..., None]
        return Truth(points, distance, self.focal, self.is_panorama)


def stacked(examples: dict[str, list[Example]]) -> dict[str, Batch]:
    return {kind: Batch.of(some, kind == "panorama") for kind, some in examples.items()}


@lru_cache(maxsize=64)
def fixed_rays(views: int, height: int, width: int, is_panorama: bool) -> np.ndarray:
    """(V, H, W, 3). A photo's reach the image plane, and lack their z."""
    if not is_panorama:
        return image_plane(height, width)[None] @ FACE_AXES[0, :2]
    return face_rays(width) if views > 1 else Equirect(width, height).rays()[None]
