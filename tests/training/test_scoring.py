import numpy as np
import pytest
import torch

import published
from depthmaster_core import Pinhole
from depthmaster_core.scene import room
from depthmaster_core.views import Prediction
from depthmaster_training.data.datasets import Dataset
from depthmaster_training.data.formats.panorama_splits import LIMITS
from depthmaster_training.data.formats.samples import write_sample
from depthmaster_training.data.sample import NO_SEGMENT, Sample
from depthmaster_training.scoring.benchmarks import Benchmark, benchmark_view
from depthmaster_training.scoring.evaluation import Evaluation
from depthmaster_training.scoring.protocols import panorama_scores, photo_scores
from oracle import perfect, pinhole_rays, with_network
from recipe import REFERENCE

THEIR_NAMES = {
    "rel": "abs_relative_difference",
    "squared_rel": "squared_relative_difference",
    "rmse": "rmse_linear",
    "log_rmse": "rmse_log",
    "log10": "log10",
    "inverse_rmse": "i_rmse",
    "silog": "silog_rmse",
    **{f"delta{n}": f"delta{n}_acc" for n in (1, 2, 3)},
}


def tensors(name):
    return {key: torch.from_numpy(value) for key, value in np.load(REFERENCE / name).items()}


def test_all_eight_columns_match_the_authors():
    given = tensors("metrics_perspective.npz")
    segments = torch.where(given["segmentation"] > 0, given["segmentation"].int(), NO_SEGMENT)
    scores = photo_scores(given["pred_points"], given["gt_points"], given["mask"], segments)
    assert len(scores) == 8
    for column, errors in scores.items():
        expected = {name: float(given[f"{column}.{name}"]) for name in ("rel", "delta1")}
        assert errors == pytest.approx(expected, rel=1e-4), column


def test_the_three_panorama_protocols_match_the_authors():
    given = tensors("metrics_panorama.npz")
    scores = panorama_scores(given["pred"], given["2d3ds.depth"], given["valid"], LIMITS)
    for column, theirs in (("scale", "dm_scale"), ("affine", "dm_affine")):
        expected = {name: float(given[f"{theirs}.{key}"]) for name, key in THEIR_NAMES.items()}
        expected["silog"] /= 100
        assert scores[f"depth_{column}_invariant"] == pytest.approx(expected, rel=1e-4)
    for name in ("rel", "delta1", "rmse", "log_rmse"):
        theirs = given[f"metric.{name.replace('rel', 'abs_rel')}"]
        assert scores["depth_metric"][name] == pytest.approx(float(theirs), rel=1e-4)


@pytest.mark.parametrize("unknown", [8, 32])
def test_a_pixel_left_unknown_counts_as_wholly_wrong(unknown):
    camera = Pinhole.centred(30, 32, 32)
    distance = torch.from_numpy(room().render(camera)[1])
    truth, valid = torch.tensor(camera.rays()) * distance[..., None], distance.isfinite()
    predicted = truth.clone()
    predicted[:unknown] = torch.nan
    scores = photo_scores(predicted, truth, valid, torch.ones(32, 32, dtype=torch.int32))
    panorama = panorama_scores(predicted.norm(dim=-1), distance, valid)
    for errors in (*scores.values(), *panorama.values()):
        assert (errors["rel"], 1 - errors["delta1"]) == pytest.approx((unknown / 32,) * 2, abs=1e-3)


def test_the_scored_view_matches_the_authors():
    given = np.load(REFERENCE / "view_warp.npz")
    (fx, _, cx), (_, fy, cy), _ = given["intrinsics"].tolist()
    camera = Pinhole(90 * fx, 40 * fy, 90 * cx - 0.5, 40 * cy - 0.5, 90, 40)
    sample = Sample.from_distance(given["image"], given["depth"], camera)
    view = benchmark_view(sample, Benchmark((48, 24)))
    focals = view.camera.fx / 48, view.camera.fy / 24
    np.testing.assert_allclose(focals, given["out_intrinsics"].diagonal()[:2], rtol=1e-4)
    scored = given["out_mask"]
    np.testing.assert_array_equal(np.isfinite(view.range), scored)
    gaps = np.abs(view.distance[scored] / given["out_depth"][scored] - 1)
    assert (gaps > 1e-4).mean() < 0.005 and gaps.max() < 0.01  # two pixels can tie for nearest
    assert np.abs(view.rgb - given["out_image"].astype(int))[1:-1, 1:-1].max() <= 2


def test_small_objects_are_not_scored(tmp_path):
    published.moge(tmp_path)
    sample = Dataset(tmp_path, "moge").read(0)
    large, small = (
        benchmark_view(sample, Benchmark(s, objects=True)) for s in ((128, 96), (32, 24))
    )
    assert (large.segments == 1).mean() > 0.4 and (small.segments == NO_SEGMENT).all()


@pytest.mark.parametrize("intrinsics", [False, True])
def test_a_perfect_network_scores_no_error_even_where_it_sees_sky(tiny, intrinsics, tmp_path):
    camera = Pinhole.centred(150, 224, 168)
    write_sample(tmp_path / "a", Sample(*room().render(camera), camera))

    def network(views):
        truth = perfect(room(), pinhole_rays(camera, 224, 168)[None])
        truth.finite[:, :50] = 0
        return Prediction(truth.points, truth.finite)

    evaluation = Evaluation(with_network(tiny, network), intrinsics, 192)
    scores = evaluation.report(Dataset(tmp_path), [0]).scores()
    assert len(scores) == 7 and max(errors["rel"] for errors in scores.values()) < 0.002
