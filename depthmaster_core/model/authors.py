"""The authors' checkpoint: its config and its tensor names, read into our network."""

import logging
import pickle
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from depthmaster_core.errors import DepthMasterError
from depthmaster_core.model.config import HEAD_SIZE, ModelConfig
from depthmaster_core.model.network import Network
from depthmaster_core.model.tensors import renamed, take

log = logging.getLogger(__name__)

_SIZES = {"large": (1024, 24, 16), "base": (768, 12, 12), "small": (384, 12, 6)}

# Settings that select a network other than the one implemented here, and the value that we need.
_REQUIRED = {
    "enable_separate_mask_head": False,
    "pts_activation_mode": "inv_log",
    "panorama_scale_pooling": "mean",
    "enable_cond": True,
    "enable_pts": True,
    "enable_scale": True,
    "num_register_tokens": 0,
    "patch_size": 14,
    "img_size": 518,
    "condition_strategy": ["token", "pow3r", "token"],
}
_READ = {
    *(
        "model_size",
        "embed_dim",
        "depth",
        "num_heads",
        "mlp_ratio",
        "alt_start",
        "intermediate_idxs",
    ),
    *("normalized_rope", "rope_normalize_coords", "enable_conf", "enable_norm", "scale_head"),
}
_IGNORED = {
    *("rope_base", "rope_shift_coords", "rope_jitter_coords", "rope_rescale_coords"),
    *("fixed_patch_embed", "num_tokens_range", "sampling_strategy"),
}
_UNUSED_TENSORS = re.compile(
    r"visual_geometry_transformer\.(cam_token|depth_embed\.|norm\.)|.*\.periods$"
)

# From our names to theirs.
_RULES = [
    (r"conditioning\.(pose|ray)", r"\1_embed"),
    (r"patch_embed", "patch_embed.proj"),
    (r"(blocks\.\d+)\.(qkv|proj|q_norm|k_norm)", r"\1.attn.\2"),
    (r"\.(fc\d)", r".mlp.\1"),
    (r"gamma(\d)", r"ls\1.gamma"),
    (r"^backbone", "visual_geometry_transformer"),
    (r"head\.project", "head.projects"),
    (r"head\.resize", "head.resize_layers"),
    *((rf"reduce\.{level}", f"scratch.layer{level + 1}_rn") for level in range(4)),
    (r"\.lateral\.", ".resConfUnit1."),
    (r"\.refine\.", ".resConfUnit2."),
    (r"(fuse\.\d)\.out", r"\1.out_conv"),
    *((rf"fuse\.{level}", f"scratch.refinenet{level + 1}") for level in range(4)),
    (r"head\.neck", "head.scratch.output_conv1"),
    (r"head\.hidden", "head.scratch.output_conv2.0"),
    (r"head\.out", "head.scratch.output_conv2.2"),
    (r"^point_head", "pts_head"),
    (r"^normal_head", "norm_head"),
]


def read_authors(path: Path) -> Network:
    try:
        file = torch.load(path, map_location="cpu", weights_only=True, mmap=True)
    except (RuntimeError, OSError, pickle.UnpicklingError) as error:
        raise DepthMasterError(
            "it is damaged, or is not a PyTorch file of plain tensors"
        ) from error
    if not isinstance(file, dict) or not {"model_config", "model"} <= file.keys():
        raise DepthMasterError("it lacks the keys model_config and model of the authors' format")
    with torch.device("meta"):
        network = Network(_config(file["model_config"]))

    theirs, ours, used = file["model"], {}, set()
    confidence = file["model_config"].get("enable_conf", True)
    for name, wanted in network.state_dict().items():
        used.add(source := renamed(name, _RULES))
        if confidence and "_head.out." in name:
            stored = take(theirs, source, (len(wanted) + 1, *wanted.shape[1:]))
            ours[name] = torch.cat([stored[:3], stored[4:]])
        else:
            ours[name] = take(theirs, source, wanted.shape)
    if surplus := sorted(name for name in theirs.keys() - used if not _UNUSED_TENSORS.match(name)):
        log.warning("%s: skipping unknown tensors %s", path, ", ".join(surplus))
    network.load_state_dict(ours, assign=True)
    return network


def _config(given: Mapping[str, Any]) -> ModelConfig:
    if unknown := sorted(given.keys() - _READ - _IGNORED - _REQUIRED.keys()):
        log.warning("skipping unknown model_config keys %s", ", ".join(unknown))
    settings = dict(given)
    if size := settings.get("model_size", "large"):
        if size not in _SIZES:
            raise DepthMasterError(f"model_size is {size!r}, not one of {', '.join(_SIZES)}")
        settings |= zip(("embed_dim", "depth", "num_heads"), _SIZES[size], strict=True)
        settings["num_register_tokens"] = 0

    width, normalized = settings.get("embed_dim", 1024), settings.get("normalized_rope", True)
    required = _REQUIRED | {"num_heads": width // HEAD_SIZE}
    if normalized:
        required["rope_normalize_coords"] = "separate"
    for key, needed in required.items():
        value = settings.get(key, needed)
        if (list(value) if isinstance(value, tuple) else value) != needed:
            raise DepthMasterError(f"{key} is {value!r}, and only {needed!r} is supported")

    return ModelConfig(
        width=width,
        depth=settings.get("depth", 24),
        mlp_ratio=settings.get("mlp_ratio", 4.0),
        alt_start=settings.get("alt_start", 8),
        taps=tuple(settings.get("intermediate_idxs") or (11, 15, 19, 23)),
        rope="normalized" if normalized else "plain",
        normal_head=settings.get("enable_norm", True),
        scale_hidden=tuple((settings.get("scale_head") or {}).get("dims", [2 * width] * 4)[1:-1]),
    )
