"""The robust, optimal and efficient (ROE) alignment of MoGe (Wang et al., 2025).

Each solver minimises Σ min(cap, weight·|scale·source + shift − target|) over samples and axes.
Sources and targets are (B, n, axes) and weights (B, n); a sample without weight must be finite too.
An answer is a function of the one or two samples that define it, and gradients flow through those.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from depthmaster_training.alignment.anchors import likely_anchors, lower_bounds

Z, XYZ = (False, False, True), (True, True, True)  # the axes of a point that may shift

_CHUNK = 1 << 19  # terms solved at a time, which bounds the memory
_FLAT = 1e-7  # a source this near zero says nothing of the scale


class Alignment(NamedTuple):
    scale: Tensor  # (B,)
    shift: Tensor  # (B, axes)

    def __call__(self, source: Tensor) -> Tensor:
        return self.scale[:, None, None] * source + self.shift[:, None]


def align_scale(
    source: Tensor, target: Tensor, weight: Tensor, cap: float | None = None
) -> Alignment:
    x, y, w = (t.flatten(1) for t in (source, target, weight[..., None].expand_as(source)))
    _, term = _best_ratio(x, y, w, cap)
    scale = _ratios(x.gather(1, term[:, None]), y.gather(1, term[:, None]))[:, 0]
    return Alignment(scale, source.new_zeros(len(source), source.shape[-1]))


def align_shift(
    source: Tensor, target: Tensor, weight: Tensor, axes: Sequence[bool], cap: float | None = None
) -> Alignment:
    gaps = (target - source).mT
    _, sample = _best_ratio(torch.ones_like(gaps), gaps, weight[:, None], cap)
    shift = gaps.gather(-1, sample[..., None])[..., 0] * source.new_tensor(axes)
    return Alignment(source.new_ones(len(source)), shift)


def align_affine(
    source: Tensor,
    target: Tensor,
    weight: Tensor,
    axes: Sequence[bool],
    cap: float | None = None,
    candidates: int | None = None,
) -> Alignment:
    """Scale and shift, such that one sample, the anchor, is matched exactly on the shifting axes.

    That is the true optimum if one axis shifts, and what the paper's tables use if three do.
    With `candidates`, only so many likely anchors are tried, and the answer may not be the best.
    """
    free = source.new_tensor(axes)
    problems = torch.arange(len(source), device=source.device)
    with torch.no_grad():
        costs = torch.full_like(weight, torch.inf, dtype=torch.float64)

        def try_anchors(chosen: Tensor) -> None:
            for pairs in chosen.nonzero().split(max(1, _CHUNK // source.shape[1:].numel())):
                problem, anchor = pairs.T
                x, y = (t[problem] - (t[problem, anchor] * free)[:, None] for t in (source, target))
                w = weight[problem, :, None].expand_as(x)
                cost, _ = _best_ratio(x.flatten(1), y.flatten(1), w.flatten(1), cap)
                costs[problem, anchor] = cost

        usable = weight > 0
        if candidates:
            try_anchors(usable & likely_anchors(source, target, weight, free, cap, candidates))
        elif cap is not None:
            try_anchors(usable)
        else:
            bounds = lower_bounds(source, target, weight, free)
            try_anchors(usable & likely_anchors(source, target, weight, free, cap, 16))
            try_anchors(usable & (bounds <= costs.amin(dim=1, keepdim=True)))
        anchor = costs.argmin(dim=1)

    x, y = source[problems, anchor] * free, target[problems, anchor] * free
    scale = align_scale(source - x[:, None], target - y[:, None], weight, cap).scale
    return Alignment(scale, y - scale[:, None] * x)


@torch.no_grad()
def _best_ratio(x: Tensor, y: Tensor, w: Tensor, cap: float | None) -> tuple[Tensor, Tensor]:
    """The least Σ min(cap, w·|s·x − y|) over the last axis, and the term whose y / x is that s."""
    ratios, steepness = _ratios(x, y), w * x.abs() * (x.abs() > _FLAT)
    term = _weighted_median(ratios, steepness) if cap is None else _sweep(ratios, steepness, cap)
    errors = (w * (ratios.gather(-1, term) * x - y).abs()).clamp(max=cap or torch.inf)
    return errors.sum(dim=-1, dtype=torch.float64), term[..., 0]


def _weighted_median(ratios: Tensor, steepness: Tensor) -> Tensor:
    order = ratios.argsort(dim=-1)
    mass = steepness.gather(-1, order).cumsum(dim=-1, dtype=torch.float64)
    return order.gather(-1, torch.searchsorted(mass, mass[..., -1:] / 2))


def _sweep(ratios: Tensor, steepness: Tensor, cap: float) -> Tensor:
    """Each term is a V-shaped dip in a flat line, so one sweep over the corners gives every sum."""
    count = ratios.shape[-1]
    ratios, steepness = ratios.double(), steepness.double()
    reach = cap / steepness.clamp(min=1e-30)
    corners, order = torch.cat([ratios, ratios - reach, ratios + reach], dim=-1).sort(dim=-1)
    bends = torch.cat([2 * steepness, -steepness, -steepness], dim=-1).gather(-1, order)
    sums = corners * bends.cumsum(dim=-1) - (bends * corners).cumsum(dim=-1)
    best = sums.masked_fill(bends <= 0, torch.inf).argmin(dim=-1, keepdim=True)
    return order.gather(-1, best) % count


def _ratios(x: Tensor, y: Tensor) -> Tensor:
    steep = x.abs() > _FLAT
    return y / torch.where(steep, x, 1) * steep
