import cv2
import numpy as np
import pytest

from depthmaster_core import DepthMasterError, Equidistant, Equirect, Pinhole, RadialTangential
from oracle import equirect_rays

BARREL = RadialTangential((-0.28, 0.07, 0.002, -0.001, 0))
CAMERAS = [
    Equirect(256, 128),
    Pinhole(500, 480, 310, 250, 640, 480),
    Pinhole(500, 480, 310, 250, 640, 480, BARREL),
    Pinhole(400, 400, 320, 240, 640, 480, Equidistant((0.02, -0.01, 0.003, 0))),
]


@pytest.mark.parametrize("camera", CAMERAS)
def test_pixels_survive_the_round_trip(camera):
    pixels = np.random.default_rng(0).uniform(0, (camera.width - 1, camera.height - 1), (500, 2))
    rays = camera.unproject(pixels)
    np.testing.assert_allclose(np.linalg.norm(rays, axis=-1), 1)
    np.testing.assert_allclose(camera.project(3 * rays), pixels, atol=1e-3)


@pytest.mark.parametrize("camera", CAMERAS)
def test_a_resized_camera_sees_the_same_rays(camera):
    half = camera.resized(camera.width // 2, camera.height // 2)
    np.testing.assert_allclose(
        half.unproject(np.array([[10.0, 20]])), camera.unproject(np.array([[20.5, 40.5]]))
    )


def test_equirect_looks_forward_in_the_middle_and_right_beyond_it():
    np.testing.assert_allclose(Equirect(64, 32).rays(), equirect_rays(64), atol=1e-6)
    pixels = Equirect(64, 32).project(np.array([[0.0, 0, 1], [1, 0, 0], [0, -1, 1]]))
    np.testing.assert_allclose(pixels, [[31.5, 15.5], [47.5, 15.5], [31.5, 7.5]])


def test_distortion_is_opencvs():
    rays = np.array([[0.4, -0.3, 1.0], [-0.5, 0.1, 2.0]])
    k = np.array([[500.0, 0, 310], [0, 480, 250], [0, 0, 1]])
    expected, _ = cv2.projectPoints(
        rays, np.zeros(3), np.zeros(3), k, np.array(BARREL.coefficients)
    )
    np.testing.assert_allclose(CAMERAS[2].project(rays), expected[:, 0])


def test_rays_behind_the_lens_or_past_its_fold_have_no_pixel():
    camera = Pinhole(500, 500, 320, 240, 640, 480, RadialTangential((-0.4, 0, 0, 0)))
    assert not camera.contains(camera.project(np.array([[0.0, 0, -1], [1.5, 0, 1]]))).any()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Equirect(1920, 1080), "1920x1080, but an equirect panorama is 2:1"),
        (lambda: Pinhole(0, 1, 1, 1, 4, 4), "positive focal"),
        (lambda: Pinhole(1, 1, np.nan, 1, 4, 4), "finite centre"),
        (lambda: RadialTangential((0.1, 0.2)), "distortion coefficients"),
        (lambda: Equidistant((0, 0, 0, np.nan)), "distortion coefficients"),
    ],
)
def test_impossible_cameras_are_refused(make, message):
    with pytest.raises(DepthMasterError, match=message):
        make()
