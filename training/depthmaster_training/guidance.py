"""Labels for a panorama that has none: the network's own answer to it, seen at another heading.

A view that is held to that answer teaches the network to agree with itself on real pictures,
however they are turned, cropped or exposed.
"""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from depthmaster_core.model.network import Network
from depthmaster_core.views import across_face, nearest_face
from depthmaster_training.data.batch import Batch, Guides

_SURE = 2.0  # a sky logit nearer to zero than this gives no label


@torch.no_grad()
def guided_range(network: Network, batch: Batch) -> Tensor:
    """The batch's (B, V, H, W) range, with the network's answer where a sample has a guide."""
    if (guides := batch.guides) is None:
        return batch.range
    output = network(guides.rgb)
    torch.clear_autocast_cache()  # its casts of the weights carry no gradient
    metres = output.points.norm(dim=-1) * output.scale[:, None, None, None]
    with torch.autocast(metres.device.type, enabled=False):
        metres, logit = _looked_up(torch.stack([metres, output.mask_logit], 1), guides, batch)
    logit = torch.where(guides.sky[:, None, None, None], logit, math.inf)
    labels = torch.where(logit > _SURE, metres, torch.where(logit < -_SURE, math.inf, math.nan))
    return batch.range.index_copy(0, guides.samples, labels)


def _looked_up(faces: Tensor, guides: Guides, batch: Batch) -> tuple[Tensor, ...]:
    """(G, C, 6, s, s) maps of the guides to C maps of (G, V, H, W), along the batch's rays."""
    rays = batch.rays()[guides.samples] @ guides.turn.mT[:, None, None]
    face, side = nearest_face(rays), faces.shape[-1]
    x, y = across_face(face, rays).unbind(-1)
    down = (face * side + (y + 1) * (side - 1) / 2) / (6 * side - 1)
    grid = torch.stack([x, 2 * down - 1], dim=-1).flatten(1, 2)
    found = F.grid_sample(faces.flatten(2, 3), grid, align_corners=True)
    return found.unflatten(2, rays.shape[1:3]).unbind(1)
