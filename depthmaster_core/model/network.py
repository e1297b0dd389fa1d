"""The whole network (paper, section 3.2), as trained and as run."""

import math
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from depthmaster_core.model.backbone import Backbone, Tables
from depthmaster_core.model.config import ModelConfig
from depthmaster_core.model.head import DenseHead
from depthmaster_core.views import FACE_AXES, PATCH, Layout, face_focal, image_plane


class Output(NamedTuple):
    points: Tensor  # (B, V, H, W, 3), up to `scale`; a cube's are in the panorama's frame
    mask_logit: Tensor  # (B, V, H, W), positive where the scene is finite
    scale: Tensor  # (B,) metres per unit of `points`
    focal: Tensor | None  # (B,) in half diagonals, from a network that predicts depth
    normals: Tensor | None  # (B, V, H, W, 3)
    taps: list[Tensor]  # four of (B·V, tokens, 2D)


class Network(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.config = config
        free = config.output == "points"
        self.backbone = Backbone(config)
        self.point_head = DenseHead(config, outputs=4 if free else 2)
        self.normal_head = DenseHead(config, outputs=3) if config.normal_head else None
        self.scale_head = _mlp(2 * config.width, *config.scale_hidden, 1)
        self.focal_head = None if free else _mlp(2 * config.width, *config.scale_hidden, 1)

    def predicts_normals(self, layout: Layout) -> bool:
        return self.config.normal_head and (self.config.cube_normals or not layout.is_cube)

    def tables(self, layout: Layout) -> Tables:
        tables = self.backbone.tables(layout)._replace(waves=self.point_head.table(layout))
        if self.focal_head is None:
            return tables
        return tables._replace(rays=tables.levels.new_tensor(_rays(layout)))

    def forward(self, rgb: Tensor, normals: bool = False, tables: Tables | None = None) -> Output:
        """rgb: (B, V, H, W, 3) in 0..255, with V = 1 or 6 and sides that are multiples of 14."""
        batch, views, height, width, _ = rgb.shape
        layout = Layout(views, height // PATCH, width // PATCH)
        tables = tables or self.tables(layout)
        taps = self.backbone(rgb, tables)
        raw = self.point_head(taps, layout, tables.waves).unflatten(0, (batch, views))
        unit = None
        if normals and self.normal_head is not None:
            unit = F.normalize(self.normal_head(taps, layout, tables.waves), dim=-1).unflatten(
                0, (batch, views)
            )

        with torch.autocast(rgb.device.type, enabled=False):
            summary = taps[-1][:, 0].float().unflatten(0, (batch, views)).mean(dim=1)
            if self.focal_head is None:
                points, focal = raw[..., :3].sign() * (raw[..., :3].abs().exp() - 1), None
            else:
                summary = F.layer_norm(summary, summary.shape[1:])
                focal = self.focal_head(summary)[:, 0].exp()
                assert tables.rays is not None
                rays = tables.rays
                if not layout.is_cube:
                    rays = rays + F.pad(focal[:, None], (2, 0))[:, None, None, None]
                points = raw[..., :1].exp() * rays
            return Output(
                points, raw[..., -1], self.scale_head(summary)[:, 0].exp(), focal, unit, taps
            )


class Inference(nn.Module):
    """The network for one layout, from uint8 views to the fields of a `Prediction`.

    Every back end runs or exports this module.
    """

    def __init__(self, network: Network, layout: Layout, normals: bool) -> None:
        super().__init__()
        self.network, self.layout = network, layout
        self.normals = normals and network.predicts_normals(layout)
        self.output_names = ["points", "finite", "normals"][: 3 if self.normals else 2]
        with torch.no_grad():
            tables = network.tables(layout)
        self.tables = tables._replace(positions=tables.positions.detach())
        self.eval()

    def forward(self, views: Tensor) -> tuple[Tensor, ...]:
        out: Output = self.network(views.float()[None], self.normals, self.tables)
        fields = out.points[0] * out.scale, out.mask_logit[0].sigmoid()
        return fields if out.normals is None else (*fields, out.normals[0])


def _mlp(*widths: int) -> nn.Sequential:
    layers = [layer for a, b in pairwise(widths) for layer in (nn.Linear(a, b), nn.ReLU())]
    return nn.Sequential(*layers[:-1])


@lru_cache(maxsize=8)
def _rays(layout: Layout) -> np.ndarray:
    """(V, H, W, 3) rays to the image plane, in half diagonals. A photo's lack their z.

    Predicting along these leaves the network to judge how large a pixel's footprint is, which it
    can see, whatever the lens. A cube's focal length and rotations are known, not predicted.
    """
    plane = image_plane(layout.height, layout.width)
    if layout.is_cube:
        known = 2 * face_focal(layout.width) / math.hypot(layout.height, layout.width)
        return plane @ FACE_AXES[:, None, :2] + known * FACE_AXES[:, None, None, 2]
    return plane[None] @ FACE_AXES[0, :2]
