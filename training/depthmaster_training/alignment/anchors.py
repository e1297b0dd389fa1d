"""Judging every anchor of an affine alignment at once, so that few need to be solved.

Arguments are as in `roe`; `free` is 1 for each axis that may shift, and 0 for the others.
"""

import torch
from torch import Tensor

_ROUNDS = 8
_PROBES = 12  # on each side of the estimated scale


def likely_anchors(
    source: Tensor, target: Tensor, weight: Tensor, free: Tensor, cap: float | None, count: int
) -> Tensor:
    """(B, n) bool: the `count` anchors that cost least at an estimate of the best scale."""
    x, y, w = source.mT.contiguous(), target.mT.contiguous(), weight[:, None]
    scale, w = _estimate(x, y, w, free, cap)
    costs, _ = _tangents(x, y, w, free, scale)
    best = costs.masked_fill(weight <= 0, torch.inf).topk(min(count, x.shape[-1]), largest=False)
    return torch.zeros_like(weight, dtype=torch.bool).scatter(1, best.indices, True)


def lower_bounds(source: Tensor, target: Tensor, weight: Tensor, free: Tensor) -> Tensor:
    """(B, n): what each anchor costs at least, without a cap.

    An anchor's cost is convex in the scale, so it lies above the point where its last falling
    tangent meets its first rising one.
    """
    x, y, w = source.mT.double(), target.mT.double(), weight[:, None].double()
    middle, _ = _estimate(x, y, w, free, None)
    steps = 2.0 ** -torch.arange(_PROBES, device=x.device)
    scales = middle + middle.abs() * torch.cat([-steps, steps.flip(0)])[:, None, None, None]
    costs, slopes = _tangents(x, y, w, free, scales)
    heights = costs - slopes * scales[..., 0]  # of each tangent, at a scale of zero
    rising = (slopes < 0).sum(dim=0, keepdim=True).clamp(1, len(scales) - 1)
    (a, down), (b, up) = (
        (heights.gather(0, i)[0], slopes.gather(0, i)[0]) for i in (rising - 1, rising)
    )
    meeting = (a * up - b * down) / (up - down)
    return torch.where((down < 0) & (up >= 0), meeting * (1 - 1e-5), 0)  # less for rounding


def _estimate(
    x: Tensor, y: Tensor, w: Tensor, free: Tensor, cap: float | None
) -> tuple[Tensor, Tensor]:
    """A (B, 1, 1) scale by reweighted least squares, and the weights of terms below the cap.

    x, y: (B, axes, n).
    """
    trust = w.expand_as(x)
    for _ in range(_ROUNDS):
        mass = trust.sum(dim=-1, keepdim=True) + 1e-30
        dx, dy = (t - free[:, None] * (trust * t).sum(-1, keepdim=True) / mass for t in (x, y))
        lever = trust * dx
        scale = (lever * dy).sum((1, 2), True) / ((lever * dx).sum((1, 2), True) + 1e-30)
        error = w * (scale * dx - dy).abs()
        trust = w * w / (error + 1e-2 * error.mean((1, 2), True) + 1e-12)
        if cap is not None:
            trust = trust * cap / error.clamp(min=cap)
    return scale, w.expand_as(x) if cap is None else w * (error < cap)


def _tangents(
    x: Tensor, y: Tensor, w: Tensor, free: Tensor, scale: Tensor
) -> tuple[Tensor, Tensor]:
    """Each anchor's uncapped cost at (..., B, 1, 1) scales, and its slope. Both are (..., B, n).

    With the residuals in order, the cost of matching any one of them follows from running sums.
    """
    residuals, order = (scale * x - y).sort(dim=-1)
    x, w = (t.expand_as(residuals).gather(-1, order) for t in (x, w))

    def above_less_below(terms: Tensor) -> Tensor:
        running = terms.cumsum(dim=-1)
        return running[..., -1:] - 2 * running + terms

    def total(values: Tensor) -> Tensor:
        shifted = above_less_below(w * values) - values * above_less_below(w)
        fixed = (w * values * residuals.sign()).sum(dim=-1, keepdim=True)
        by_axis = torch.where(free[:, None] > 0, shifted, fixed)
        return torch.empty_like(by_axis).scatter(-1, order, by_axis).sum(dim=-2)

    return total(residuals), total(x)
