import cv2
import numpy as np
import pytest

from depthmaster_core import (
    DepthMasterError,
    DoubleSphere,
    DualFisheye,
    Equidistant,
    Equirect,
    ExtendedUnified,
    Fisheye,
    Mei,
    Pinhole,
    RadialTangential,
)
from lenses import BARREL, CAMERAS, KANNALA, RATIONAL
from oracle import equirect_rays, unit

K = np.array([[500.0, 0, 310], [0, 480, 250], [0, 0, 1]])


def random_rays(rng, degrees, count=300):
    off, around = rng.uniform(0, np.radians(degrees), count), rng.uniform(0, 2 * np.pi, count)
    return np.stack([np.sin(off) * np.cos(around), np.sin(off) * np.sin(around), np.cos(off)], -1)


@pytest.mark.parametrize("name", CAMERAS)
def test_pixels_survive_the_round_trip(name):
    camera = CAMERAS[name]
    pixels = np.random.default_rng(0).uniform(0, (camera.width - 1, camera.height - 1), (500, 2))
    rays = camera.unproject(pixels)
    imaged = np.isfinite(rays[:, 0])
    assert imaged.mean() > 0.5
    np.testing.assert_allclose(np.linalg.norm(rays[imaged], axis=-1), 1, rtol=1e-6)
    if isinstance(camera, DualFisheye):  # whose rim is taken from the other lens
        imaged &= np.abs(rays[:, 2]) > 0.02
    np.testing.assert_allclose(camera.project(3 * rays[imaged]), pixels[imaged], atol=1e-3)


@pytest.mark.parametrize("seed", range(10))
def test_rays_survive_the_round_trip_through_any_lens(seed):
    rng = np.random.default_rng(seed)
    u = rng.uniform
    for lens, degrees in [
        (RadialTangential((u(-0.3, 0.3), u(0, 0.1), *u(-0.01, 0.01, 2), u(0, 0.02))), 40),
        (Equidistant(u(-1, 1, 4) * (0.04, 0.004, 4e-4, 4e-5)), 105),
        (DoubleSphere((u(-0.3, 0.1), u(0.5, 0.62))), 100),
        (ExtendedUnified((u(0.5, 0.7), u(0.9, 1.2))), 100),
        (Mei((u(1, 2.5), u(-0.05, 0.3), u(0, 1.5), *u(-0.003, 0.003, 2))), 95),
    ]:
        camera, rays = Fisheye(*u(200, 900, 4), 1000, 800, lens, 360), random_rays(rng, degrees)
        np.testing.assert_allclose(camera.unproject(camera.project(rays)), rays, atol=1e-6)


@pytest.mark.parametrize("name", CAMERAS)
def test_a_resized_camera_sees_the_same_rays(name):
    camera = CAMERAS[name]
    twice = camera.resized(2 * camera.width, 2 * camera.height)
    rays = camera.unproject(np.array([[130.0, 70]]))
    assert np.isfinite(rays).all()
    np.testing.assert_allclose(twice.unproject(np.array([[260.5, 140.5]])), rays, atol=1e-6)


def test_equirect_looks_forward_in_the_middle_and_right_beyond_it():
    np.testing.assert_allclose(Equirect(64, 32).rays(), equirect_rays(64), atol=1e-6)
    pixels = Equirect(64, 32).project(np.array([[0.0, 0, 1], [1, 0, 0], [0, -1, 1]]))
    np.testing.assert_allclose(pixels, [[31.5, 15.5], [47.5, 15.5], [31.5, 7.5]])


def test_a_cropped_panorama_is_rows_of_the_whole_one():
    band = Equirect(72, 21, top=60, bottom=-45)
    np.testing.assert_allclose(band.rays(), equirect_rays(72)[6:27], atol=1e-6)
    assert band.contains(band.project(equirect_rays(72))).all(axis=1).sum() == 21


@pytest.mark.parametrize("lens", [BARREL, RATIONAL, KANNALA])
def test_projection_is_opencvs(lens):
    is_fisheye, still = lens is KANNALA, np.zeros(3)
    rays = 2 * random_rays(np.random.default_rng(0), 89 if is_fisheye else 40)
    project = cv2.fisheye.projectPoints if is_fisheye else cv2.projectPoints
    expected, _ = project(rays[:, None], still, still, K, np.array(lens.coefficients))
    found = Pinhole(500, 480, 310, 250, 640, 480, lens).project(rays)
    np.testing.assert_allclose(found, expected.reshape(-1, 2), atol=1e-3)


