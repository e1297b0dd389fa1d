"""Point losses after an alignment: of the whole sample, and of small patches (paper, Eq. 3)."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from depthmaster_training.alignment.roe import XYZ, Alignment, Z, align_affine, align_scale
from depthmaster_training.alignment.thinning import masked_resize
from depthmaster_training.config import Form
from depthmaster_training.losses.truth import Truth

LEVELS = {4: (16, 24), 16: (256, 12), 64: (4096, 6)}  # level: patches, and the side of their grid
MIN_MEMBERS = 32
_POOL, _TRIALS = 8192, 64  # pixels that may become anchors, and the neighbours counted for each


def whole_alignment(points: Tensor, truth: Truth, form: Form, grid: int) -> Alignment:
    """A photo may shift along z. A panorama's origin stays put, unless `form` frees it."""
    source, target, weight = _thinned(points, truth, grid)
    if truth.is_panorama and not form.panorama_shift:
        return align_scale(source, target, weight, form.cap)
    axes = XYZ if truth.is_panorama else Z
    return align_affine(source, target, weight, axes, form.cap, form.candidates)


def depth_scale(points: Tensor, truth: Truth, form: Form, grid: int) -> Tensor:
    """(1,): the scale that aligns depth or range alone, as in Eq. 6."""
    source, target, weight = _thinned(points, truth, grid)
    if truth.is_panorama:
        source, target = (p.norm(dim=-1, keepdim=True) for p in (source, target))
        return align_scale(source, target, weight, form.cap).scale
    source, target = source[..., 2:], target[..., 2:]
    return align_affine(source, target, weight, [True], form.cap, form.candidates).scale


def global_loss(points: Tensor, truth: Truth, alignment: Alignment, form: Form) -> Tensor:
    weight = truth.nearness(1e-5)
    if form.limit_weights:
        usual = weight.sum((1, 2), True) / truth.valid.sum((1, 2), True).clamp(min=1)
        weight = weight.minimum(10 * usual)
    errors = (alignment.scale * points + alignment.shift[0] - truth.points).abs()
    return (weight[..., None] * errors).mean() * (alignment.scale[0] > 0)


def unaligned_loss(points: Tensor, truth: Truth, form: Form) -> Tensor:
    """The global loss with the median distance for a unit, which starts a new head off.

    Its first points may align only at a negative scale, where the other losses have no gradient.
    """
    unit = truth.distance[truth.valid].median()
    return global_loss(points, truth, Alignment(unit[None], points.new_zeros(1, 3)), form)


def local_loss(
    points: Tensor, truth: Truth, scale: Tensor, level: int, anchors: Tensor, grid: int, form: Form
) -> Tensor:
    """Each patch is what lies within a sphere around its anchor, aligned on its own.

    scale: the whole sample's. anchors: (P,) indices into V·H·W.
    """
    patches = _Patches(truth, level)
    pixels, members = patches.around(anchors, patches.window)
    large = members.sum(dim=1) >= MIN_MEMBERS
    pixels, members, radius = pixels[large], members[large], patches.radius[anchors[large]]
    if not len(pixels):
        return points.new_zeros(())
    source, target = (_take(p.reshape(-1, 3), pixels) for p in (points, truth.points))

    harmonic_mean = truth.valid.sum() / truth.nearness(1e-5).sum()
    nearness = truth.nearness(0.1 * harmonic_mean if form.limit_weights else 1e-5)
    weight = _take(nearness.flatten(), pixels) * members
    cells, found = masked_resize(members.unflatten(1, (patches.side, patches.side)), grid, grid)
    alignment = align_affine(
        source.take_along_dim(cells[..., None], dim=1),
        target.take_along_dim(cells[..., None], dim=1),
        found / radius[:, None] if form.limit_weights else found * weight.gather(1, cells),
        XYZ,
        form.cap,
        form.candidates,
    )
    sane = (alignment.scale > 0.1 * scale) & (alignment.scale < 10 * scale)
    errors = (weight[..., None] * (alignment(source) - target).abs()).mean(dim=(1, 2))
    return (errors * sane).sum() / len(anchors)


def draw_anchors(truth: Truth, level: int, count: int, form: Form, rng: torch.Generator) -> Tensor:
    """(count,) valid pixels, of which there must be some.

    With `favour_detail`, a pixel is the likelier the fewer neighbours share its sphere. Those are
    counted for a random pool of pixels, and not for all.
    """
    valid = truth.valid.flatten().nonzero()[:, 0]
    pool = valid[torch.randint(len(valid), (max(_POOL, 4 * count),), generator=rng)]
    if not form.favour_detail:
        return pool[:count]
    patches = _Patches(truth, level)
    trials = torch.randint(len(patches.window), (_TRIALS,), generator=rng)
    _, members = patches.around(pool, patches.window[trials])
    odds = 1 / members.sum(dim=1).clamp(min=1).cpu()
    return pool[torch.multinomial(odds, count, replacement=True, generator=rng)]


class _Patches:
    """The square windows of one level, and the spheres within them."""

    def __init__(self, truth: Truth, level: int) -> None:
        _, self._height, self._width = truth.distance.shape
        reach = math.ceil(math.hypot(self._height, self._width) / (2 * level))
        steps = torch.arange(-reach, reach + 1, device=truth.points.device)
        self.side, self.window = len(steps), torch.cartesian_prod(steps, steps)
        self.radius = truth.distance.flatten() / (level * truth.focal)
        # One more pixel stands for all that lie outside a view, and no sphere reaches a NaN.
        points = torch.where(truth.valid[..., None], truth.points, torch.nan).reshape(-1, 3)
        self._points = F.pad(points, (0, 0, 0, 1), value=torch.nan)

    def around(self, anchors: Tensor, offsets: Tensor) -> tuple[Tensor, Tensor]:
        """(P, N) pixels at (N, 2) offsets from each anchor, and which of them are in its sphere."""
        rows = (anchors // self._width % self._height)[:, None] + offsets[:, 0]
        columns = (anchors % self._width)[:, None] + offsets[:, 1]
        inside = (rows >= 0) & (rows < self._height) & (columns >= 0) & (columns < self._width)
        pixels = anchors[:, None] + (offsets[:, 0] * self._width + offsets[:, 1])
        points = _take(self._points, torch.where(inside, pixels, len(self._points) - 1))
        gaps = (points - self._points[anchors, None]).norm(dim=-1)
        return pixels * inside, gaps <= self.radius[anchors, None]


def _thinned(points: Tensor, truth: Truth, grid: int) -> tuple[Tensor, Tensor, Tensor]:
    """One alignment problem from a grid on each view."""
    cells, found = masked_resize(truth.valid, grid, grid)
    views = torch.arange(len(points), device=points.device)[:, None]
    source, target, weight = (
        field.flatten(1, 2)[views, cells].flatten(0, 1)[None]
        for field in (points, truth.points, truth.nearness(0.01))
    )
    return source, target, weight * found.flatten()


def _take(values: Tensor, indices: Tensor) -> Tensor:
    """`values[indices]`, but several times as fast backwards."""
    return values.index_select(0, indices.flatten()).unflatten(0, indices.shape)
