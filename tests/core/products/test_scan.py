import numpy as np
import pytest

from depthmaster_core import DepthMasterError, Equirect, Mount
from depthmaster_core.arrays import Table
from depthmaster_core.products.scan import Scan, laser_scan
from depthmaster_core.scene import EYE_HEIGHT, Box, Scene, room
from staging import FISHEYE, FLOOR, GREY, PANORAMA, PHOTO, perfect_result

KNOWN, DOWN = Scan(camera_height=EYE_HEIGHT), Mount(pitch=15)
WALL = Box((-2, 2), (0, 2.5), (2, 2.1), GREY)


def ahead(scan, degrees=20):
    return scan.ranges[np.abs(scan.angles) <= np.radians(degrees) + 1e-6]


def scan_of(*boxes, settings=KNOWN, mount=DOWN, **options):
    return laser_scan(perfect_result(Scene([FLOOR, *boxes]), PHOTO, mount, **options), settings)


@pytest.mark.parametrize(
    ("camera", "mount", "settings", "either_side"),
    [
        (PANORAMA, Mount(), KNOWN, 180),
        (Equirect(512, 160, 30, -80), Mount(roll=6, pitch=-10, yaw=70), Scan(), 180),
        (FISHEYE, Mount(pitch=20, yaw=120), KNOWN, 85),
        (PHOTO, Mount(), KNOWN, 44),
        (PHOTO, Mount(roll=4, pitch=25, yaw=-60), KNOWN, 38),
        (PHOTO, Mount(pitch=15, yaw=180), Scan(EYE_HEIGHT, 0.2, 0.6, increment=2), 40),
    ],
)
def test_the_scan_is_within_a_bin_and_2_cm_of_the_floor_plan(camera, mount, settings, either_side):
    scene = room()  # its shelves, 3 cm thick and 3 m away, need a network of this many tokens
    scan = laser_scan(perfect_result(scene, camera, mount, tokens=576), settings)
    around = scan.angles[:, None] + np.linspace(-1.5, 1.5, 31) * scan.angle_increment
    plan = scene.floor_plan(around, settings.min_height, settings.max_height)
    right = (scan.ranges > plan.min(axis=1) - 0.02) & (scan.ranges < plan.max(axis=1) + 0.02)
    # Farther out, a tilted camera has only a corner of each bearing in view.
    in_view = np.cos(scan.angles - np.radians(mount.yaw)) >= np.cos(np.radians(either_side)) - 1e-6
    assert in_view.sum() >= 2 * either_side // settings.increment and right[in_view].all()
    assert scan.ranges.dtype == np.float32 and len(scan.ranges) <= 360


def test_free_only_where_a_surface_beyond_the_range_shows_it():
    assert np.isposinf(ahead(scan_of())).all()
    assert np.isposinf(ahead(scan_of(eye=(0, 1.1, 0), settings=Scan(0.2)))).all()
    assert np.isnan(ahead(scan_of(mount=Mount(pitch=60)))).all()  # sees the floor for 3 m
    assert np.isnan(ahead(scan_of(mount=Mount(pitch=-50)))).all()
    cliff = Scene([Box((-9, 9), (-1, 0), (-9, 2), GREY), Box((-60, 60), (-9, -4), (0, 60), GREY)])
    assert np.isnan(ahead(laser_scan(perfect_result(cliff, PHOTO, DOWN), KNOWN))).all()


@pytest.mark.parametrize("mistake", [np.inf, np.nan])
@pytest.mark.parametrize(("height", "top"), [(1.3, 2.5), (1.3, 0.5), (0.3, 2.5), (0.3, 0.25)])
@pytest.mark.parametrize("behind", [4, 7])
def test_a_wall_mistaken_for_sky_or_left_unknown_is_never_cleared(mistake, height, top, behind):
    def spoil(ranges, points):
        ranges[(np.abs(points[..., 2] - 2.05) < 0.06) & (points[..., 1] < height - 0.001)] = mistake

    walls = Box((-2, 2), (0, top), (2, 2.1), GREY), Box((-9, 9), (0, 9), (behind, 8), GREY)
    eye = (0, EYE_HEIGHT - height, 0)
    wall = 2 / np.cos(np.radians(np.arange(-20, 21)))
    for settings, mount in ((Scan(height), DOWN), (Scan(), DOWN), (Scan(), Mount(pitch=-12))):
        if mount is DOWN or top > 0.35 * height:  # or else it is under the view
            found = ahead(scan_of(*walls, settings=settings, mount=mount, eye=eye, spoil=spoil))
            assert not (found > wall + 0.05).any(), (settings, mount)