def test_mei_is_opencvs_pinhole_behind_a_unit_sphere():
    rays, d = random_rays(np.random.default_rng(0), 100), (0.02, 1.65, 0.004, -0.003)
    expected, _ = cv2.projectPoints(rays, np.zeros(3), np.array([0, 0, 2.2]), K, np.array(d))
    found = Fisheye(500, 480, 310, 250, 640, 480, Mei((2.2, *d)), 210).project(5 * rays)
    np.testing.assert_allclose(found, expected.reshape(-1, 2), atol=1e-6)


def test_the_spheres_agree_with_their_closed_inverses():
    """Usenko, Demmel and Cremers (2018) give both."""
    plane = np.random.default_rng(0).uniform(-1.3, 1.3, (200, 2))
    r2, (xi, alpha, beta) = (plane**2).sum(axis=1), (-0.2, 0.58, 1.1)

    def lifted(beta):
        root = np.sqrt(1 - (2 * alpha - 1) * beta * r2)
        return np.c_[plane, (1 - beta * alpha**2 * r2) / (alpha * root + 1 - alpha)]

    found = ExtendedUnified((alpha, beta)).unproject(plane)
    np.testing.assert_allclose(found, unit(lifted(beta)), atol=1e-6)
    z = lifted(1)[:, 2]
    factor = (z * xi + np.sqrt(z * z + (1 - xi * xi) * r2)) / (z * z + r2)
    expected = factor[:, None] * lifted(1) - (0, 0, xi)
    np.testing.assert_allclose(DoubleSphere((xi, alpha)).unproject(plane), expected, atol=1e-6)


@pytest.mark.parametrize(("preset", "height"), [("insta360", 960), ("theta", 1080)])
def test_presets_have_the_front_on_the_right_and_the_ground_in_the_middle(preset, height):
    camera = getattr(DualFisheye, preset)(1920, height)
    ahead, behind = camera.project(np.array([[0.0, 0, 1], [0, 0, -1]]))
    np.testing.assert_allclose([ahead, behind], [[1439.5, 479.5], [479.5, 479.5]], atol=1e-3)
    assert (np.abs(camera.project(np.array([[0.0, 9, 1], [0, 9, -1]]))[:, 0] - 960) < 90).all()
    assert camera.project(np.array([1.0, 0, 1]))[1] > 600


def test_the_theta_preset_joins_a_real_frames_lenses(real_data):
    camera, turn = DualFisheye.theta(1920, 1080), np.linspace(0, 2 * np.pi, 360)
    seam = np.stack([np.cos(turn), np.sin(turn), 0 * turn], -1)[None].astype(np.float32)
    grey = cv2.blur(cv2.imread(str(real_data / "fisheye/theta_s/image.jpg"), 0), (9, 9))
    front, back = (
        cv2.remap(grey, lens.project(seam @ mount.turn), None, cv2.INTER_LINEAR)
        for lens, mount in ((camera.front, camera.front_mount), (camera.back, camera.back_mount))
    )
    assert np.corrcoef(front, back)[0, 1] > 0.9


def test_rays_behind_the_lens_or_past_its_fold_have_no_pixel():
    camera = Pinhole(500, 500, 320, 240, 640, 480, RadialTangential((-0.4, 0, 0, 0)))
    assert not camera.contains(camera.project(np.array([[0.0, 0, -1], [1.5, 0, 1]]))).any()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Equirect(1920, 1080), "1920x1080, but an equirect panorama is 2:1"),
        (lambda: Equirect(360, 100, 60, -60), "3:1 from latitude 60° to -60°"),
        (lambda: Equirect(360, 120, -60, 60), "latitudes fall"),
        (lambda: DualFisheye.insta360(1920, 1080), "an Insta360's is 2:1"),
        (lambda: DualFisheye(CAMERAS["MEI"], CAMERAS["MEI"]), "their own centres"),
        (lambda: Fisheye(1, 1, 1, 1, 4, 4, KANNALA, fov=3.14), "degrees"),
        (lambda: Mei((-1,)), "forms no image"),
        (lambda: Pinhole(0, 1, 1, 1, 4, 4), "positive focal"),
        (lambda: Pinhole(1, 1, np.nan, 1, 4, 4), "finite centre"),
        (lambda: RadialTangential((0.1, 0.2)), "distortion coefficients"),
        (lambda: Equidistant((0, 0, 0, np.nan)), "distortion coefficients"),
    ],
)
def test_impossible_cameras_are_refused(make, message):
    with pytest.raises(DepthMasterError, match=message):
        make()
