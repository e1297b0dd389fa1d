"""Our own model file: safetensors, with the config and a format version (docs/models.md)."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import Tensor

from depthmaster_core.errors import DepthMasterError
from depthmaster_core.files import atomic
from depthmaster_core.model.config import ModelConfig
from depthmaster_core.model.dinov2 import dinov2_file, read_dinov2
from depthmaster_core.model.network import Network
from depthmaster_core.model.tensors import take

FORMAT_VERSION = 1


def write_model(
    path: Path, config: ModelConfig, tensors: Mapping[str, Tensor], base: str | None = None
) -> None:
    """Tensors that are left out come from the DINOv2 repository `base`.

    A pair `X.up` and `X.down` is a low-rank change to `X.weight`.
    """
    header = {"version": FORMAT_VERSION, "config": asdict(config), "base": base}
    stored = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    with atomic(path) as scratch:
        # Not save_file, whose files only their owner can read.
        scratch.write_bytes(save(stored, metadata={"depthmaster": json.dumps(header)}))


def read_model(path: Path) -> tuple[Network, Path | None]:
    """The network, and the file of its base if it has one."""
    try:
        with safe_open(path, "pt") as file:
            header = json.loads((file.metadata() or {})["depthmaster"])
        if header["version"] > FORMAT_VERSION:
            raise DepthMasterError(
                f"its format version {header['version']} needs a newer DepthMaster ROS"
            )
        settings = {k: tuple(v) if isinstance(v, list) else v for k, v in header["config"].items()}
        config = ModelConfig(**settings)  # type: ignore[arg-type]
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise DepthMasterError(
            f"it is damaged, or is not a DepthMaster model ({error!r})"
        ) from error
    base = dinov2_file(header["base"]) if header["base"] else None
    tensors = (read_dinov2(base) if base else {}) | load_file(path)

    with torch.device("meta"):
        network = Network(config)
    state = {
        name: take(tensors, name, wanted.shape) for name, wanted in network.state_dict().items()
    }
    for layer in {name.rpartition(".")[0] for name in tensors if name.endswith((".up", ".down"))}:
        weight = state[f"{layer}.weight"]
        rank = len(tensors.get(f"{layer}.down", ()))
        down = take(tensors, f"{layer}.down", (rank, weight.shape[1]))
        state[f"{layer}.weight"] = weight + take(tensors, f"{layer}.up", (len(weight), rank)) @ down
    network.load_state_dict(state, assign=True)
    return network, base
