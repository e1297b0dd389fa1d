"""The shipped weights, scored against the truth."""

import numpy as np
import pytest

from depthmaster_core import Equirect, Pinhole
from depthmaster_core.files import read_image
from depthmaster_core.scene import room
from depthmaster_training.data.sample import find_samples
from depthmaster_training.evaluation import averaged, score_sample
from depthmaster_training.rendering.panoramas import render_panoramas
from depthmaster_training.rendering.textures import Textures


def abs_rel(estimator, folders):
    scores = [score_sample(estimator, folder, intrinsics=True) for folder in folders]
    return averaged(scores)["depth_metric"]["rel"]


def test_nyu(small, real_data):
    assert abs_rel(small, find_samples(real_data / "rgbd/nyu/val")) <= 0.125


def test_unseen_generated_panoramas(small, tmp_path):
    assert abs_rel(small, render_panoramas(tmp_path, 20, 3, 1024, Textures())) <= 0.15


@pytest.mark.parametrize(
    ("name", "least", "most"), [("noon_grass", 0.4, 0.5), ("lebombo", 0, 0.01)]
)
def test_real_panoramas_have_flat_floors_and_sky_only_outdoors(small, real_data, name, least, most):
    result = small(read_image(real_data / f"photos360/{name}.jpg"), Equirect(1024, 512))
    assert least <= result.sky.mean() <= most
    floor = result.points[340:, :, 1]
    assert np.median(np.abs(floor / np.median(floor) - 1)) < 0.03


def test_focal_length_is_estimated(small):
    rgb, _ = room().render(Pinhole.centred(280, 400, 300))
    assert small(rgb).camera.fx == pytest.approx(280, rel=0.2)
