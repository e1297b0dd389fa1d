"""The Correspondence Consistency Loss (paper, section 3.3)."""

from functools import cache
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from depthmaster_core.views import across_face, face_rays

# Each edge of the cube, once: around the middle, then up, then down.
PAIRS = [(i, (i + 1) % 4) for i in range(4)] + [(i, pole) for pole in (4, 5) for i in range(4)]


class Matches(NamedTuple):
    """N patches that another face sees too. Patches are numbered through all six faces."""

    here: Tensor  # (N,)
    there: Tensor  # (N, 4): the patches around that place on the other face
    blend: Tensor  # (N, 4) bilinear weights
    share: Tensor  # (N,), which sums to one over each pair of faces


def correspondence_loss(taps: list[Tensor], side: int, cosine: bool) -> Tensor:
    """taps: (6, tokens, C) each, ending with side² patches.

    Eq. 8 sums squared distances over layers and pairs. `cosine` averages 1 − cos instead.
    """
    here, there, blend, share = (field.to(taps[0].device) for field in matches(side))
    total = share.new_zeros(())
    for tap in taps:
        patches = tap[:, -side * side :].flatten(0, 1)
        a, b = patches[here].float(), (blend[..., None] * patches[there]).sum(dim=1)
        gaps = 1 - F.cosine_similarity(a, b, eps=1e-6) if cosine else (a - b).square().sum(dim=-1)
        total = total + gaps @ share
    return total / (len(taps) * len(PAIRS)) if cosine else total


@cache
def matches(side: int) -> Matches:
    rays, parts = face_rays(side).reshape(6, -1, 3), []
    for first, second in PAIRS:
        across = across_face(np.array(second), rays[first])
        seen = np.flatnonzero((np.abs(across) <= 1).all(axis=-1))
        place = (across[seen] + 1) * (side - 1) / 2
        corner = np.minimum(place.astype(int), side - 2)
        (u, v), start = (place - corner).T, second * side**2 + corner @ (1, side)
        parts.append(
            (
                first * side**2 + seen,
                start[:, None] + (0, 1, side, side + 1),
                np.stack([(1 - u) * (1 - v), u * (1 - v), (1 - u) * v, u * v], axis=-1),
                np.ones(len(seen)) / len(seen),
            )
        )
    here, there, blend, share = (
        torch.from_numpy(np.concatenate(field)) for field in zip(*parts, strict=True)
    )
    return Matches(here, there, blend.float(), share.float())
