import cv2
import numpy as np
import pytest

from depthmaster_core import Equirect, Pinhole
from depthmaster_core.errors import DepthMasterError
from depthmaster_core.scene import room
from depthmaster_training.data.sample import Sample
from depthmaster_training.refinement.fitting import ransac_line, scale_map
from depthmaster_training.refinement.refine import Settings, refine
from spoiling import guessed, measured, near_edges


@pytest.mark.parametrize("camera", [Pinhole.centred(260, 400, 300), Equirect(512, 256)])
def test_error_near_edges_halves_and_the_scale_stays(camera):
    rng, truth = np.random.default_rng(0), Sample(*room().render(camera), camera)
    true = truth.distance
    before = measured(true, rng)
    sample = Sample.from_distance(truth.rgb, before, camera)
    after = refine(sample, guessed(true, rng), Settings()).distance

    compared = near_edges(true) & np.isfinite(before) & np.isfinite(after)
    old, new = (np.abs(field / true - 1) for field in (before, after))
    assert compared.sum() > 0.6 * near_edges(true).sum()
    assert new[compared].mean() < 0.5 * old[compared].mean()
    assert np.nanmean(after / true) == pytest.approx(1, abs=0.02)
    assert np.nanmean(new[np.isnan(before)]) < 0.02 and np.isnan(after).mean() < 0.06


def test_a_prediction_blurrier_than_the_sensor_does_no_harm():
    camera = Pinhole.centred(260, 400, 300)
    truth = Sample(*room().render(camera), camera)
    after = refine(truth, cv2.GaussianBlur(truth.distance, (0, 0), 4), Settings()).distance
    assert np.nanmean(np.abs(after / truth.distance - 1)[near_edges(truth.distance)]) < 0.002


def test_the_sensor_outranks_the_model_away_from_edges_and_sky_is_never_invented():
    camera = Pinhole.centred(100, 128, 128)
    wall = np.tile(np.linspace(4, 5, 128, dtype=np.float32), (128, 1))
    sensed, predicted = wall.copy(), wall.copy()
    sensed[40:80, 40:80] = 1  # an obstacle that the model misses
    sensed[:10], sensed[-10:], predicted[-30:] = np.inf, np.nan, np.inf
    sample = Sample.from_distance(np.zeros((128, 128, 3), np.uint8), sensed, camera)
    after = refine(sample, predicted, Settings()).distance
    np.testing.assert_allclose(after[47:73, 47:73], 1, rtol=1e-5)
    np.testing.assert_allclose(after[105:116], wall[105:116], rtol=1e-5)
    assert np.isinf(after[:10]).all() and np.isnan(after[-10:]).all()


def test_the_line_ignores_outliers_near_and_far():
    rng = np.random.default_rng(0)
    predicted = np.exp(rng.uniform(0, 4, 5000))
    sensed = (2.5 * predicted + 1) * np.where(rng.random(5000) < 0.4, rng.uniform(0.2, 3, 5000), 1)
    assert ransac_line(predicted, sensed) == pytest.approx((2.5, 1), rel=0.02)
    assert ransac_line(np.full(99, 2.0), np.full(99, 5.0)) @ np.array([2, 1]) == pytest.approx(5)
    with pytest.raises(DepthMasterError, match="only 9 pixels"):
        ransac_line(predicted[:9], sensed[:9])


def test_the_scale_map_follows_a_bend_but_not_outliers_and_closes_around_a_panorama():
    rng, initial = np.random.default_rng(0), np.full((64, 128), 3.0)
    bend = np.broadcast_to(1 + 0.2 * np.sin(np.arange(128) * 2 * np.pi / 128), (64, 128))
    sensed = initial * bend * np.where(rng.random((64, 128)) < 0.15, 2, 1)
    sensed[:, :6] = sensed[:, -6:] = np.nan
    np.testing.assert_allclose(scale_map(initial, sensed, 1.0, wrap=True), bend, atol=0.02)
