"""A pretrained backbone trained through low-rank changes, which keep the stored model small."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from depthmaster_core.model.config import ModelConfig
from depthmaster_core.model.dinov2 import dinov2_file, read_dinov2
from depthmaster_core.model.network import Network
from depthmaster_core.model.tensors import take


class LowRankLinear(nn.Module):
    """A frozen linear layer plus `up @ down`, which starts at zero."""

    def __init__(self, layer: nn.Linear, rank: int) -> None:
        super().__init__()
        self.weight, self.bias = layer.weight, layer.bias
        self.down = nn.Parameter(torch.randn(rank, layer.in_features) / layer.in_features**0.5)
        self.up = nn.Parameter(torch.zeros(layer.out_features, rank))

    def forward(self, x: Tensor) -> Tensor:
        return F.linear(x, self.weight, self.bias) + F.linear(F.linear(x, self.down), self.up)


def adapted_network(config: ModelConfig, base: str, frozen_blocks: int, rank: int) -> Network:
    """DINOv2 from `base`, frozen, under new heads."""
    network, pretrained = Network(config), read_dinov2(dinov2_file(base))
    for name, parameter in network.backbone.named_parameters(prefix="backbone"):
        if not name.startswith("backbone.conditioning."):
            parameter.requires_grad_(False).copy_(take(pretrained, name, parameter.shape))
    for block in list(network.backbone.blocks)[frozen_blocks:]:
        for name, layer in list(block.named_children()):
            if isinstance(layer, nn.Linear):
                setattr(block, name, LowRankLinear(layer, rank))
    return network


def trained_tensors(network: Network) -> dict[str, Tensor]:
    """All that differs from the base, in half precision."""
    return {name: p.half() for name, p in network.named_parameters() if p.requires_grad}
