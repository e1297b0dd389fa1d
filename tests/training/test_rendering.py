import numpy as np
import pytest

from depthmaster_core import Equirect
from depthmaster_training.rendering.mesh import Material
from depthmaster_training.rendering.panoramas import KINDS, render_panorama
from depthmaster_training.rendering.stage import Light, Stage
from depthmaster_training.rendering.textures import Textures
from depthmaster_training.rendering.tracer import Tracer
from oracle import equirect_rays


def test_range_is_exact_and_unmirrored():
    stage = Stage([0], Textures())
    stage.mesh.box(Material(0), (1, 2, 0), (6, 10, 4))  # seen from inside, from a height of 1.5 m
    stage.lights.append(Light((0, 0, 3), 1, 5, 0.1))
    rays = equirect_rays(128)
    walls = np.where(rays > 0, (4, 1.5, 7), (-2, -2.5, -3))
    sample = Tracer(stage).render(Equirect(128, 64), heading=0)
    np.testing.assert_allclose(sample.range, (walls / rays).min(axis=-1), rtol=1e-5)


@pytest.mark.parametrize("index", range(len(KINDS)))
def test_scenes_repeat_and_have_sky_only_outdoors(index):
    sample, again, other = (render_panorama(seed, index, 64, Textures()) for seed in (5, 5, 6))
    assert np.array_equal(sample.rgb, again.rgb) and not np.array_equal(sample.range, other.range)
    assert np.isinf(sample.range).any() == KINDS[index].__module__.endswith("outdoor")
    assert sample.range.min() > 0.1 and np.isfinite(sample.range[-8:]).all()
