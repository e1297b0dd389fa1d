"""Reading a recipe, and refusing one that cannot mean what it says."""

import math
from collections.abc import Collection, Sequence
from dataclasses import fields
from pathlib import Path
from typing import cast

import yaml
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from depthmaster_core.errors import DepthMasterError
from depthmaster_core.model.config import PRESETS
from depthmaster_training.config import TrainConfig, Weights

_LABELS = "synthetic", "dense", "sparse"


def load_recipe(path: Path, overrides: list[str]) -> TrainConfig:
    """Overrides are `key=value`, with dots for nesting. An unknown key is an error."""
    try:
        merged = cast(DictConfig, OmegaConf.merge(TrainConfig, *_layers(path, ())))
        for override in overrides:
            if "=" not in override:
                raise ValueError(f"{override} is not of the form key=value")
        merged.merge_with_dotlist(overrides)
        config = cast(TrainConfig, OmegaConf.to_object(merged))
        _check(config)
    except (OmegaConfBaseException, OSError, TypeError, ValueError, yaml.YAMLError) as error:
        raise DepthMasterError(f"cannot use {path}: {' '.join(str(error).split())}") from error
    return config


def _layers(path: Path, children: tuple[Path, ...]) -> list[DictConfig]:
    """The recipe, after those that it `extends`."""
    if path.resolve() in children:
        raise ValueError(f"{path} extends itself")
    recipe = OmegaConf.load(path)
    if not isinstance(recipe, DictConfig):
        raise ValueError(f"{path} must hold keys and values")
    parent = recipe.pop("extends", None)
    earlier = _layers(path.parent / str(parent), (*children, path.resolve())) if parent else []
    return [*earlier, recipe]


def _check(config: TrainConfig) -> None:
    data, run, sources = config.data, config.run, config.data.photos + config.data.panoramas
    terms = [term.name for term in fields(Weights)]
    named: list[tuple[str, list[str], Collection[str]]] = [
        ("start.design", [config.start.design], PRESETS),
        ("data.augment", [data.augment], ("paper", "robot")),
        ("label", [source.label for source in sources], _LABELS),
        ("loss.skip", [name for names in vars(config.loss.skip).values() for name in names], terms),
        ("run.accelerator", [run.accelerator], ("auto", "cpu", "cuda")),
        ("run.precision", [run.precision], ("auto", "bf16-mixed", "16-mixed", "32-true")),
    ]
    for key, values, choices in named:
        for value in values:
            if value not in choices:
                raise ValueError(f"{key} is {value}, but must be one of {', '.join(choices)}")
    positive: dict[str, Sequence[float]] = {
        "steps": [config.steps],
        "weight": [source.weight for source in sources],
        "fov": [fraction for source in sources for fraction in source.fov],
        "data.aspects": [1] if data.aspects is None else data.aspects or [0],
        "loss.panorama_weight": [config.loss.panorama_weight],
        "run.accumulate": [run.accumulate],
        "run.checkpoint_every": [run.checkpoint_every],
    }
    for key, numbers in positive.items():
        if not all(0 < number < math.inf for number in numbers):
            raise ValueError(f"{key} must be positive")
    if config.loss.weights.keep and not config.start.model:
        raise ValueError("loss.weights.keep needs a start.model, whose answers it keeps")
    weights = vars(config.loss.weights).values()
    if not any(weights) or min(weights) < 0:
        raise ValueError("loss.weights must give some term a weight, and none a negative one")