def test_a_trailer_mistaken_for_sky_is_not_cleared_by_the_floor_beyond_it():
    def spoil(ranges, points):
        ranges[(np.abs(points[..., 2] - 2.05) < 0.06) & (points[..., 1] < 0.59)] = np.inf

    side = Box((-2, 2), (0.42, 3), (2, 2.1), GREY)
    assert np.isnan(ahead(scan_of(side, settings=Scan(0.6), eye=(0, 0.7, 0), spoil=spoil))).all()


def test_the_robots_own_body_is_neither_obstacle_nor_free():
    deck, arm = np.zeros((2, 240, 320), bool)
    deck[200:], arm[150:170] = True, True
    far = Box((-9, 9), (0, 3), (4, 5), GREY)
    assert np.isposinf(ahead(scan_of(body=Table(deck)))).all()
    assert np.isnan(ahead(scan_of(body=Table(arm)))).all()
    assert ahead(scan_of(far, body=Table(arm)), 0) == pytest.approx(4, abs=0.02)


def test_a_failed_frame_is_unseen_everywhere():
    for settings in (KNOWN, Scan()):
        scan = scan_of(settings=settings, spoil=lambda ranges, _: ranges.fill(np.nan))
        assert np.isnan(scan.ranges).all()


@pytest.mark.parametrize("camera", [PHOTO, PANORAMA])
def test_stray_pixels_are_no_obstacle_but_a_thin_pole_and_a_rail_are(camera):
    def spoil(ranges, _):
        for step in range(-8, 9):
            ranges[0, ranges.shape[1] // 2 + 20 + step, ranges.shape[2] // 2 + 5 * step] /= 2

    pole, rail = (
        Box((2, 2.03), (0, 2), (2.5, 2.53), GREY),
        Box((-2, -1.5), (0.5, 0.54), (2.5, 2.54), GREY),
    )
    scene = Scene([FLOOR, pole, rail])
    scan = laser_scan(perfect_result(scene, camera, spoil=spoil), KNOWN)
    bearings = np.degrees(scan.angles)
    assert np.isposinf(ahead(scan, 28)).all()
    assert scan.ranges[np.abs(bearings + 38.7) < 1.5].min() == pytest.approx(3.2, rel=0.25)
    on_rail = np.abs(bearings - 35) < 2.5
    np.testing.assert_allclose(scan.ranges[on_rail], 2.5 / np.cos(scan.angles[on_rail]), rtol=0.25)


def test_what_is_over_or_under_the_band_is_no_obstacle():
    shelf, sill = Box((-2, 2), (1.1, 1.2), (1, 1.5), GREY), Box((-2, 2), (0, 0.1), (2, 2.2), GREY)
    assert np.isposinf(ahead(scan_of(shelf, sill, settings=Scan(EYE_HEIGHT, range_max=3)))).all()
    assert ahead(scan_of(shelf, settings=Scan(EYE_HEIGHT, max_height=1.5)), 0) == pytest.approx(
        1, abs=0.02
    )
    assert ahead(scan_of(sill, settings=Scan(EYE_HEIGHT, min_height=0.04)), 0) == pytest.approx(
        2, abs=0.02
    )


def test_a_floor_that_seems_tilted_stays_out_of_the_band():
    result = perfect_result(Scene([FLOOR]), PHOTO, DOWN)
    result.mount = Mount(pitch=12)  # lifts it by 0.26 m at 5 m
    assert np.isposinf(ahead(laser_scan(result, KNOWN))).all()


def test_without_a_height_or_a_floor_a_wall_is_still_marked_and_nothing_is_free():
    scan = scan_of(
        Box((-0.5, 0.5), (0, 2.5), (2, 2.1), GREY), settings=Scan(), mount=Mount(pitch=-40)
    )
    assert ahead(scan, 0) == pytest.approx(2, abs=0.02) and not np.isinf(scan.ranges).any()


def test_too_near_is_minus_infinity():
    assert np.isneginf(ahead(scan_of(WALL, settings=Scan(EYE_HEIGHT, range_min=2.5)))).all()


@pytest.mark.parametrize(
    "wrong",
    [{"camera_height": 0}, {"min_height": 1}, {"range_max": np.inf}, {"increment": np.nan}],
)
def test_bad_settings_are_named(wrong):
    with pytest.raises(DepthMasterError, match=next(iter(wrong))):
        Scan(**wrong)
