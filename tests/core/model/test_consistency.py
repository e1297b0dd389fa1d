"""The shipped model gives one place one size, however it is asked."""

import numpy as np
import pytest

from depthmaster_core import DepthEstimator, Equirect
from depthmaster_training.rendering.panoramas import render_panorama
from depthmaster_training.rendering.textures import Textures


def ratio(one, other):
    both = np.isfinite(one) & np.isfinite(other)
    return np.median(one[both] / other[both])


def test_the_scale_holds_when_a_panorama_is_turned_or_has_fewer_tokens(small):
    rgb = render_panorama(seed=3, index=0, width=512, textures=Textures()).rgb
    camera, fewer = Equirect(512, 256), DepthEstimator("small", "torch", "cpu", tokens=196)
    usual = small(rgb, camera).range
    turned = np.roll(small(np.roll(rgb, 64, axis=1), camera).range, -64, axis=1)  # seams to middles
    assert ratio(turned, usual) == pytest.approx(1, abs=0.1)
    assert ratio(fewer(rgb, camera).range, usual) == pytest.approx(1, abs=0.1)
