"""Each frame on its own. The results are wrong by a known factor, which must be undone."""

import numpy as np
import pytest

from depthmaster_core import DepthMasterError, Mount
from depthmaster_core.scale.anchors import Anchors, cone_points
from depthmaster_core.scale.keeper import ScaleKeeper
from depthmaster_core.scale.settings import Scale
from depthmaster_core.scene import EYE_HEIGHT, Box, Scene, room
from oracle import cube_rays, perfect, with_network
from staging import FISHEYE, FLOOR, GREY, PANORAMA, PHOTO, perfect_result

WALL = Box((-9, 9), (0, 9), (1.6, 2), GREY)


def seen(scene, camera=PHOTO, wrong=0.8, **options):
    return perfect_result(scene, camera, tokens=64, **options).scaled(wrong)


def state_of(result, anchors=None, **settings):
    return ScaleKeeper(Scale(**settings)).update(result, None, anchors)


def lidar(outliers=0.0):
    """A ring 0.3 m under the camera, most of which a photo does not see."""
    rng, angles = np.random.default_rng(0), np.radians(np.arange(360))
    rays = np.stack([np.sin(angles), 0 * angles, np.cos(angles)], axis=-1)
    ranges = room().range(rays, (0, 0.3, 0))
    ranges = np.where(rng.random(360) < outliers, rng.uniform(0.1, 20, 360), ranges)
    return rays * ranges[:, None] + (0, 0.3, 0)


@pytest.mark.parametrize(
    ("camera", "mount", "height"),
    [
        (PANORAMA, Mount(), 0.2),
        (PANORAMA, Mount(roll=180, pitch=20), 2.0),
        (FISHEYE, Mount(pitch=10, yaw=90), 0.6),
        (PHOTO, Mount(), 0.2),
        (PHOTO, Mount(roll=5, pitch=30, yaw=-55), 1.3),  # the table fills more of it than the floor
        (PHOTO, Mount(pitch=90), 1.0),
    ],
)
def test_the_height_gives_the_scale(camera, mount, height):
    result = seen(room(), camera, mount=mount, eye=(0, EYE_HEIGHT - height, 0))
    state = state_of(result, camera_height=height)
    assert (state.source, state.factor) == ("floor", pytest.approx(1.25, rel=0.01))


def test_a_mounting_may_be_a_little_wrong_and_much_is_named():
    result = seen(room(), mount=Mount(pitch=20))
    result.mount = Mount(roll=1, pitch=19)
    assert state_of(result, camera_height=1.3).factor == pytest.approx(1.25, rel=0.04)
    result.mount = Mount(pitch=5)
    assert "mounting" in state_of(result, camera_height=1.3).reason


@pytest.mark.parametrize(
    ("boxes", "pitch", "reason"),
    [
        ([WALL], 0, "no floor"),
        ([], -45, "no floor"),
        ([WALL, Box((-9, 9), (0.7, 0.74), (0, 1.6), GREY)], 25, "furniture"),
        (
            [Box((-9, 9), (0.3, 0.34), (0, 1.5), GREY), Box((-9, 9), (0, 9), (2, 3), GREY)],
            25,
            "beneath",
        ),
    ],
)
def test_without_a_floor_the_height_declines(boxes, pitch, reason):
    result = seen(Scene([FLOOR, *boxes]), wrong=1, mount=Mount(pitch=pitch))
    state = state_of(result, camera_height=EYE_HEIGHT, factor=1.1)
    assert state.lost and state.factor == 1.1 and reason in state.reason


def test_a_broad_floor_may_correct_much_but_not_centimetres():
    result = seen(Scene([FLOOR]), wrong=0.5)
    assert state_of(result, camera_height=1.3).factor == pytest.approx(2, rel=0.01)
    assert "units" in state_of(result, camera_height=130).reason


@pytest.mark.parametrize("camera", [PHOTO, PANORAMA, FISHEYE])
def test_points_give_the_scale_despite_outliers_and_win_over_the_floor(camera):
    points = np.vstack([lidar(outliers=0.3), np.full((9, 3), np.nan), np.zeros((9, 3))])
    state = state_of(seen(room(), camera), points, camera_height=2)
    assert (state.source, state.factor) == ("points", pytest.approx(1.25, rel=0.01))


def test_poor_points_decline_and_leave_it_to_the_floor():
    result = seen(room())
    for points, reason in (
        (lidar(outliers=1), "agree"),
        (lidar()[150:210], "in view"),
        (np.empty((0, 3)), "in view"),
        (lidar() * 1000, "units"),
        (np.array([[0, 0, 0.5]]), "too few"),
    ):
        assert state_of(result, points).lost
        state = state_of(result, points, camera_height=1.3)
        assert state.source == "floor" and reason in state.reason


def test_an_echo_comes_from_the_nearest_thing_in_its_cone():
    post = Box((0.2, 0.35), (0, 3), (1.2, 1.3), GREY)
    cone = cone_points(np.hypot(0.2, 1.2), np.radians(30)) @ Mount().rotation
    state = state_of(seen(Scene([WALL, post])), Anchors(cone, nearest=True))
    assert state.factor == pytest.approx(1.25, rel=0.02)


def test_the_estimator_applies_anchors_and_a_fixed_factor(tiny):
    estimator = with_network(tiny, lambda v: perfect(room(), cube_rays(v.shape[1])), tokens=16)
    rgb = np.zeros((256, 512, 3), np.uint8)
    plain, anchored = estimator(rgb, PANORAMA), estimator(rgb, PANORAMA, anchors=1.5 * lidar())
    np.testing.assert_allclose(anchored.range, 1.5 * plain.range, rtol=0.01)
    fixed = estimator.stream(PANORAMA, scale=Scale(factor=3))(rgb, stamp=1.0)
    np.testing.assert_allclose(fixed.range, 3 * plain.range, rtol=1e-5)
    assert (anchored.scale.source, fixed.scale.source, fixed.scale.lost) == (
        "points",
        "network",
        False,
    )


def test_bad_input_is_named():
    for wrong in ({"camera_height": -1}, {"factor": 0}, {"smoothing": np.nan}, {"hold": np.inf}):
        with pytest.raises(DepthMasterError, match=next(iter(wrong))):
            Scale(**wrong)
    for points in (np.ones(3), np.ones((3, 5)), "scan"):
        with pytest.raises(DepthMasterError, match=r"\(N, 3\)"):
            Anchors(points)
