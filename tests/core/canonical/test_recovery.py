import numpy as np
import pytest

from depthmaster_core.canonical.recovery import recover
from depthmaster_core.views import image_plane
from recipe import REFERENCE

HALF_DIAGONAL = 80  # of the 128×96 reference


@pytest.mark.parametrize("kind", ["free", "known"])
def test_fit_matches_the_authors(kind):
    reference = np.load(REFERENCE / "recovery.npz")
    given = float(reference["true_focal"]) / HALF_DIAGONAL if kind == "known" else None
    points = reference["points"] * reference["metric_scale"]
    depth, focal = recover(points, reference["mask"], 4 / 3, given, shifted=True)
    assert focal * HALF_DIAGONAL == pytest.approx(reference[f"{kind}_focal"], rel=0.005)
    finite = reference["mask"] > 0.5
    np.testing.assert_allclose(depth[finite], reference[f"{kind}_depth"][finite], rtol=0.005)


def point_map(depth, focal):
    return np.dstack([image_plane(*depth.shape) * (depth / focal)[..., None], depth]).astype(
        np.float32
    )


@pytest.mark.parametrize("seed", range(20))
def test_any_shift_and_focal_length_come_back(seed):
    rng = np.random.default_rng(seed)
    truth = rng.uniform(1, 5, (48, 64)) * 10 ** rng.uniform(-1, 1.5)
    focal, shift = rng.uniform(0.5, 4), rng.uniform(-3, 0.9) * truth.min()
    points = point_map(truth, focal) - np.float32([0, 0, shift])
    for given in (focal, None):
        depth, found = recover(points, np.ones(truth.shape), 4 / 3, given, shifted=True)
        np.testing.assert_allclose(depth, truth, rtol=2e-3)
        assert found == pytest.approx(focal, rel=2e-3)


def test_a_wall_seen_head_on_stays_where_the_network_put_it():
    depth, _ = recover(point_map(np.full((48, 64), 2.0), 1.2), np.ones((48, 64)), 4 / 3, None, True)
    np.testing.assert_allclose(depth, 2, rtol=1e-3)


def test_unshifted_depth_grows_with_the_true_focal_length():
    assumed = np.random.default_rng(0).uniform(1, 5, (48, 64))
    depth, _ = recover(point_map(assumed, 1.0), np.ones(assumed.shape), 4 / 3, 1.5, shifted=False)
    np.testing.assert_allclose(depth, 1.5 * assumed, rtol=1e-5)


def test_points_behind_the_camera_are_unknown():
    points = point_map(np.random.default_rng(0).uniform(1, 5, (48, 64)), 1.0)
    points[5, 5, 2] = -0.5
    depth, _ = recover(points, np.ones((48, 64)), 4 / 3, 1.0, shifted=True)
    assert np.isnan(depth[5, 5]) and np.isnan(depth).sum() == 1
