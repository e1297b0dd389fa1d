"""The dense prediction head (DPT), which turns four taps into one map per view."""

import math
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from depthmaster_core.model.config import ModelConfig
from depthmaster_core.views import PATCH, Layout

Waves = tuple[Tensor, Tensor]


class ResidualUnit(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(width, width, 3, padding=1)
        self.conv2 = nn.Conv2d(width, width, 3, padding=1)

    def forward(self, x: Tensor) -> Tensor:
        x = F.relu(x)  # The released weights were trained with the skip rectified too.
        return x + self.conv2(F.relu(self.conv1(x)))


class Fusion(nn.Module):
    """Adds one level to the running map, and enlarges it for the next."""

    def __init__(self, width: int, coarsest: bool) -> None:
        super().__init__()
        self.lateral = nn.Identity() if coarsest else ResidualUnit(width)
        self.refine = ResidualUnit(width)
        self.out = nn.Conv2d(width, width, 1)

    def forward(self, running: Tensor | None, level: Tensor, size: Sequence[int]) -> Tensor:
        x = level if running is None else running + self.lateral(level)
        # A 1×1 convolution commutes with the resize, and before it has a quarter of the pixels.
        return _resize(self.out(self.refine(x)), size)


class DenseHead(nn.Module):
    def __init__(self, config: ModelConfig, outputs: int) -> None:
        super().__init__()
        channels, width = config.tap_channels, config.head_width
        self.coarse, self.tap_channels = config.coarse_head, channels
        self.norm = nn.LayerNorm(2 * config.width, config.norm_eps)
        self.project = nn.ModuleList(nn.Conv2d(2 * config.width, c, 1) for c in channels)
        self.resize = nn.ModuleList(
            [
                nn.ConvTranspose2d(channels[0], channels[0], 4, stride=4),
                nn.ConvTranspose2d(channels[1], channels[1], 2, stride=2),
                nn.Identity(),
                nn.Conv2d(channels[3], channels[3], 3, stride=2, padding=1),
            ]
        )
        self.reduce = nn.ModuleList(nn.Conv2d(c, width, 3, padding=1, bias=False) for c in channels)
        self.fuse = nn.ModuleList(Fusion(width, coarsest=level == 3) for level in range(4))
        self.neck = nn.Conv2d(width, width // 2, 3, padding=1)
        self.hidden = nn.Conv2d(width // 2, config.head_hidden, 3, padding=1)
        self.out = nn.Conv2d(config.head_hidden, outputs, 1)

    def table(self, layout: Layout) -> list[Waves]:
        """For each level, and for the last convolutions."""
        enlarged = 8 if self.coarse else PATCH
        sizes = [(channels, 1) for channels in self.tap_channels]
        return [
            _waves(channels, factor * layout.rows, factor * layout.columns, layout, self.out.weight)
            for channels, factor in (*sizes, (self.neck.out_channels, enlarged))
        ]

    def forward(self, taps: list[Tensor], layout: Layout, table: Sequence[Waves]) -> Tensor:
        """Four (N, tokens, 2D) taps to (N, H, W, outputs) float32."""
        levels = []
        for tap, waves, project, resize, reduce in zip(
            taps, table[:-1], self.project, self.resize, self.reduce, strict=True
        ):
            patches = self.norm(tap[:, -layout.rows * layout.columns :])
            x = project(patches.unflatten(1, (layout.rows, layout.columns)).permute(0, 3, 1, 2))
            levels.append(reduce(resize(_with_uv(x, waves))))

        sizes = [[2 * n for n in levels[0].shape[2:]], *(level.shape[2:] for level in levels)]
        x = None
        for index in reversed(range(len(levels))):
            x = self.fuse[index](x, levels[index], sizes[index])

        full = layout.height, layout.width
        x = self.neck(x)
        x = F.relu(self.hidden(_with_uv(x if self.coarse else _resize(x, full), table[-1])))
        # Half precision here would terrace the depth.
        with torch.autocast(x.device.type, enabled=False):
            x = self.out(x.float())
            return (_resize(x, full) if self.coarse else x).permute(0, 2, 3, 1)


def _resize(x: Tensor, size: Sequence[int]) -> Tensor:
    return F.interpolate(x, tuple(size), mode="bilinear", align_corners=True)


def _waves(channels: int, rows: int, columns: int, layout: Layout, like: Tensor) -> Waves:
    """Sinusoids of each cell's place: u in the first half of the channels, v in the rest."""
    frequencies = 100.0 ** (-4 * torch.arange(channels // 4, device=like.device) / channels)
    diagonal = math.hypot(layout.width, layout.height)

    def along(cells: int, side: int, pad: tuple[int, int]) -> Tensor:
        places = ((2 * torch.arange(cells, device=like.device) + 1) / cells - 1) * (side / diagonal)
        angles = places[:, None] * frequencies
        return F.pad(0.1 * torch.cat([angles.sin(), angles.cos()], dim=1), pad).T

    # Two thin tables that broadcast, since the whole one is 137 MB for a 518² face.
    u = along(columns, layout.width, (0, channels // 2))
    v = along(rows, layout.height, (channels // 2, 0))
    return u[:, None, :], v[:, :, None]


def _with_uv(x: Tensor, waves: Waves) -> Tensor:
    return x + waves[0].to(x.dtype) + waves[1].to(x.dtype)
