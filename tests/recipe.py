"""Checkpoints in the authors' format, whose weights follow the recipe of the reference vectors."""

import json
import math
import zlib
from pathlib import Path

import numpy as np
import torch

REFERENCE = Path(__file__).parent / "reference"


def recipe_tensor(name, shape):
    g = np.random.RandomState(zlib.crc32(name.encode())).standard_normal(shape)
    if name.endswith(".weight"):
        value = g / math.sqrt(math.prod(shape[1:])) if len(shape) > 1 else 1 + 0.1 * g
    elif name.endswith(".gamma"):
        value = 0.5 + 0.1 * g
    else:
        value = (0.1 if name.endswith(".bias") else 0.5) * g
    if ".output_conv2.2." in name or name.startswith("scale_head.4."):
        value = 0.1 * value
    return torch.from_numpy(value.astype(np.float32))


def recipe_checkpoint(preset):
    described = json.loads((REFERENCE / f"{preset}.json").read_text())
    tensors = {name: recipe_tensor(name, shape) for name, shape in described["shapes"].items()}
    return {"model_config": described["model_config"], "model": tensors}
