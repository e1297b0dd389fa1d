"""Every loss, by the name that it has in a recipe."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from functools import cached_property, partial

import torch
import torch.nn.functional as F
from torch import Tensor

from depthmaster_core.model.network import Output
from depthmaster_core.views import PATCH
from depthmaster_training.alignment.roe import Alignment
from depthmaster_training.config import Form
from depthmaster_training.losses import log_range, points, surface
from depthmaster_training.losses.correspondence import correspondence_loss
from depthmaster_training.losses.truth import Truth

_STRIDE = 2  # for the losses in log range, since a coarse head predicts no finer


def mask_loss(logit: Tensor, truth: Truth, squared: bool) -> Tensor:
    """Sky against surface (paper, Eq. 4). An unknown pixel is neither."""
    target = truth.valid.float()
    errors = (
        (logit.sigmoid() - target).square()
        if squared
        else F.binary_cross_entropy_with_logits(logit, target, reduction="none")
    )
    return (errors * ~truth.distance.isnan()).mean(dim=(-3, -2, -1))


def scale_loss(predicted: Tensor, aligned: Tensor) -> Tensor:
    """The scale head against the scale that alignment found (paper, Eq. 6)."""
    return (predicted.log() - aligned.detach().clamp(min=1e-12).log()).square() * (aligned > 0)


def keeping_loss(output: Output, before: Output, unknown: Tensor) -> Tensor:
    """(B,): where nothing was measured, as above a lidar, sky and shape stay as they were."""
    logit, finite = output.mask_logit, before.mask_logit.sigmoid()
    sky = F.binary_cross_entropy_with_logits(logit, finite, reduction="none")
    change = (output.points.square().sum(dim=-1) / before.points.square().sum(dim=-1)).log() / 2
    shape = log_range.scale_free(change, unknown & (finite > 0.5))
    return log_range.metric_loss(sky, unknown) + log_range.metric_loss(*shape)


class BatchLosses:
    """Terms that need no alignment are computed for the whole batch at once, which a GPU needs.

    `before` is the answer of the model that fine-tuning began with.
    """

    def __init__(
        self, output: Output, truth: Truth, form: Form, before: Output | None = None
    ) -> None:
        self._kept = before and partial(keeping_loss, output, before, truth.distance.isnan())
        self._truth, self._form, self._focal_ratio = truth, form, None
        if output.focal is not None and not truth.is_panorama:
            # As at run time with a calibration, the true focal length replaces the predicted one.
            self._focal_ratio = truth.focal / output.focal
            stretch = F.pad(self._focal_ratio[:, None], (2, 0), value=1.0)
            output = output._replace(points=output.points * stretch[:, None, None, None])
        self._output = output

    def __call__(self, names: Sequence[Collection[str]], seeds: Sequence[int]) -> dict[str, Tensor]:
        """By term, the unweighted losses of those samples that name it and can have it."""
        found, terms = {}, self._terms()
        for name, term in terms.items():
            if wanted := [index for index, own in enumerate(names) if name in own]:
                found[name] = term() if len(wanted) == len(names) else term()[wanted]
        singles = defaultdict(list)
        for index, (own, seed) in enumerate(zip(names, seeds, strict=True)):
            if rest := set(own) - {*terms, "focal", "seam"}:
                one = SampleLosses(self._output, index, self._truth.sample(index), self._form, seed)
                for name, value in one(rest).items():
                    singles[name].append(value)
        return found | {name: torch.stack(values) for name, values in singles.items()}

    def _terms(self) -> dict[str, Callable[[], Tensor]]:
        logit, ratio = self._output.mask_logit, self._focal_ratio
        terms: dict[str, Callable[[], Tensor]] = {
            "mask": lambda: mask_loss(logit, self._truth, self._form.squared_mask),
            "metric": lambda: log_range.metric_loss(*self._log_error),
            "shape": lambda: log_range.metric_loss(*self._shape_error),
            "overlook": lambda: log_range.overlook_loss(*self._shape_error),
            "slope": lambda: log_range.slope_loss(*self._log_error),
        }
        if self._kept:
            terms["keep"] = self._kept
        if ratio is not None:
            terms["focal"] = lambda: ratio.log().abs()
        if logit.shape[1] > 1:
            terms["seam"] = lambda: log_range.seam_loss(*self._log_error)
        return terms

    @cached_property
    def _log_error(self) -> tuple[Tensor, Tensor]:
        predicted, true, valid = (
            field[:, :, ::_STRIDE, ::_STRIDE]
            for field in (self._output.points, self._truth.points, self._truth.valid)
        )
        squares = predicted.square().sum(dim=-1) / torch.where(valid, true.square().sum(dim=-1), 1)
        return squares.log() / 2 + self._output.scale.log()[:, None, None, None], valid

    @cached_property
    def _shape_error(self) -> tuple[Tensor, Tensor]:
        return log_range.scale_free(*self._log_error)


class SampleLosses:
    """The other terms, for sample `index`. What several of them share is computed once."""

    def __init__(self, output: Output, index: int, truth: Truth, form: Form, seed: int) -> None:
        self._output, self._index, self._truth, self._form = output, index, truth, form
        self._rng = torch.Generator().manual_seed(seed)
        self._points = output.points[index]
        self._grid = 48 if len(self._points) == 1 else 24

    def __call__(self, names: Collection[str]) -> dict[str, Tensor]:
        """Those of the named terms that this sample and network can have, unweighted."""
        return {name: term() for name, term in self._terms().items() if name in names}

    def _terms(self) -> dict[str, Callable[[], Tensor]]:
        output, index, truth, form = self._output, self._index, self._truth, self._form
        views, side = len(self._points), self._points.shape[1] // PATCH
        normals = output.normals
        terms: dict[str, Callable[[], Tensor]] = {}
        if views > 1:
            taps = [tap[index * views : (index + 1) * views] for tap in output.taps]
            terms["ccl"] = lambda: correspondence_loss(taps, side, form.cosine_ccl)
        if not truth.valid.any():
            return terms
        if normals is not None:
            terms["normal"] = lambda: surface.normal_loss(
                normals[index], truth, form.squared_normal
            )
        return terms | {
            "unaligned": lambda: points.unaligned_loss(self._points, truth, form),
            "points": lambda: points.global_loss(self._points, truth, self._alignment, form),
            **{f"local{level}": partial(self._local, level) for level in points.LEVELS},
            "edge": lambda: surface.edge_loss(self._points, truth),
            "scale": lambda: scale_loss(output.scale[index], self._true_scale()[0]),
        }

    @cached_property
    def _alignment(self) -> Alignment:
        return points.whole_alignment(self._points, self._truth, self._form, self._grid)

    def _true_scale(self) -> Tensor:
        if self._form.scale_from_depth:
            return points.depth_scale(self._points.detach(), self._truth, self._form, self._grid)
        return self._alignment.scale

    def _local(self, level: int) -> Tensor:
        truth, form, (count, grid) = self._truth, self._form, points.LEVELS[level]
        anchors = points.draw_anchors(truth, level, count, form, self._rng)
        scale = self._alignment.scale.detach()
        return points.local_loss(self._points, truth, scale, level, anchors, grid, form)
