"""Analytic scenes through the whole estimator, with an oracle in place of the network."""

from dataclasses import replace

import numpy as np
import pytest

from depthmaster_core import DepthEstimator, DepthMasterError, Equirect, Pinhole, RadialTangential
from depthmaster_core.products.cloud import point_cloud
from depthmaster_core.products.edges import flying_pixels
from depthmaster_core.scene import EYE_HEIGHT, room
from depthmaster_core.views import Prediction
from oracle import BARE, cube_rays, equirect_rays, perfect, pinhole_rays, with_network

PHOTO = Pinhole.centred(400, 640, 480)


def panorama_oracle(scene):
    return lambda views: perfect(scene, cube_rays(views.shape[1]))


def photo_oracle(scene, camera):
    """Like the network, it takes the principal point for centred, and loses a shift along z."""

    def network(views):
        size = views.shape[2], views.shape[1]
        seen = perfect(scene, pinhole_rays(camera, *size)[None])
        centred = pinhole_rays(
            replace(camera, cx=(camera.width - 1) / 2, cy=(camera.height - 1) / 2), *size
        )
        return replace(
            seen, points=centred / centred[..., 2:] * seen.points[..., 2:] - np.float32([0, 0, 0.7])
        )

    return network


def blank(camera):
    return np.zeros((camera.height, camera.width, 3), np.uint8)


@pytest.mark.parametrize("width", [510, 2048])
def test_panorama_comes_back_everywhere(tiny, width):
    camera, rays = Equirect(width, width // 2), equirect_rays(width)
    result = with_network(tiny, panorama_oracle(BARE))(blank(camera), camera)
    np.testing.assert_allclose(result.range, BARE.range(rays), rtol=0.005)
    np.testing.assert_allclose(result.points, rays * result.range[..., None], atol=1e-5)
    assert result.range[width // 4, 3 * width // 4] == pytest.approx(2.5, rel=0.005)  # to the right
    assert result.range.dtype == np.float32 and not result.sky.any()


@pytest.mark.parametrize(
    ("camera", "calibrated"),
    [
        (PHOTO, True),
        (PHOTO, False),
        (Pinhole(500, 400, 290, 260, 640, 480), True),
        (Pinhole.centred(900, 1080, 1920), False),
    ],
)
def test_photo_comes_back_everywhere(tiny, camera, calibrated):
    result = with_network(tiny, photo_oracle(BARE, camera))(
        blank(camera), camera if calibrated else None
    )
    rays = pinhole_rays(camera, camera.width, camera.height)
    np.testing.assert_allclose(result.range, BARE.range(rays), rtol=0.005)
    np.testing.assert_allclose(result.depth, BARE.range(rays) * rays[..., 2], rtol=0.005)
    np.testing.assert_allclose(result.points, rays * BARE.range(rays)[..., None], atol=0.02)
    assert result.camera.fx == pytest.approx(camera.fx, rel=0.005)


@pytest.mark.parametrize("camera", [Equirect(1024, 512), PHOTO])
def test_sky_is_infinite_and_the_cloud_lies_on_surfaces(tiny, camera):
    scene = room(roof=False)
    rgb, truth = scene.render(camera)
    oracle = panorama_oracle(scene) if isinstance(camera, Equirect) else photo_oracle(scene, camera)
    result = with_network(tiny, oracle, tokens=324, normals=True)(rgb, camera)
    assert np.isinf(truth).mean() > 0.05 and (result.sky == np.isinf(truth)).mean() > 0.995
    assert np.array_equal(np.isposinf(result.range), result.sky)
    assert np.isnan(result.points[result.sky]).all() and np.isnan(result.normals[result.sky]).all()
    floor = np.abs(result.points[..., 1] - EYE_HEIGHT) < 0.005
    np.testing.assert_allclose(np.nanmedian(result.normals[floor], axis=0), (0, -1, 0), atol=0.01)

    def stray(cloud):
        points = np.stack([cloud[axis] for axis in "xyz"], axis=-1)
        distance = np.linalg.norm(points, axis=-1)
        return np.mean(np.abs(distance / scene.range(points / distance[:, None]) - 1) > 0.1)

    assert stray(point_cloud(result)) < 1e-4 < 1e-3 < stray(point_cloud(result, edge_tolerance=0))
    assert len(point_cloud(result)) > 0.9 * (np.isfinite(truth) & ~flying_pixels(truth, 0.08)).sum()


@pytest.mark.parametrize("k1", [-0.25, 0.2])
def test_distortion_is_removed_before_the_network(tiny, k1):
    """The picture's colour is the direction that it was seen in."""
    lens = replace(PHOTO, lens=RadialTangential((k1, 0.05, 0.003, 0, 0)))
    shown = []
    estimator = with_network(
        tiny, lambda views: shown.append(views) or photo_oracle(BARE, PHOTO)(views)
    )
    result = estimator(np.rint(127.5 + 127 * lens.rays()).astype(np.uint8), lens)
    known = np.isfinite(result.depth)
    assert result.camera == PHOTO and known.all() == (k1 < 0) and not result.sky.any()
    assert np.abs(result.color - (127.5 + 127 * pinhole_rays(PHOTO, 640, 480)))[known].max() < 1.5
    view = shown[0][0]
    assert (
        np.median(np.abs(view - (127.5 + 127 * pinhole_rays(PHOTO, view.shape[1], view.shape[0]))))
        < 0.5
    )


@pytest.mark.parametrize("camera", [Equirect(128, 64), PHOTO, None])
@pytest.mark.parametrize("fault", [np.nan, np.inf, 0])
def test_a_failed_network_gives_unknown_never_free_space(tiny, camera, fault):
    def network(views):
        return Prediction(
            np.full(views.shape, fault, np.float32), np.zeros(views.shape[:3], np.float32)
        )

    result = with_network(tiny, network, tokens=16)(blank(camera or PHOTO), camera)
    assert result.is_unknown and np.isnan(result.range).all() and not result.sky.any()


@pytest.mark.parametrize("camera", [Equirect(128, 64), PHOTO])
def test_a_failed_mask_is_not_taken_for_a_surface(tiny, camera):
    def network(views):
        return Prediction(
            np.ones(views.shape, np.float32), np.full(views.shape[:3], np.nan, np.float32)
        )

    assert with_network(tiny, network, tokens=16)(blank(camera), camera).is_unknown


def test_wrong_use_is_explained(tiny):
    estimator = DepthEstimator(tiny, backend="torch", tokens=9)
    with pytest.raises(DepthMasterError, match="uint8 RGB array, not float32"):
        estimator(np.zeros((8, 8, 3), np.float32))
    with pytest.raises(DepthMasterError, match="image is 8x8, but its camera is 640x480"):
        estimator(np.zeros((8, 8, 3), np.uint8), PHOTO)
    with pytest.raises(DepthMasterError, match="tokens is 0"):
        DepthEstimator(tiny, tokens=0)
    result = estimator(blank(Equirect(64, 32)), Equirect(64, 32))
    with pytest.raises(DepthMasterError, match="use range"):
        _ = result.depth
    with pytest.raises(DepthMasterError, match="normals=True"):
        _ = result.normals
