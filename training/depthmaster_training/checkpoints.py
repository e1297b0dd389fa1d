"""Saving a run so that it can be killed at any moment, and resuming only the same run.

The file is plain PyTorch state, so that it does not depend on Lightning's version or on how many
devices wrote it.
"""

import json
import pickle
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import torch

from depthmaster_core.errors import DepthMasterError
from depthmaster_core.files import atomic
from depthmaster_training.config import TrainConfig

CHECKPOINT, MODEL = "checkpoint.pt", "model.safetensors"
FORMAT_VERSION = 1


def write_checkpoint(config: TrainConfig, state: dict[str, Any]) -> None:
    with atomic(config.out / CHECKPOINT) as scratch:
        torch.save(state | {"version": FORMAT_VERSION, "recipe": _recipe(config)}, scratch)


def read_checkpoint(config: TrainConfig) -> dict[str, Any] | None:
    """The state to resume from, or None for a new run, which must not overwrite a model."""
    path, cure = config.out / CHECKPOINT, "choose a new folder with out=DIR"
    if not path.exists():
        if (config.out / MODEL).exists():
            raise DepthMasterError(f"{config.out} holds a model, but no run to resume; {cure}")
        return None
    try:
        state = torch.load(path, "cpu", weights_only=True)
        if state["version"] > FORMAT_VERSION:
            raise DepthMasterError(f"{path} needs a newer DepthMaster ROS")
    except (RuntimeError, OSError, EOFError, KeyError, pickle.UnpicklingError) as error:
        raise DepthMasterError(f"{path} is damaged, or is not a DepthMaster run; {cure}") from error
    then, now = state["recipe"], _recipe(config)
    if changed := [key for key in then if key in now and then[key] != now[key]]:
        raise DepthMasterError(
            f"{config.out} holds a run with another {', '.join(changed)}; {cure}, "
            f"and to go on from these weights add start.model={config.out / MODEL}"
        )
    return state


def _recipe(config: TrainConfig) -> dict[str, str]:
    """Every setting that decides the weights, by its dotted key. A run may be made longer."""

    def flat(prefix: str, value: object) -> Iterator[tuple[str, str]]:
        if isinstance(value, dict) and prefix != "start.changes":
            for key, inner in value.items():
                yield from flat(f"{prefix}.{key}".lstrip("."), inner)
        else:
            yield prefix, json.dumps(value, sort_keys=True, default=str)

    settings = asdict(config)
    for source in settings["data"]["photos"] + settings["data"]["panoramas"]:
        del source["path"]  # the data may move
    del settings["data"]["validation"]
    return dict(flat("", {k: v for k, v in settings.items() if k not in ("out", "run", "steps")}))
