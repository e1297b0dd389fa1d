"""What a training run is told, from YAML and the command line."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

import yaml
from omegaconf import MISSING, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from depthmaster_core.errors import DepthMasterError


@dataclass
class Source:
    path: Path = MISSING  # samples at or below this folder
    weight: float = 1.0  # its share of the draws, relative to the others in its list


@dataclass
class Data:
    photos: list[Source] = field(default_factory=list)  # a panorama here gives perspective crops
    panoramas: list[Source] = field(default_factory=list)
    photos_per_step: int = 6
    panoramas_per_step: int = 1
    first_tokens: int = 196  # views start this small, which is cheap, and grow to the model's size


@dataclass
class LossWeights:
    shape: float = 1.0
    metric: float = 0.5
    slope: float = 0.5
    seam: float = 0.5
    mask: float = 0.3
    focal: float = 0.2


@dataclass
class TrainConfig:
    out: Path = MISSING
    base: str = "facebook/dinov2-small"
    frozen_blocks: int = 4
    rank: int = 32  # of the change to each linear layer in the other blocks
    steps: int = MISSING
    warmup: int = 50
    head_rate: float = 1e-3
    backbone_rate: float = 1.1e-4
    output_rate: float = 4e-4
    weight_decay: float = 0.01
    bf16: bool = True  # turn off on a processor that lacks it
    checkpoint_every: int = 200
    seed: int = 0
    data: Data = field(default_factory=Data)
    loss: LossWeights = field(default_factory=LossWeights)


def load_config(path: Path, overrides: list[str]) -> TrainConfig:
    """Overrides are `key=value`, with dots for nesting. An unknown key is an error."""
    try:
        merged = OmegaConf.merge(
            TrainConfig, OmegaConf.load(path), OmegaConf.from_dotlist(overrides)
        )
        return cast(TrainConfig, OmegaConf.to_object(merged))
    except (OmegaConfBaseException, OSError, ValueError, yaml.YAMLError) as error:
        raise DepthMasterError(f"cannot use {path}: {' '.join(str(error).split())}") from error
