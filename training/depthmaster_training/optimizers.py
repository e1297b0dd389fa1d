"""AdamW, alone or beside Muon, and the schedule of their rates.

With only a few thousand small steps to spend, Muon gets further than AdamW alone.
"""

import math
from collections.abc import Callable
from typing import Any

from torch import Tensor, optim

from depthmaster_core.model.network import Network
from depthmaster_training.config import Optimizer
from depthmaster_training.starting import is_dinov2

_OUTPUT_LAYERS = ("scale_head.", "focal_head.", "point_head.out.", "normal_head.out.")

Group = dict[str, Any]


class MuonWithAdamW(optim.Optimizer):
    """Both as one optimiser, so that clipping, accumulation and loss scaling treat them alike."""

    def __init__(self, matrices: list[Group], others: list[Group], config: Optimizer) -> None:
        super().__init__(matrices + others, {})
        # PyTorch's Muon takes only matrices, so it is given each kernel as a flat view.
        self._flat = {p: p.detach().view(len(p), -1) for group in matrices for p in group["params"]}
        self._parts = (
            optim.Muon(
                [{"params": [self._flat[p] for p in group["params"]]} for group in matrices],
                weight_decay=config.weight_decay,
                adjust_lr_fn="match_rms_adamw",
            ),
            _adamw([{"params": group["params"]} for group in others], config),
        )

    def step(self, closure: Callable[[], float] | None = None) -> Any:
        loss = closure() if closure else None
        for parameter, flat in self._flat.items():
            flat.grad = None if parameter.grad is None else parameter.grad.reshape(flat.shape)
        inner = [group for part in self._parts for group in part.param_groups]
        for group, outer in zip(inner, self.param_groups, strict=True):
            group["lr"] = outer["lr"]
        for part in self._parts:
            part.step()
        return loss

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"parts": [part.state_dict() for part in self._parts]}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        super().load_state_dict(state_dict)
        for part, state in zip(self._parts, state_dict["parts"], strict=True):
            part.load_state_dict(state)


def build_optimizer(network: Network, config: Optimizer) -> optim.Optimizer:
    by_rate: dict[tuple[bool, float], list[Tensor]] = {}
    for name, parameter in network.named_parameters():
        if parameter.requires_grad:
            is_hidden = parameter.ndim in (2, 4) and not name.startswith(_OUTPUT_LAYERS)
            muon_rate = config.muon_rate if is_hidden else None
            rate = (is_dinov2(name) and config.backbone_rate) or muon_rate or config.rate
            by_rate.setdefault((bool(muon_rate), rate), []).append(parameter)
    matrices, others = (
        [{"params": group, "lr": rate} for (muon, rate), group in by_rate.items() if muon == wanted]
        for wanted in (True, False)
    )
    return MuonWithAdamW(matrices, others, config) if matrices else _adamw(others, config)


def rate_factor(step: int, steps: int, warmup: int) -> float:
    return min(1, (step + 1) / (warmup + 1)) * (1 + math.cos(math.pi * step / steps)) / 2


def _adamw(groups: list[Group], config: Optimizer) -> optim.AdamW:
    first, second = config.betas
    return optim.AdamW(groups, betas=(first, second), weight_decay=config.weight_decay, fused=True)
