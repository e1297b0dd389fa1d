"""How the views are told where they look (paper, Eq. 1 and 2)."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from depthmaster_core.views import PATCH, Layout, face_focal, face_rays

_S = math.sqrt(0.5)
# Camera to world, as (x, y, z, w), in the order of FACE_AXES.
_QUATERNIONS = [
    (0, 0, 0, 1),
    (0, _S, 0, _S),
    (0, 1, 0, 0),
    (0, -_S, 0, _S),
    (_S, 0, 0, _S),
    (-_S, 0, 0, _S),
]


def _embedding(inputs: int, width: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, width), nn.SiLU(), nn.Linear(width, width))


class CameraTokens(nn.Module):
    """The paper's pose and ray tokens, which go after the class token."""

    def __init__(self, width: int, blank: bool) -> None:
        super().__init__()
        self.width, self.blank = width, blank
        self.pose = _embedding(7, width)
        self.ray = _embedding(4, width)

    def table(self, layout: Layout, like: Tensor) -> Tensor:
        """(V, 2, D). A photo's tokens are present, but zero."""
        if self.blank or not layout.is_cube:
            return like.new_zeros(layout.views, 2, self.width)
        poses = like.new_tensor([(0, 0, 0, *q) for q in _QUATERNIONS])
        centre = (layout.width - 1) / 2
        focal = face_focal(layout.width)
        # The released weights were trained with the intrinsics divided by the size twice.
        intrinsics = (
            like.new_tensor([(focal, focal, centre, centre)] * layout.views) / layout.width**2
        )
        return torch.stack([self.pose(poses), self.ray(intrinsics)], dim=1)

    def forward(self, x: Tensor, table: Tensor) -> Tensor:
        return torch.cat([x[:, :1], table.to(x.dtype), x[:, 1:]], dim=1)


class PatchDirections(nn.Module):
    """Adds its own direction to each patch of a cube. Starts out as the identity."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width
        self.embed = _embedding(5, width)
        self.gamma = nn.Parameter(torch.zeros(width))

    def table(self, layout: Layout, like: Tensor) -> Tensor:
        """(V, 1 + patches, D), or zeros that broadcast to it for a photo."""
        if not layout.is_cube:
            return like.new_zeros(1, 1, self.width)
        rays = like.new_tensor(face_rays(layout.width)[:, PATCH // 2 :: PATCH, PATCH // 2 :: PATCH])
        # Log range to a floor or ceiling is linear in the first, and to a wall in the second.
        down = rays[..., 1:2]
        slopes = (torch.cat([down**2, 1 - down**2], dim=-1) + 1e-3).log() / 2
        features = torch.cat([2 * rays, slopes + 1], dim=-1).flatten(1, 2)
        return F.pad(self.gamma * self.embed(features), (0, 0, 1, 0))

    def forward(self, x: Tensor, table: Tensor) -> Tensor:
        return x + table
