"""AdamW, alone or beside Muon, and the schedule of their rates.

With only a few thousand small steps to spend, Muon gets further than AdamW alone.
"""

import math
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, optim

from depthmaster_core.model.network import Network
from depthmaster_training.config import Optimizer
from depthmaster_training.starting import is_dinov2

_OUTPUT_LAYERS = ("scale_head.", "focal_head.", "point_head.out.", "normal_head.out.")
_MOMENTUM = 0.95

Group = dict[str, Any]


class MuonWithAdamW(optim.Optimizer):
    """Both as one optimiser, so that clipping, accumulation and loss scaling treat them alike.

    PyTorch's own Muon takes no kernels, and computes in bf16, which many CPUs can only emulate.
    """

    def __init__(self, matrices: list[Group], others: list[Group], config: Optimizer) -> None:
        super().__init__(matrices + others, {})
        self._count, self._decay = len(matrices), config.weight_decay
        self._adamw = _adamw([{"params": group["params"]} for group in others], config)

    def step(self, closure: Callable[[], float] | None = None) -> Any:
        loss = closure() if closure else None
        for group in self.param_groups[: self._count]:
            by_shape = defaultdict(list)
            for weight in group["params"]:
                if weight.grad is not None:
                    by_shape[weight.shape].append(weight)
            for weights in by_shape.values():
                self._move(weights, group["lr"])
        others = self.param_groups[self._count :]
        for inner, outer in zip(self._adamw.param_groups, others, strict=True):
            inner["lr"] = outer["lr"]
        self._adamw.step()
        return loss

    @torch.no_grad()
    def _move(self, weights: list[Any], rate: float) -> None:
        """Weights of one shape go together, or a GPU would wait on thousands of small calls."""
        for weight in weights:
            if not self.state[weight]:
                self.state[weight]["mean"] = torch.zeros_like(weight)
        means, gradients = [self.state[w]["mean"] for w in weights], [w.grad for w in weights]
        torch._foreach_lerp_(means, gradients, 1 - _MOMENTUM)
        ahead = torch.stack(gradients).lerp_(torch.stack(means), _MOMENTUM)
        length = 0.2 * math.sqrt(max(ahead[0].flatten(1).shape))  # that of AdamW's usual step
        directions = _levelled(ahead.flatten(2)).reshape(ahead.shape)
        torch._foreach_mul_(weights, 1 - rate * self._decay)
        torch._foreach_add_(weights, directions.unbind(), alpha=-rate * length)

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"adamw": self._adamw.state_dict()}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        super().load_state_dict(state_dict)
        self._adamw.load_state_dict(state_dict["adamw"])


def _levelled(matrices: Tensor) -> Tensor:
    """The same singular vectors, with every singular value brought near 1 (Newton-Schulz)."""
    if matrices.shape[1] > matrices.shape[2]:
        return _levelled(matrices.mT).mT
    x = matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp(min=1e-7)
    for _ in range(5):
        square = x @ x.mT
        x = x.baddbmm(square.baddbmm(square, square, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x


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
