"""DINOv2, whose later blocks attend in turn within each view and over all views."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from depthmaster_core.model.conditioning import CameraTokens, PatchDirections
from depthmaster_core.model.config import HEAD_SIZE, ModelConfig
from depthmaster_core.model.head import Waves
from depthmaster_core.model.rotary import Rotary, rotary
from depthmaster_core.views import PATCH, Layout

NATIVE_GRID = 37
IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class Tables(NamedTuple):
    """All that depends on the layout and not on the image, so that an engine computes it once."""

    positions: Tensor
    condition: Tensor
    levels: Tensor  # (2, 3): the mean and deviation of each colour
    within_view: Rotary | None = None
    across_views: Rotary | None = None
    waves: Sequence[Waves] = ()  # for the heads
    rays: Tensor | None = None  # for a network that predicts depth


def attend(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    """Attention over (sequences, heads, tokens, 64)."""
    q, k = q.to(v.dtype), k.to(v.dtype)
    # The fused CPU kernel gains nothing from bf16, where plain products are twice as fast. They are
    # also what every runtime fuses; TensorRT 10.7 miscompiles the export of the other form.
    plain = v.is_cpu and v.dtype == torch.bfloat16 and v.shape[2] <= 2048
    if plain or torch.onnx.is_in_onnx_export():
        return ((q * HEAD_SIZE**-0.5) @ k.mT).softmax(dim=-1) @ v
    return F.scaled_dot_product_attention(q, k, v)


class Block(nn.Module):
    def __init__(self, config: ModelConfig, qk_norm: bool) -> None:
        super().__init__()
        width, hidden = config.width, int(config.width * config.mlp_ratio)
        self.norm1 = nn.LayerNorm(width, config.norm_eps)
        self.qkv = nn.Linear(width, 3 * width)
        self.q_norm = nn.LayerNorm(HEAD_SIZE, config.norm_eps) if qk_norm else nn.Identity()
        self.k_norm = nn.LayerNorm(HEAD_SIZE, config.norm_eps) if qk_norm else nn.Identity()
        self.proj = nn.Linear(width, width)
        self.gamma1 = nn.Parameter(torch.ones(width))
        self.norm2 = nn.LayerNorm(width, config.norm_eps)
        self.fc1 = nn.Linear(width, hidden)
        self.fc2 = nn.Linear(hidden, width)
        self.gamma2 = nn.Parameter(torch.ones(width))

    def forward(self, x: Tensor, turn: Rotary | None) -> Tensor:
        """x: (sequences, tokens, D)."""
        parts = self.qkv(self.norm1(x)).chunk(3, dim=-1)
        q, k, v = (part.unflatten(-1, (-1, HEAD_SIZE)).transpose(1, 2) for part in parts)
        if turn is not None:
            q, k = turn(self.q_norm(q)), turn(self.k_norm(k))
        attended = attend(q, k, v).transpose(1, 2).flatten(2)
        x = x + self.gamma1 * self.proj(attended)
        return x + self.gamma2 * self.fc2(F.gelu(self.fc1(self.norm2(x))))


class Backbone(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.config = config
        self.patch_embed = nn.Conv2d(3, config.width, PATCH, stride=PATCH)
        self.cls_token = nn.Parameter(torch.zeros(1, 1, config.width))
        self.pos_embed = nn.Parameter(torch.zeros(1, 1 + NATIVE_GRID**2, config.width))
        self.conditioning: CameraTokens | PatchDirections = (
            PatchDirections(config.width)
            if config.conditioning == "directions"
            else CameraTokens(config.width, blank=config.conditioning == "none")
        )
        self.blocks = nn.ModuleList(
            Block(config, qk_norm=config.rope != "none" and index >= config.alt_start)
            for index in range(config.depth)
        )

    def tables(self, layout: Layout) -> Tables:
        positions, condition = (
            self._positions(layout),
            self.conditioning.table(layout, self.pos_embed),
        )
        levels = 255 * self.pos_embed.new_tensor([IMAGENET_MEAN, IMAGENET_STD])
        if self.config.rope == "none":
            return Tables(positions, condition, levels)
        axes = (
            torch.arange(1.0, n + 1, device=positions.device) for n in (layout.rows, layout.columns)
        )
        patches, normalized = torch.cartesian_prod(*axes), self.config.rope == "normalized"
        # The released weights were trained with every patch at (1, 1) in the global blocks.
        across = rotary(torch.ones_like(patches), normalized, layout.views)
        return Tables(positions, condition, levels, rotary(patches, normalized), across)

    def forward(self, rgb: Tensor, tables: Tables) -> list[Tensor]:
        """(B, V, H, W, 3) RGB in 0..255 to one (B·V, tokens, 2D) tensor per tap.

        The class token comes first and the patches last.
        """
        batch = rgb.shape[0]
        image = (rgb.flatten(0, 1).float() - tables.levels[0]) / tables.levels[1]
        x = self.patch_embed(image.permute(0, 3, 1, 2)).flatten(2).transpose(1, 2)
        x = torch.cat([self.cls_token.expand(len(x), -1, -1), x.float()], dim=1) + tables.positions

        taps = {}
        for index, block in enumerate(self.blocks):
            if index == self.config.alt_start:
                x = self.conditioning(x, tables.condition.repeat(batch, 1, 1))
            before = x
            if index < self.config.alt_start:
                x = block(x, None)
            elif index % 2 == 0:
                x = block(x, tables.within_view)
            else:
                x = block(x.reshape(batch, -1, x.shape[-1]), tables.across_views).reshape(x.shape)
            if index in self.config.taps:
                taps[index] = torch.cat([before, x], dim=-1)
        return [taps[index] for index in self.config.taps]

    def _positions(self, layout: Layout) -> Tensor:
        sides = layout.rows, layout.columns
        if sides == (NATIVE_GRID, NATIVE_GRID):
            return self.pos_embed
        if self.config.transposed_positions:
            sides = sides[::-1]  # The released weights were trained with this grid transposed.
        grid = self.pos_embed[:, 1:].unflatten(1, (NATIVE_GRID, NATIVE_GRID)).permute(0, 3, 1, 2)
        factors = [(n + 0.1) / NATIVE_GRID for n in sides]
        grid = F.interpolate(grid, scale_factor=factors, mode="bicubic", antialias=True)
        return torch.cat([self.pos_embed[:, :1], grid.flatten(2).transpose(1, 2)], dim=1)
