import numpy as np
import pytest

from depthmaster_training.data.viewpoints import look
from depthmaster_training.rendering.mesh import Material
from depthmaster_training.rendering.panoramas import KINDS, photo_aim, render_frame, render_panorama
from depthmaster_training.rendering.stage import Light, Stage
from depthmaster_training.rendering.textures import Textures
from depthmaster_training.rendering.tracer import Tracer
from lenses import CAMERAS
from oracle import equirect_rays


@pytest.mark.parametrize("name", ["equirect", "barrel", "double sphere", "theta"])
def test_range_and_normals_are_exact_and_unmirrored(name):
    stage = Stage([0], Textures())
    stage.mesh.box(Material(0), (1, 2, 0), (6, 10, 4))  # seen from inside, from a height of 1.5 m
    stage.lights.append(Light((0, 0, 3), 1, 5, 0.1))
    rays = equirect_rays(320) if name == "equirect" else CAMERAS[name].rays()
    walls = np.where(rays > 0, (4, 1.5, 7), (-2, -2.5, -3))
    traced = Tracer(stage).trace(CAMERAS[name], heading=0)
    with np.errstate(divide="ignore"):
        reach = np.abs(walls / rays)
    np.testing.assert_allclose(traced.range, reach.min(axis=-1), rtol=1e-5)
    facing = -np.sign(rays) * (reach == reach.min(axis=-1, keepdims=True))
    assert np.isclose(traced.normals, facing, atol=1e-5, equal_nan=True).mean() > 0.999
    assert not traced.rgb[np.isnan(traced.range)].any()


@pytest.mark.parametrize(("height", "steep"), [(0.3, 0), (1.5, 0.33)])
def test_photos_face_the_clutter_and_only_a_high_camera_looks_steeply_down(height, steep):
    stage = Stage([0], Textures())
    stage.place_eye(0, 0, height)
    stage.mesh.box(Material(0), (0, 0, -1), (400, 400, 1))
    stage.mesh.box(Material(0), (0, 2, 0), (0.5, 0.5, 2))  # at a heading of 0
    tracer = Tracer(stage)
    heading, pitch, _ = np.transpose([photo_aim(stage, tracer) for _ in range(200)])
    assert np.mean(np.cos(heading) > 0.8) > 0.4  # by chance, 0.2
    assert np.mean(pitch < -0.35) == pytest.approx(steep, abs=0.1)


@pytest.mark.parametrize("name", ["barrel", "equidistant", "cropped equirect"])
def test_a_frame_shows_what_its_sample_does(name):
    camera = CAMERAS[name]
    sample, frame = render_frame(5, 0, camera, Textures())
    rgb, distance = look(sample, np.nan_to_num(camera.rays(), nan=1))
    both = np.isfinite(distance + frame.range)
    assert both.mean() > 0.5 and np.median(np.abs(distance / frame.range - 1)[both]) < 0.002
    assert np.median(np.abs(rgb.astype(int) - frame.rgb)[both]) < 15


@pytest.mark.parametrize("index", range(len(KINDS)))
def test_scenes_repeat_and_have_sky_only_outdoors(index):
    sample, again, other = (render_panorama(seed, index, 64, Textures()) for seed in (5, 5, 6))
    assert np.array_equal(sample.rgb, again.rgb) and not np.array_equal(sample.range, other.range)
    assert np.isinf(sample.range).any() == KINDS[index].__module__.endswith("outdoor")
    assert sample.range.min() > 0.1 and np.isfinite(sample.range[-8:]).all()
