"""Muon for the hidden matrices and AdamW for the rest.

With only a few thousand small steps to spend, Muon gets further than AdamW alone.
"""

from torch import Tensor
from torch.optim import AdamW, Muon

from depthmaster_core.model.network import Network
from depthmaster_training.config import TrainConfig

_OUTPUT_LAYERS = ("scale_head.", "focal_head.", "point_head.out.")


class KernelMuon(Muon):
    """PyTorch's Muon takes only matrices, so it is given each kernel as a flat view."""

    def __init__(self, rates: list[tuple[list[Tensor], float]], weight_decay: float) -> None:
        self._flat = {p: p.detach().view(len(p), -1) for group, _ in rates for p in group}
        groups = [{"params": [self._flat[p] for p in group], "lr": rate} for group, rate in rates]
        super().__init__(groups, weight_decay=weight_decay, adjust_lr_fn="match_rms_adamw")
        self.register_step_pre_hook(self._take_gradients)

    def _take_gradients(self, *_: object) -> None:
        for parameter, flat in self._flat.items():
            flat.grad = None if parameter.grad is None else parameter.grad.reshape(flat.shape)


def optimizers(network: Network, config: TrainConfig) -> tuple[AdamW, Muon]:
    low_rank: list[Tensor] = []
    hidden: list[Tensor] = []
    others: list[Tensor] = []
    for name, parameter in network.named_parameters():
        if name.endswith((".up", ".down")):
            low_rank.append(parameter)
        elif parameter.requires_grad:
            is_hidden = parameter.ndim > 1 and not name.startswith(_OUTPUT_LAYERS)
            (hidden if is_hidden else others).append(parameter)
    return (
        AdamW(others, config.output_rate, betas=(0.9, 0.98), weight_decay=config.weight_decay),
        KernelMuon(
            [(hidden, config.head_rate), (low_rank, config.backbone_rate)], config.weight_decay
        ),
    )
