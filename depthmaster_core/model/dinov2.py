"""Pretrained DINOv2 weights, under the backbone's names."""

from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor

from depthmaster_core.model.hub import hub_file
from depthmaster_core.model.tensors import renamed

_RULES = [
    (r"^embeddings\.patch_embeddings\.projection", "patch_embed"),
    (r"^embeddings\.position_embeddings", "pos_embed"),
    (r"^embeddings\.", ""),
    (r"^encoder\.layer", "blocks"),
    (r"attention\.output\.dense", "proj"),
    (r"attention\.attention\.|mlp\.", ""),
    (r"layer_scale(\d)\.lambda1", r"gamma\1"),
    (r"^", "backbone."),
]


def dinov2_file(repository: str) -> Path:
    advice = "it is needed once, so connect, or copy the Hugging Face cache from another machine"
    return hub_file(repository, "model.safetensors", advice)


def read_dinov2(path: Path) -> dict[str, Tensor]:
    tensors = {renamed(name, _RULES): tensor for name, tensor in load_file(path).items()}
    for query in [name for name in tensors if ".query." in name]:
        parts = [tensors.pop(query.replace("query", part)) for part in ("query", "key", "value")]
        tensors[query.replace("query", "qkv")] = torch.cat(parts)
    return tensors
