"""The network that a run starts with, and what of it is stored."""

from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import torch
import torch.nn.functional as F
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from depthmaster_core.errors import DepthMasterError
from depthmaster_core.model.backbone import Block
from depthmaster_core.model.config import PRESETS, ModelConfig
from depthmaster_core.model.dinov2 import dinov2_file, read_dinov2
from depthmaster_core.model.head import DenseHead
from depthmaster_core.model.loading import load_model
from depthmaster_core.model.network import Network
from depthmaster_core.model.storage import write_model
from depthmaster_core.model.tensors import take
from depthmaster_training.config import Start

_NOT_IN_DINOV2 = (".conditioning.", ".q_norm.", ".k_norm.")


class LowRankLinear(nn.Module):
    """A frozen linear layer plus `up @ down`, which starts at zero."""

    def __init__(self, layer: nn.Linear, rank: int) -> None:
        super().__init__()
        self.weight, self.bias = layer.weight, layer.bias
        self.down = nn.Parameter(torch.randn(rank, layer.in_features) / layer.in_features**0.5)
        self.up = nn.Parameter(torch.zeros(layer.out_features, rank))

    def forward(self, x: Tensor) -> Tensor:
        return F.linear(x, self.weight, self.bias) + F.linear(F.linear(x, self.down), self.up)


def starting_network(start: Start) -> Network:
    if start.model:
        earlier = load_model(start.model).network
        network, given = Network(_changed(earlier.config, start.changes)), earlier.state_dict()
    else:
        network = Network(_changed(PRESETS[start.design], start.changes))
        given = read_dinov2(dinov2_file(start.backbone)) if start.backbone else {}

    frozen = tuple(f"backbone.blocks.{index}." for index in range(start.frozen_blocks))
    for name, parameter in network.named_parameters():
        if start.model or (start.backbone and is_dinov2(name)):
            parameter.detach().copy_(take(given, name, parameter.shape))
        below_blocks = frozen and not name.startswith("backbone.blocks.")
        if is_dinov2(name) and (start.rank or below_blocks or name.startswith(frozen)):
            parameter.requires_grad_(False)
    for block in list(network.backbone.blocks)[start.frozen_blocks :] if start.rank else []:
        for name, layer in list(block.named_children()):
            if isinstance(layer, nn.Linear):
                setattr(block, name, LowRankLinear(layer, start.rank))
    if start.tensors:
        _take_up(network, start.tensors)
    return network


def _take_up(network: Network, path: Path) -> None:
    """Copy in the file's tensors. A change of lower rank fills the first part of ours."""
    try:
        tensors = load_file(path)
    except (OSError, SafetensorError) as error:
        raise DepthMasterError(f"cannot read start.tensors, {path}: {error}") from error
    trained = {name: p.detach() for name, p in network.named_parameters() if p.requires_grad}
    for name, tensor in tensors.items():
        if name not in trained:
            raise DepthMasterError(f"{path} holds {name}, which this run does not train")
        own = trained[name]
        if name.endswith((".up", ".down")):
            own = own[: tensor.shape[0], : tensor.shape[1]]
        own.copy_(take(tensors, name, own.shape))


def is_dinov2(name: str) -> bool:
    """Whether a parameter is one that DINOv2 has too, or a low-rank change to one."""
    return name.startswith("backbone.") and not any(part in name for part in _NOT_IN_DINOV2)


def recompute_activations(network: Network) -> None:
    """Keep only each block's and head's input for the backward pass."""
    for module in network.modules():
        if isinstance(module, Block | DenseHead):
            module.forward = partial(checkpoint, module.forward, use_reentrant=False)  # type: ignore[method-assign]


def store(path: Path, network: Network, start: Start) -> None:
    """Low-rank changes to DINOv2 are stored alone, in half precision; anything else, whole."""
    if start.rank and start.backbone and not start.model:
        changes = {name: p.half() for name, p in network.named_parameters() if p.requires_grad}
        write_model(path, network.config, changes, start.backbone)
    else:
        write_model(path, network.config, network.state_dict())


def _changed(config: ModelConfig, changes: dict[str, Any]) -> ModelConfig:
    types = {field.name: field.type for field in fields(config)}
    for key, value in changes.items():
        if key not in types:
            raise DepthMasterError(f"start.changes has {key}, but a model has {', '.join(types)}")
        if get_origin(types[key]) is Literal and value not in get_args(types[key]):
            choices = ", ".join(get_args(types[key]))
            raise DepthMasterError(f"start.changes.{key} is {value}, but must be one of {choices}")
    settings: dict[str, Any] = {
        k: tuple(v) if isinstance(v, list) else v for k, v in changes.items()
    }
    config = replace(config, **settings)
    if config.panorama == "whole" and config.output != "points":
        raise DepthMasterError("a model that sees a panorama whole needs the output points")
    return config
