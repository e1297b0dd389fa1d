from dataclasses import fields

import numpy as np
import pytest
import torch

from depthmaster_core import Pinhole
from depthmaster_core.model.network import Output
from depthmaster_core.scene import room
from depthmaster_training.config import Form, Weights
from depthmaster_training.losses import points, surface
from depthmaster_training.losses.correspondence import PAIRS, correspondence_loss, matches
from depthmaster_training.losses.objective import BatchLosses, keeping_loss, mask_loss, scale_loss
from depthmaster_training.losses.truth import Truth
from oracle import cube_rays, pinhole_rays
from recipe import REFERENCE

AUTHORS = Form(panorama_shift=True, candidates=None)
PAPER = Form(None, False, False, True, False, True, False)
TERMS = [term.name for term in fields(Weights)]


def tensors(name):
    return {key: torch.from_numpy(value) for key, value in np.load(REFERENCE / name).items()}


def truth_of(true_points, distance, focal=1.0):
    known = torch.where(distance.isfinite()[..., None], true_points, 0)
    return Truth(known, distance, focal, len(distance) > 1)


def same(ours, theirs, atol=0.0):
    np.testing.assert_allclose(ours.detach(), theirs, rtol=1e-4, atol=atol)


@pytest.fixture
def photo():
    given = tensors("losses_perspective.npz")
    truth = truth_of(given["gt_points"][None], given["gt_depth"][None], 2 * float(given["focal"]))
    return given["pred_points"][None].requires_grad_(), truth, given


def test_global_loss_of_a_photo_matches_the_authors(photo):
    predicted, truth, given = photo
    alignment = points.whole_alignment(predicted, truth, AUTHORS, 16)
    loss = points.global_loss(predicted, truth, alignment, AUTHORS)
    same(loss, given["global.loss"])
    same(alignment.scale, given["global.scale"])
    gap = torch.autograd.grad(loss, predicted)[0][0] - given["global.grad"]
    # This pixel's x and y give the same scale, so either may carry its gradient.
    same(gap[19, 37] @ predicted[0, 19, 37], 0, atol=1e-6)
    gap[19, 37] = 0
    same(gap, 0, atol=1e-7)


def test_global_loss_of_a_panorama_matches_the_authors():
    given = tensors("losses_panorama.npz")
    predicted = given["pred_points"].requires_grad_()
    truth = truth_of(given["gt_points"], given["gt_points"].norm(dim=-1))
    alignment = points.whole_alignment(predicted, truth, AUTHORS, 8)
    loss = points.global_loss(predicted, truth, alignment, AUTHORS)
    same(loss, given["global.loss"])
    same(alignment.scale, given["global.scale"])
    same(alignment.shift[0], given["global.shift"], atol=1e-6)
    same(torch.autograd.grad(loss, predicted)[0], given["global.grad"], atol=1e-7)


@pytest.mark.parametrize(("level", "grid"), [(4, 8), (8, 6)])
def test_local_loss_matches_the_authors(photo, level, grid):
    predicted, truth, given = photo
    anchors = given[f"local{level}.anchors"].long() @ torch.tensor([64, 1])
    loss = points.local_loss(predicted, truth, given["global.scale"], level, anchors, grid, AUTHORS)
    same(loss, given[f"local{level}.loss"])


def test_the_other_losses_match_the_authors(photo):
    predicted, truth, given = photo
    same(surface.edge_loss(predicted, truth), given["edge.loss"])
    same(surface.true_normals(truth)[0], given["gt_normal"].nan_to_num(), atol=1e-4)
    same(surface.normal_loss(given["pred_normal"][None], truth, True), given["normal_map.loss"])
    same(mask_loss(given["pred_mask"].logit()[None], truth, False), given["mask_bce.loss"])
    same(mask_loss(given["pred_mask"].logit()[None], truth, True), given["mask_l2.loss"])
    same(scale_loss(given["scale.pred"], given["scale.target"]), given["scale.loss"])


