"""Losses on the direction of surfaces, which need no alignment."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from depthmaster_training.losses.truth import Truth

_KNEE, _GRAZING = math.radians(3), math.radians(88)


def edge_loss(points: Tensor, truth: Truth) -> Tensor:
    """The angle between the predicted and the true step from each pixel to the next."""
    total, valid = points.new_zeros(()), truth.valid
    for axis, both in ((1, valid[:, 1:] & valid[:, :-1]), (2, valid[..., 1:] & valid[..., :-1])):
        angle = _angle(points.diff(dim=axis), truth.points.diff(dim=axis))
        angle = angle.clamp(math.radians(0.1), math.pi / 2)
        smooth = F.smooth_l1_loss(angle, torch.zeros_like(angle), reduction="none", beta=_KNEE)
        total = total + (both * smooth).mean()
    return total / (2 * max(valid.shape[1:]))


def normal_loss(normals: Tensor, truth: Truth, squared: bool) -> Tensor:
    """The angle between the normal head's answer and the true normal (paper, Eq. 5)."""
    true = true_normals(truth)
    angle = _angle(normals, true) * true.any(dim=-1)
    return (angle.square() if squared else angle).mean()


def true_normals(truth: Truth) -> Tensor:
    """(V, H, W, 3) unit vectors that face the camera, and zero beside sky or the unknown.

    Each pixel has four triangles with its neighbours. One seen edge-on spans a gap, not a surface.
    """
    points = torch.where(truth.valid[..., None], truth.points, torch.nan)
    wide = F.pad(points, (0, 0, 1, 1, 1, 1), mode="replicate")
    up_left_down_right = [
        neighbour - points
        for neighbour in (
            wide[:, :-2, 1:-1],
            wide[:, 1:-1, :-2],
            wide[:, 2:, 1:-1],
            wide[:, 1:-1, 2:],
        )
    ]
    total, towards = torch.zeros_like(points), -F.normalize(points, dim=-1)
    for index, step in enumerate(up_left_down_right):
        normal = F.normalize(up_left_down_right[index - 1].cross(step, dim=-1), dim=-1, eps=1e-20)
        facing = (normal * towards).sum(dim=-1, keepdim=True) > math.cos(_GRAZING)
        total += facing * normal
    return F.normalize(total, dim=-1).nan_to_num()


def _angle(a: Tensor, b: Tensor) -> Tensor:
    return torch.atan2(a.cross(b, dim=-1).norm(dim=-1) + 1e-12, (a * b).sum(dim=-1))
