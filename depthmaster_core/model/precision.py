"""A copy of the network with its precision spelt out, layer by layer.

TensorRT takes precision only from the graph, and PyTorch is spared a cast of every weight in every
frame. The residual stream, the norms and all that follows the last hidden layer stay in fp32.
"""

import copy

import torch
from torch import Tensor, nn

from depthmaster_core.model.network import Network

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
_KEPT = (
    "backbone.conditioning.",
    "scale_head.",
    "focal_head.",
    "point_head.out",
    "normal_head.out",
)


def converted(
    network: Network, device: str, linear: torch.dtype, convolution: torch.dtype
) -> Network:
    """In fp32 on the CPU, the copy shares the weights."""
    tensors = {}
    for name, layer in network.named_modules():
        dtype = {nn.Linear: linear, nn.Conv2d: convolution, nn.ConvTranspose2d: convolution}.get(
            type(layer), torch.float32
        )
        for weight in layer.parameters(recurse=False):
            moved = weight.to(device, torch.float32 if name.startswith(_KEPT) else dtype)
            if moved.ndim == 4 and moved.is_cuda:  # as the maps are, or cuDNN transposes each time
                moved = moved.contiguous(memory_format=torch.channels_last)
            tensors[id(weight)] = nn.Parameter(moved, requires_grad=False)
    twin = copy.deepcopy(network, tensors)
    for layer in twin.modules():
        if hasattr(layer, "weight"):
            layer.register_forward_pre_hook(_match_weights)
    return twin


def _match_weights(layer: nn.Module, inputs: tuple[Tensor]) -> tuple[Tensor]:
    return (inputs[0].to(layer.get_parameter("weight").dtype),)
