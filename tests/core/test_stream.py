"""Every camera and mounting through a stream, with an oracle in place of the network."""

import threading
import time
from dataclasses import replace

import numpy as np
import pytest

from depthmaster_core import (
    DepthMasterError,
    DualFisheye,
    Equirect,
    Fisheye,
    Mount,
    Pinhole,
    Scale,
    VirtualCamera,
)
from depthmaster_core.files import write_image
from depthmaster_core.scene import EYE_HEIGHT, Box, Scene, room
from depthmaster_core.turns import Turns
from lenses import CAMERAS
from oracle import BARE, Reader, cube_rays, painted, pinhole_rays, unit, with_network

MOUNTS = [Mount(), Mount(roll=180), Mount(roll=-90, pitch=10), Mount(roll=35, pitch=25, yaw=-70)]
PHOTO = Pinhole.centred(200, 320, 240)


@pytest.fixture(scope="module")
def reader():
    return Reader(BARE)


@pytest.fixture(scope="module")
def estimator(tiny, reader):
    return with_network(tiny, reader, tokens=324, normals=True)


def level_rays(camera, mount):
    return camera.rays() @ mount.turn.T


def frame(camera, mount=MOUNTS[0]):
    return painted(level_rays(with_margin(camera), mount))


def with_margin(camera):
    """A real image circle reaches a little past the field of view that is used."""
    if isinstance(camera, DualFisheye):
        return replace(camera, front=with_margin(camera.front), back=with_margin(camera.back))
    return replace(camera, fov=camera.fov + 4) if isinstance(camera, Fisheye) else camera


def assert_true_range(result, mount):
    known = ~np.isnan(result.range)
    truth = BARE.range(level_rays(result.camera, mount)[known])
    np.testing.assert_allclose(result.range[known], truth, rtol=0.01)
    return known


@pytest.mark.parametrize("mount", MOUNTS, ids=str)
@pytest.mark.parametrize("name", CAMERAS)
def test_the_scene_comes_back_through_every_camera_and_mount(estimator, reader, name, mount):
    camera = CAMERAS[name]
    result = estimator.stream(camera, mount)(frame(camera, mount))
    known, rays = assert_true_range(result, mount), level_rays(result.camera, mount)
    if isinstance(camera, Pinhole):
        assert result.camera.lens is None and known.mean() > 0.95
    else:
        assert result.camera == camera and np.array_equal(known, np.isfinite(rays[..., 0]))
    assert abs(reader.right[1]) < 0.01 and not result.sky.any()  # the network saw it upright
    assert np.abs(result.color.astype(int) - painted(rays))[known].max() <= 2
    assert not result.color[~known].any() or not isinstance(camera, Pinhole)
    assert np.array_equal(np.isfinite(result.points).all(axis=-1), known)
    along_an_axis = np.abs(result.normals[known] @ mount.turn.T).max(axis=-1)
    assert np.median(along_an_axis) > 0.999


@pytest.mark.parametrize("name", ["equirect", "insta360", "theta"])
def test_a_whole_sphere_gives_the_same_faces_however_it_is_mounted(estimator, reader, name):
    estimator.stream(CAMERAS[name], MOUNTS[3])(frame(CAMERAS[name], MOUNTS[3]))
    assert np.abs(reader.views.astype(int) - painted(cube_rays(252))).max() <= 2


@pytest.mark.parametrize("name", ["equidistant", "double sphere", "MEI"])
def test_the_network_is_never_shown_the_black_around_a_lens(estimator, reader, name):
    estimator.stream(CAMERAS[name], MOUNTS[3])(frame(CAMERAS[name], MOUNTS[3]))
    assert (np.linalg.norm(reader.views - 127.5, axis=-1) < 180).all()


def test_a_mount_is_rep_103s():
    ahead, right = np.array([0, 0, 1]), np.array([1, 0, 0])
    np.testing.assert_allclose(Mount(pitch=30).rotation @ ahead, (0.75**0.5, 0, -0.5), atol=1e-6)
    np.testing.assert_allclose(Mount(yaw=90).rotation @ ahead, (0, 1, 0), atol=1e-6)
    np.testing.assert_allclose(Mount(roll=90).rotation @ right, (0, 0, -1), atol=1e-6)
    for angles in [
        *np.random.default_rng(0).uniform(-180, 180, (50, 3)),
        (20, 90, 50),
        (0, -90, 9),
    ]:
        rotation = Mount(*angles).rotation
        np.testing.assert_allclose(Mount.from_rotation(rotation).rotation, rotation, atol=1e-4)


