import numpy as np
import pytest
import torch

from depthmaster_training.alignment.roe import XYZ, Z, align_affine, align_scale, align_shift
from depthmaster_training.alignment.thinning import masked_resize
from recipe import REFERENCE

SOLVERS = {
    "depth_scale": align_scale,
    "depth_affine": lambda *problem, cap: align_affine(*problem, [True], cap),
    "points_scale": align_scale,
    "points_scale_zshift": lambda *problem, cap: align_affine(*problem, Z, cap),
    "points_scale_xyzshift": lambda *problem, cap: align_affine(*problem, XYZ, cap),
    "points_xyzshift": lambda *problem, cap: align_shift(*problem, XYZ, cap),
    "points_zshift": lambda *problem, cap: align_shift(*problem, Z, cap),
}


def cost(aligned, target, weight, cap):
    errors = weight[..., None] * (aligned.double() - target).abs()
    return errors.clamp(max=cap or np.inf).sum((-2, -1))


def problems(seed, count, size, noise):
    """With outliers, repeated samples, zero weights, and every fourth scale negative."""
    rng = np.random.default_rng(seed)
    source = rng.normal(size=(count, size, 3))
    source[:, 1] = source[:, 0]
    scale = rng.uniform(0.3, 3, (count, 1, 1)) * np.resize([1, 1, 1, -1], (count, 1, 1))
    target = scale * source + rng.normal(size=(count, 1, 3)) + rng.normal(0, noise, source.shape)
    target += rng.normal(0, 3, source.shape) * (rng.random((count, size, 1)) < 0.2)
    weight = rng.uniform(0.2, 2, (count, size)) * (rng.random((count, size)) < 0.85)
    return [torch.tensor(array, dtype=torch.float32) for array in (source, target, weight)]


@pytest.mark.parametrize(("label", "cap"), [("none", None), ("t1", 1.0), ("t01", 0.1)])
@pytest.mark.parametrize("solver", SOLVERS)
def test_solvers_match_the_authors(solver, label, cap):
    reference = np.load(REFERENCE / "roe.npz")
    source, target, weight = (torch.from_numpy(reference[n]) for n in ("src", "tgt", "weight"))
    if solver.startswith("depth"):
        source, target = source[..., 2:], target[..., 2:]
    found = SOLVERS[solver](source, target, weight, cap=cap)
    name = f"{solver}.{label}"
    np.testing.assert_allclose(
        cost(found(source), target, weight, cap), reference[f"{name}.objective"], rtol=1e-5
    )
    np.testing.assert_allclose(found.scale, reference[f"{name}.scale"], rtol=1e-4)
    # Two anchors can tie in the objective to within the authors' float32.
    np.testing.assert_allclose(found.shift.squeeze(-1), reference[f"{name}.shift"], atol=1e-3)


@pytest.mark.parametrize("cap", [None, 0.5])
@pytest.mark.parametrize("noise", [0, 0.1, 5])
@pytest.mark.parametrize("axes", [None, Z, XYZ])
def test_no_anchor_and_ratio_does_better(axes, noise, cap):
    source, target, weight = problems(1, 8, 40, noise)
    found = (
        align_affine(source, target, weight, axes, cap)
        if axes
        else align_scale(source, target, weight, cap)
    )
    free = torch.tensor(axes or [False] * 3)
    for x, y, w, ours in zip(source, target, weight, found(source), strict=True):
        tried = []
        for anchor in w.nonzero()[:, 0]:
            dx, dy = (x - x[anchor] * free).double(), (y - y[anchor] * free).double()
            tried.append(cost((dy / dx)[dx != 0][:, None, None] * dx, dy, w, cap).min())
        assert float(cost(ours, y, w, cap)) == pytest.approx(float(min(tried)), rel=1e-4, abs=1e-4)


@pytest.mark.parametrize("cap", [None, 0.5])
def test_no_shift_does_better(cap):
    source, target, weight = problems(2, 8, 40, 0.1)
    found = align_shift(source, target, weight, XYZ, cap)
    for x, y, w, ours in zip(source, target, weight, found(source), strict=True):
        best = sum(
            cost(x[:, [k]] + (y - x)[:, k, None, None], y[:, [k]], w, cap).min() for k in range(3)
        )
        assert float(cost(ours, y, w, cap)) == pytest.approx(float(best), rel=1e-5)


@pytest.mark.parametrize("axes", [Z, XYZ])
def test_a_few_candidates_come_close_to_the_best(axes):
    source, target, weight = problems(3, 64, 100, 0.1)
    quick, exact = (
        cost(align_affine(source, target, weight, axes, 1.0, n)(source), target, weight, 1.0)
        for n in (4, None)
    )
    assert (quick / exact).mean() < 1.005 and (quick / exact).max() < 1.05


@pytest.mark.parametrize("candidates", [None, 4])
@pytest.mark.parametrize("cap", [None, 1.0])
def test_problems_that_say_nothing_have_finite_answers_and_gradients(cap, candidates):
    source, target, weight = problems(4, 2, 12, 0.1)
    source[0], weight[1] = 1, 0
    found = align_affine(source.requires_grad_(), target, weight, XYZ, cap, candidates)
    found(source).sum().backward()
    assert found(source).isfinite().all() and source.grad.isfinite().all()


@pytest.mark.parametrize("case", ["dense", "sparse", "up"])
def test_masked_resize_matches_the_authors(case):
    reference = np.load(REFERENCE / "masked_resize.npz")
    mask, kept = reference[f"{case}.mask"], reference[f"{case}.out_mask"]
    pixels, found = masked_resize(torch.from_numpy(mask), *kept.shape)
    np.testing.assert_array_equal(found, kept.ravel())
    expected = reference[f"{case}.row"] * mask.shape[1] + reference[f"{case}.col"]
    np.testing.assert_array_equal(pixels[found], expected[kept])
