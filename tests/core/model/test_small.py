"""The shipped weights, scored against the truth."""

import numpy as np
import pytest

from depthmaster_core import DepthEstimator, Equirect, Pinhole
from depthmaster_core.cameras.camera import rotation
from depthmaster_core.canonical.sampler import Sampler
from depthmaster_core.files import images_in, read_image
from depthmaster_training.data.datasets import Dataset
from depthmaster_training.data.formats.samples import write_sample
from depthmaster_training.rendering.panoramas import render_panorama
from depthmaster_training.rendering.textures import Textures


@pytest.fixture(scope="module")
def small():
    """On the default path, as the model card's scores are."""
    return DepthEstimator("small")


def abs_rel(estimator, folder):
    dataset, errors = Dataset(folder), []
    for sample in map(dataset.read, range(len(dataset))):
        found, true = estimator(sample.rgb, sample.camera).unmasked_distance(), sample.distance
        errors.append(np.abs(found / true - 1)[np.isfinite(true)].mean())
    return np.mean(errors)


def test_nyu(small, real_data):
    assert abs_rel(small, real_data / "rgbd/nyu/val") <= 0.12


def test_unseen_generated_panoramas(small, tmp_path):
    textures = Textures()
    for index in range(12):
        write_sample(tmp_path / str(index), render_panorama(3, index, 1024, textures))
    assert abs_rel(small, tmp_path) <= 0.15


@pytest.mark.parametrize(
    ("name", "least", "most"), [("noon_grass", 0.4, 0.5), ("lebombo", 0, 0.01)]
)
def test_real_panoramas_have_flat_floors_and_sky_only_outdoors(small, real_data, name, least, most):
    result = small(read_image(real_data / f"photos360/{name}.jpg"), Equirect(1024, 512))
    assert least <= result.sky.mean() <= most
    floor = result.points[340:, :, 1]
    assert np.median(np.abs(floor / np.median(floor) - 1)) < 0.03


@pytest.mark.parametrize("name", ["kiara_1_dawn", "forest_slope", "dancing_hall"])
def test_a_tripod_is_given_a_tripods_height(small, real_data, name):
    """Agreement with itself cannot show that a model's metres have run away."""
    result = small(read_image(real_data / f"photos360/{name}.jpg"), Equirect(1024, 512))
    assert 0.7 < np.median(result.points[400:, :, 1]) < 2.5


@pytest.mark.parametrize("focal", [180, 280, 400])
def test_focal_length_of_real_views_is_estimated(small, real_data, focal):
    """No constant answer passes at all three focal lengths."""
    rays = Pinhole.centred(focal, 400, 300).rays() @ rotation(0, -0.1, 0).T
    samplers = [
        Sampler(Equirect(1024, 512), rays @ rotation(yaw, 0, 0).T) for yaw in (0, 1.5, 3, 4.5)
    ]
    unseen = map(read_image, images_in(real_data / "photos360")[::3])
    found = np.array([small(sampler(photo)).camera.fx for photo in unseen for sampler in samplers])
    assert np.median(np.abs(found / focal - 1)) < 0.2
