"""Checked loading of named tensors into a network."""

import re
from collections.abc import Mapping, Sequence

from torch import Tensor

from depthmaster_core.errors import DepthMasterError


def renamed(name: str, rules: Sequence[tuple[str, str]]) -> str:
    """The name after every (pattern, replacement) rule, in order."""
    for pattern, replacement in rules:
        name = re.sub(pattern, replacement, name)
    return name


def take(tensors: Mapping[str, Tensor], name: str, shape: Sequence[int]) -> Tensor:
    """The tensor as float32, or an error that names it."""
    if name not in tensors:
        raise DepthMasterError(f"tensor {name} is missing")
    if tuple(tensors[name].shape) != tuple(shape):
        raise DepthMasterError(
            f"tensor {name} has shape {tuple(tensors[name].shape)}, not {tuple(shape)}"
        )
    return tensors[name].float()