def test_correspondence_loss_matches_the_authors():
    given = tensors("losses_panorama.npz")
    taps = list(given["ccl.features"].float().flatten(-2).mT)
    same(correspondence_loss(taps, 37, True), given["ccl.loss"])
    same(torch.stack([correspondence_loss([t], 37, True) for t in taps]), given["ccl.layer_loss"])
    here, there, blend, share = matches(37)
    assert given["ccl.pairs"].tolist() == list(map(list, PAIRS))
    same(1 / share, given["ccl.counts"].repeat_interleave(given["ccl.counts"].long()))
    same(here[:109], given["ccl.pair0_src"].long() @ torch.tensor([37, 1]))
    places = torch.stack([there % 37, there // 37 % 37], dim=-1)
    same((blend[..., None] * places).sum(dim=1)[:109], given["ccl.pair0_dst"], atol=1e-4)


def test_the_papers_correspondence_loss_sums_squares_over_layers_and_pairs():
    directions = torch.from_numpy(cube_rays(37)).flatten(1, 2)
    assert correspondence_loss([directions], 37, False) < 1e-5
    directions[4, :, 0] += 3  # the upper face has four neighbours
    assert correspondence_loss([directions] * 2, 37, False) == pytest.approx(2 * 4 * 9, rel=1e-3)


def test_anchors_favour_thin_things():
    rays = torch.from_numpy(pinhole_rays(Pinhole.centred(128, 128, 128), 128, 128))[None]
    depth = torch.full((1, 128, 128), 5.0)
    depth[..., 60:62], depth[:, :8] = 2, torch.nan
    truth = truth_of(rays / rays[..., 2:] * depth[..., None], depth, 2**0.5)

    def share_on_the_pole(form):
        anchors = points.draw_anchors(truth, 4, 2000, form, torch.Generator().manual_seed(0))
        assert truth.valid.flatten()[anchors].all()
        return (depth.flatten()[anchors] == 2).float().mean()

    assert share_on_the_pole(PAPER) < 0.03 and share_on_the_pole(AUTHORS) > 0.15


def losses(rays, distance, change=lambda p: p, form=None, scale=1.0, focal=None):
    """Of a network that answers the true points after `change`."""
    rays, distance = torch.from_numpy(rays), torch.from_numpy(distance)
    true = rays * distance.nan_to_num(1, 1)[..., None]
    truth = truth_of(true, distance * (rays[..., 2] if len(rays) == 1 else 1))
    output = Output(
        change(true)[None],
        50 * (distance.isfinite().float() - 0.5)[None],
        torch.tensor([scale]),
        focal and torch.tensor([focal]),
        surface.true_normals(truth)[None],
        [torch.ones(6, 64, 2)],
    )
    batch = Truth(truth.points[None], truth.distance[None], torch.ones(1), truth.is_panorama)
    found = BatchLosses(output, batch, form or Form())([TERMS], [0])
    return {name: float(loss) for name, loss in found.items()}


@pytest.mark.parametrize("form", [Form(), PAPER])
def test_a_panorama_is_right_up_to_scale_but_not_with_its_origin_moved(form):
    rays = cube_rays(56)
    distance = room(roof=False).range(rays)
    halved = losses(rays, distance, lambda p: p / 2, form, scale=2.0)
    assert halved.pop("unaligned") > 0.01
    assert (
        set(halved) == set(TERMS) - {"focal", "unaligned", "keep"} and max(halved.values()) < 1e-5
    )
    assert losses(rays, distance, lambda p: p / 2, form)["scale"] == pytest.approx(np.log(2) ** 2)
    assert losses(rays, distance, lambda p: p + 0.3, form)["points"] > 0.03
    assert losses(rays, distance, lambda p: p + 0.3, Form(panorama_shift=True))["points"] < 1e-5


def test_points_that_align_only_when_mirrored_still_have_a_loss():
    rays, distance = cube_rays(28), np.full((6, 28, 28), 3, np.float32)
    mirrored = losses(rays, distance, lambda p: -p / 3)
    assert mirrored["points"] == mirrored["local4"] == 0 and mirrored["unaligned"] > 0.9
    assert losses(rays, distance, lambda p: p / 3)["unaligned"] < 1e-6


def test_true_normals_of_a_panorama_are_in_its_frame():
    rays = torch.from_numpy(cube_rays(56))
    normals = surface.true_normals(truth_of(3 * rays, torch.full((6, 56, 56), 3.0)))
    np.testing.assert_allclose(normals, -rays, atol=0.03)


def test_each_loss_in_log_range_answers_to_its_own_error():
    rays, distance = cube_rays(56), np.full((6, 56, 56), 3, np.float32)
    distance[4], distance[0, :9] = np.inf, np.nan
    larger = losses(rays, distance, lambda p: p * np.e)
    assert [larger[name] for name in ("metric", "shape", "slope", "seam")] == pytest.approx(
        [1, 0, 0, 0], abs=1e-5
    )
    factors = torch.tensor([1, np.e, 1, 1, 1, 1])[:, None, None, None]
    one_face = losses(rays, distance, lambda p: p * factors)
    assert one_face["seam"] > 0.2 and one_face["shape"] > 0.2 and one_face["slope"] < 1e-5
    assert one_face["overlook"] == pytest.approx((1 - 0.15) * 56 / (5 * 56 - 9), abs=0.005)
    assert losses(rays, distance, lambda p: p / factors)["overlook"] == 0
    assert losses(rays, distance, lambda p: p * torch.linspace(1, 2, 56)[:, None])["slope"] > 0.1


def test_keeping_holds_sky_and_shape_where_nothing_was_measured():
    unknown = (torch.arange(8) < 4)[:, None].expand(1, 1, 8, 8)
    before = Output(torch.ones(1, 1, 8, 8, 3), torch.full((1, 1, 8, 8), 20.0), *[None] * 4)

    def cost(**changes):
        return float(keeping_loss(before._replace(**changes), before, unknown))

    ramp = torch.linspace(1, 2, 8)[:, None] * before.points
    assert cost(points=3 * before.points) < 1e-6 and cost(points=ramp) > 0.1
    assert cost(points=torch.where(unknown[..., None], 1, ramp)) < 1e-6
    assert (
        cost(mask_logit=torch.where(unknown, 20.0, -20))
        < 1e-6
        < 10
        < cost(mask_logit=-before.mask_logit)
    )


def test_a_wrong_focal_length_costs_only_the_focal_loss():
    rays = pinhole_rays(Pinhole.centred(40, 56, 56), 56, 56)[None]
    distance = np.full((1, 56, 56), 3, np.float32)
    found = losses(rays, distance, lambda p: p * torch.tensor([1, 1, 2]), focal=2.0)
    del found["unaligned"]
    assert found.pop("focal") == pytest.approx(np.log(2)) and max(found.values()) < 1e-5


@pytest.mark.parametrize("fill", [np.nan, np.inf])
def test_a_sample_with_few_labels_or_none_has_finite_losses(fill):
    rays, distance = cube_rays(28), np.full((6, 28, 28), fill, np.float32)
    assert np.isfinite(list(losses(rays, distance).values())).all()
    distance[0, 3, 3] = 2
    assert np.isfinite(list(losses(rays, distance).values())).all()
