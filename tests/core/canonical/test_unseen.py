import numpy as np
import pytest

from depthmaster_core import DepthMasterError, Equidistant, Equirect, Fisheye, Mount
from depthmaster_core.canonical.unseen import Sight, mirrored_into
from oracle import cube_rays

RAYS = cube_rays(28).astype(np.float32)


def lens(fov, width=None, height=None, centre=(0.5, 0.5)):
    """A pixel is a degree."""
    size, focal = np.array([width or fov, height or fov]), np.degrees(1)
    return Fisheye(
        focal, focal, *(size * centre - 0.5), *map(int, size), Equidistant((0,) * 4), fov
    )


def stand_in(sight, bearing, dip):
    """Degrees right of the lens's heading and below the horizon, to those that are shown there."""
    axis = sight.turn[2]
    heading = np.arctan2(axis[0], axis[2])
    across, down = np.radians(bearing) + heading, np.radians(dip)
    ray = [np.cos(down) * np.sin(across), np.sin(down), np.cos(down) * np.cos(across)]
    x, y, z = (sight.shown(np.float32([ray])) @ sight.turn)[0]
    return (np.degrees(np.arctan2(x, z) - heading) + 180) % 360 - 180, np.degrees(np.arcsin(y))


@pytest.mark.parametrize("mount", [Mount(), Mount(yaw=70), Mount(roll=180), Mount(pitch=180)])
@pytest.mark.parametrize(("fov", "whole_faces"), [(190, 2), (120, 1)])
def test_a_wide_lens_fills_two_faces_and_a_narrower_one_the_front(fov, whole_faces, mount):
    sight = Sight(lens(fov), mount)
    real = np.isclose(sight.shown(RAYS), RAYS @ sight.turn.T).all(axis=-1)
    assert (real.mean(axis=(1, 2)) > 0.98).sum() == whole_faces


@pytest.mark.parametrize(
    ("camera", "asked", "shown"),
    [
        (lens(180), (120, 30), (60, 30)),
        (lens(180, 150, 92), (20, 10), (20, 10)),
        (lens(180, 150, 92), (85, 10), (65, 10)),
        (lens(180, 150, 92), (-170, 10), (20, 10)),
    ],
)
def test_what_is_beside_or_behind_is_mirrored_in_upright_planes(camera, asked, shown):
    np.testing.assert_allclose(stand_in(Sight(camera, Mount()), *asked), shown, atol=0.6)


def test_over_a_camera_that_looks_down_only_the_top_of_its_view_is_repeated():
    sight = Sight(lens(180, 150, 92), Mount(pitch=20))
    dips = [stand_in(sight, 0, dip)[1] for dip in range(-89, -26)]
    assert -26 <= min(dips) < -25 and -23 < max(dips) < -21


@pytest.mark.parametrize("seed", range(30))
def test_every_stand_in_is_imaged(seed):
    rng = np.random.default_rng(seed)
    fov = rng.uniform(20, 300)
    camera = lens(fov, *np.ceil(fov * rng.uniform(0.5, 1.2, 2)), rng.uniform(0.4, 0.6, 2))
    camera = camera if seed % 5 else Equirect(360, 90, 60, -30)
    shown = Sight(camera, Mount(*rng.uniform(-180, 180, 3))).shown(RAYS)
    assert camera.contains(camera.project(shown)).all()


def test_a_lens_that_misses_its_sensor_is_refused():
    with pytest.raises(DepthMasterError, match="nothing is imaged"):
        Sight(lens(100, centre=(5, 5)), Mount()).shown(RAYS)


def test_beside_a_camera_that_looks_down_the_horizon_is_still_the_horizon():
    """Its lower corners see farther round than its sides do, but they see only floor."""
    sight = Sight(lens(180, 150, 92), Mount(pitch=20))
    assert max(abs(stand_in(sight, bearing, 0)[1]) for bearing in range(-180, 180, 3)) < 1


def test_past_its_sensor_a_picture_is_mirrored_and_not_smeared():
    camera = Fisheye(40, 40, 51.5, 31.5, 104, 64, Equidistant((0, 0, 0, 0)))
    rays = camera.unproject(np.float32([[(51.5, -10.5), (113.5, 31.5), (20, 20)]]))
    shown = camera.project(mirrored_into(camera, rays))
    np.testing.assert_allclose(shown, [[(51.5, 9.5), (93.5, 31.5), (20, 20)]], atol=0.01)
