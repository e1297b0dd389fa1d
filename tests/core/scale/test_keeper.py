"""From frame to frame, with a network whose scale jitters."""

from dataclasses import replace

import numpy as np
import pytest

from depthmaster_core import DepthMasterError, Equirect, Mount, Pinhole
from depthmaster_core.products.scan import Scan, laser_scan
from depthmaster_core.scale.anchors import Anchors
from depthmaster_core.scale.keeper import ScaleKeeper
from depthmaster_core.scale.settings import Scale
from depthmaster_core.scene import EYE_HEIGHT, Box, Scene
from staging import FLOOR, GREY, perfect_result

PHOTO, DOWN = Pinhole.centred(120, 200, 150), Mount(pitch=10)
HALL = [
    FLOOR,
    *(Box(x, (0, 9), (-9, 9), GREY) for x in ((-3, -2), (3, 4))),
    *(Box((-9, 9), (0, 9), z, GREY) for z in ((-3, -2), (4, 5))),
]


def frame(ahead=0.0, camera=PHOTO, boxes=HALL, mount=DOWN):
    """Every surface is dappled, so that it can be followed."""
    scene, eye, rays = Scene(boxes), (0, 0, ahead), camera.rays() @ mount.turn.T
    points = eye + rays * np.minimum(scene.range(rays, eye), 99)[..., None]
    dapples = np.sin(points @ np.random.default_rng(0).normal(0, 5, (3, 12))).sum(axis=-1)
    rgb = (128 + 20 * dapples).clip(0, 255).astype(np.uint8)[..., None].repeat(3, axis=-1)
    return perfect_result(scene, camera, mount, eye, rgb=rgb, tokens=64)


@pytest.fixture(scope="module", params=[PHOTO, Equirect(300, 150)], ids=["photo", "panorama"])
def drive(request):
    """At 10 Hz and 1 m/s towards a wall, turning."""
    return [frame(0.1 * i, request.param, mount=Mount(pitch=10, yaw=i)) for i in range(16)]


def test_jitter_falls_threefold(drive):
    keeper, wrong = ScaleKeeper(Scale()), np.random.default_rng(1).normal(0, 0.03, len(drive))
    factors = [
        keeper.update(r.scaled(np.exp(wrong[i])), i / 10).factor for i, r in enumerate(drive)
    ]
    assert np.diff(wrong + np.log(factors)).std() < np.diff(wrong).std() / 3


def test_driving_at_a_wall_is_not_smoothed_away(drive):
    keeper = ScaleKeeper(Scale())
    factors = [keeper.update(result, i / 10).factor for i, result in enumerate(drive)]
    np.testing.assert_allclose(factors, 1, atol=0.015)
    assert keeper.update(drive[-1].scaled(1.05), 1.6).factor < 0.97  # it was following all along


@pytest.mark.parametrize("half_width", [0.2, 3])
def test_a_new_obstacle_shows_in_its_first_frame(half_width):
    keeper, empty = ScaleKeeper(Scale()), frame()
    for index in range(5):
        keeper.update(empty, index / 10)
    result = frame(boxes=[*HALL, Box((-half_width, half_width), (0, 2), (1, 1.2), GREY)])
    scan = laser_scan(result.scaled(keeper.update(result, 0.5).factor), Scan(EYE_HEIGHT))
    assert scan.ranges[np.abs(scan.angles).argmin()] == pytest.approx(1, abs=0.02)


def test_a_blank_obstacle_that_fills_most_of_the_view_is_not_held_back():
    keeper, background = ScaleKeeper(Scale()), frame().color.copy()
    background[:, 60:] = 90
    for index, z in enumerate(np.linspace(2, 1.5, 10)):
        scene = Scene([*HALL, Box((-z / 3, 3), (0, 9), (z, 3), GREY)])
        result = perfect_result(scene, PHOTO, DOWN, rgb=background, tokens=64)
        assert keeper.update(result, index / 10).factor == pytest.approx(1, abs=0.01)
    assert keeper.update(result.scaled(1.05), 1).factor < 0.97


def test_smoothing_resets_and_overrules_a_frame_only_so_far():
    still, other = frame(), frame(mount=Mount(pitch=10, yaw=150))

    def factor_after_a_while(result, stamp, settings=Scale()):  # noqa: B008
        keeper = ScaleKeeper(Scale())
        for index in range(10):
            keeper.update(still, 100 + index / 10)
        keeper.settings = settings
        return keeper.update(result, stamp).factor

    assert factor_after_a_while(still.scaled(0.95), 101) == pytest.approx(1.047, abs=0.005)
    assert factor_after_a_while(still.scaled(0.75), 101) == pytest.approx(1.15)
    for stamp in (100, 100.9, 110, None):
        assert factor_after_a_while(still.scaled(0.95), stamp) == 1
    assert factor_after_a_while(other.scaled(0.95), 101) == 1
    assert factor_after_a_while(frame(camera=PHOTO.resized(100, 75)).scaled(0.95), 101) == 1
    assert factor_after_a_while(still.scaled(0.95), 101, Scale(factor=2)) == 2
    with pytest.raises(DepthMasterError, match="stamp"):
        factor_after_a_while(still, np.nan)


@pytest.mark.parametrize("smoothing", [0, 1])
def test_the_last_good_scale_is_held_for_a_bounded_time(smoothing):
    keeper = ScaleKeeper(Scale(EYE_HEIGHT, smoothing=smoothing, hold=2.5))
    floor, wall = frame().scaled(0.8), frame(3.5).scaled(0.8)
    shown = [floor, wall, wall, wall, floor]
    states = [keeper.update(result, stamp) for stamp, result in enumerate(shown)]
    assert [state.source for state in states] == ["floor", "held", "held", "network", "floor"]
    assert [state.lost for state in states] == [False, False, False, True, False]
    assert [state.age for state in states] == [0, 1, 2, 3, 0] and "no floor" in states[1].reason
    np.testing.assert_allclose([s.factor for s in states], [1.25, 1.25, 1.25, 1, 1.25], rtol=0.01)
    assert keeper.update(wall, 0).source == "network"  # a bag that starts again


def test_stale_points_and_a_lone_wild_one_are_declined():
    keeper, result = ScaleKeeper(Scale()), frame()
    points = Anchors(1.2 * result.points[70, ::4], stamp=10)
    assert keeper.update(result, 9).source == "network"
    assert keeper.update(result, 10.1, points).factor == pytest.approx(1.2, rel=0.01)
    stale = keeper.update(result, 10.5, replace(points, points=points.points / 1.2))
    wild = keeper.update(result, 10.6, points.points[25:26] * 0.6)
    assert "0.50 s apart" in stale.reason and "too few" in wild.reason
    assert (wild.source, wild.factor) == ("held", pytest.approx(1.2, rel=0.01))