@pytest.mark.parametrize("name", ["off centre", "barrel", "MEI", "equirect"])
def test_the_body_is_unknown_at_any_size(estimator, name, tmp_path):
    camera, mount = CAMERAS[name], MOUNTS[1]
    mask = np.zeros((camera.height * 2, camera.width * 2), np.uint8)
    mask[: camera.height // 2] = 255
    write_image(tmp_path / "body.png", mask)
    size = camera.width // 2, camera.height // 2
    result = estimator.stream(camera, mount, tmp_path / "body.png", size)(frame(camera, mount))
    assert result.range.shape == result.color.shape[:2] == size[::-1]
    known, rays = assert_true_range(result, mount), result.camera.rays()
    rows = camera.project(rays)[..., 1] - (camera.height / 4 - 0.5)
    along = result.maps.range_along(rays)
    assert not known[rows < -0.5].any() and known[rows > 1.5].all()
    assert np.isnan(along[rows < -0.5]).all()
    np.testing.assert_allclose(along[rows > 1.5], result.range[rows > 1.5], rtol=0.002)


@pytest.mark.parametrize("mount", MOUNTS[:3], ids=str)
def test_an_estimated_focal_length_is_held(estimator, mount):
    stream, held = estimator.stream(mount=mount, size=(160, 120)), []
    for focal in [200, 206, 194, 210, 191, 203]:
        result = stream(frame(Pinhole.centred(focal, 320, 240), mount))
        held.append((stream.estimated_focal, 2 * result.camera.fx))
    assert np.ptp(held) < 1e-9 and held[0][0] == pytest.approx(200, rel=0.01)
    stream.camera = PHOTO
    assert_true_range(stream(frame(PHOTO, mount)), mount)
    assert stream.estimated_focal is None


def test_a_frame_without_a_surface_leaves_the_focal_length(tiny):
    network = Reader(BARE)
    stream = with_network(tiny, network, tokens=36).stream()
    before = stream(frame(PHOTO)).camera
    network.scene = Scene([Box((0, 1), (0, 1), (-2, -1), (0, 0, 0))])
    result = stream(frame(PHOTO))
    assert result.is_unknown and result.camera == before and stream.estimated_focal == before.fx


def test_the_camera_may_change_in_mid_stream(estimator):
    stream = estimator.stream()
    for stamp, camera in enumerate([PHOTO, PHOTO.resized(160, 120), CAMERAS["MEI"], PHOTO]):
        stream.camera = camera
        assert_true_range(stream(frame(camera), stamp / 30), Mount())


def test_a_bad_first_estimate_is_not_held_for_ever(estimator):
    stream = estimator.stream()
    for focal in [300] + [200] * 12:
        result = stream(frame(Pinhole.centred(focal, 320, 240)))
    assert stream.estimated_focal == pytest.approx(200, rel=0.09)
    rays = result.camera.rays(7)
    np.testing.assert_allclose(result.maps.range_along(rays), result.range[::7, ::7], rtol=0.002)


@pytest.mark.parametrize("name", ["barrel", "double sphere"])
def test_scaled_and_thinned_results(estimator, name):
    result = estimator(frame(CAMERAS[name]), CAMERAS[name])
    thin = result.scaled(2).thinned(1000)
    assert 800 < thin.range.size <= 1000 and result.scaled(2).scale.factor == 2
    expected = 2 * result.points[:: thin.stride, :: thin.stride]
    np.testing.assert_allclose(thin.points, expected, atol=0.01)
    np.testing.assert_allclose(result.maps.thinned_color(3), result.color[::3, ::3], atol=1)


def test_anchors_and_height_set_the_scale(estimator):
    camera = CAMERAS["equirect"]
    rays = camera.rays()[80, ::4]
    result = estimator(frame(camera), camera, anchors=1.5 * rays * BARE.range(rays)[:, None])
    assert result.scale.source == "points" and result.range[80, 240] == pytest.approx(3.75, 0.01)
    stream = estimator.stream(camera, MOUNTS[3])
    stream.scale = Scale(camera_height=EYE_HEIGHT / 2)
    scale = stream(frame(camera, MOUNTS[3]), stamp=1).scale
    assert scale.source == "floor" and scale.factor == pytest.approx(0.5, 0.01)


@pytest.mark.parametrize("name", ["equirect", "theta", "equidistant"])
def test_a_virtual_camera_is_upright_and_blind_where_the_real_one_is(estimator, name):
    camera, mount = CAMERAS[name], Mount(roll=160, pitch=15, yaw=20)
    virtual = VirtualCamera(Mount(yaw=90), fov=90, size=(120, 80))
    view = virtual.cut(estimator.stream(camera, mount)(frame(camera, mount)))
    assert view.camera == Pinhole.centred(view.camera.fx, 120, 80)
    x, y, z = np.moveaxis(pinhole_rays(Pinhole.centred(60, 120, 80), 120, 80), -1, 0)
    leftwards, known = np.stack([-z, y, x], -1), ~np.isnan(view.depth)
    assert known.mean() > 0.6 and known.all() == (name != "equidistant")
    np.testing.assert_allclose(view.depth[known], (BARE.range(leftwards) * z)[known], rtol=0.01)
    assert np.median(np.abs(view.color[known] - (127.5 + 127 * leftwards[known]))) < 1
    assert not view.color[~known].any()
    np.testing.assert_allclose(view.normals[40, 60], (0, 0, -1), atol=0.01)
    np.testing.assert_allclose(mount.turn @ virtual.rotation(mount)[:, 2], (-1, 0, 0), atol=1e-6)
    ahead, behind = view.scaled(2).maps.range_along(unit(np.array([[[0, 0, 1], [0, 0, -1]]])))[0]
    assert ahead == pytest.approx(3, 0.01) and np.isnan(behind)


def test_sky_reaches_a_virtual_camera(tiny):
    scene, camera = room(roof=False), CAMERAS["equirect"]
    result = with_network(tiny, Reader(scene), tokens=36)(frame(camera), camera)
    view = VirtualCamera(Mount(pitch=-90), fov=60, size=(16, 16)).cut(result)
    assert view.sky.all() and np.isposinf(view.depth).all()


def test_a_build_for_one_camera_does_not_stall_another(tiny):
    estimator, building, built = (
        with_network(tiny, Reader(BARE), tokens=16),
        threading.Event(),
        threading.Event(),
    )
    running = estimator.stream(PHOTO)
    running.prepare(320, 240)
    estimator.backend.engine = lambda *_: building.set() or (built.wait(30) and Reader(BARE))
    other = threading.Thread(target=estimator.stream(Equirect(64, 32)).prepare, args=(64, 32))
    other.start()
    assert building.wait(30) and not running(frame(PHOTO)).is_unknown and other.is_alive()
    built.set()
    other.join()


def test_turns_are_taken_in_the_order_asked():
    turns, served = Turns(), []

    def ask(name):
        with turns.take():
            served.append(name)

    with turns.take():
        for name in range(3):
            threading.Thread(target=ask, args=(name,)).start()
            while len(turns._queue) < name + 2:
                time.sleep(0.001)
    ask("again")
    assert served == [0, 1, 2, "again"]


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda e: e.stream(PHOTO, body_mask=np.eye(50))(frame(PHOTO)), "50x50, but the image"),
        (lambda e: e.stream(body_mask=np.ones((4, 4))), "hides everything"),
        (lambda e: e.stream(body_mask="absent.png"), "cannot read absent.png"),
        (lambda e: e.stream(size=(0, 4)), "a width and a height"),
        (lambda e: e.stream(Equirect(64, 32), size=(64, 48)).prepare(64, 32), "size is 64x48"),
        (lambda e: e.stream(mount=Mount(roll=np.nan)), "finite degrees"),
        (lambda e: e(frame(PHOTO), PHOTO).scaled(0), "positive"),
        (lambda e: e(frame(PHOTO), replace(CAMERAS["MEI"], cx=900)), "nothing is imaged"),
        (lambda e: VirtualCamera(fov=180), "fov is 180"),
        (lambda e: VirtualCamera().cut(e(frame(PHOTO), replace(PHOTO, cx=150))), "not from a pin"),
    ],
)
def test_wrong_use_is_explained(estimator, use, message):
    with pytest.raises(DepthMasterError, match=message):
        use(estimator)
