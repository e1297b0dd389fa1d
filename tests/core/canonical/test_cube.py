import numpy as np
import pytest

from depthmaster_core import Equirect
from depthmaster_core.canonical.cube import CubeCanonicalizer
from depthmaster_core.canonical.sampler import Sampler
from depthmaster_core.canonical.source import Source
from depthmaster_core.views import Prediction
from oracle import cube_rays, equirect_rays
from recipe import REFERENCE


def cube(camera, tokens):
    return CubeCanonicalizer(Source(camera), tokens, camera)


def blended(canonicalizer, face_range):
    rays = cube_rays(face_range.shape[-1])
    prediction = Prediction(rays * face_range[..., None], np.ones_like(face_range))
    return canonicalizer.to_image(canonicalizer.restore(prediction).distance)


@pytest.mark.parametrize("width", [64, 250, 2048])
def test_each_face_pixel_shows_its_own_direction(width):
    """The panorama's colour is its direction, so any slip at a seam or pole is an error here."""
    faces = cube(Equirect(width, width // 2), tokens=25).sample(equirect_rays(width))
    np.testing.assert_allclose(faces, cube_rays(70), atol=0.003)


def test_sampling_crosses_the_seam_and_the_poles():
    rays = np.array([[[0, 0, -1], [0, -1, 0], [0, 1, 0]]], np.float32)
    seen = Sampler(Equirect(16, 8), rays)(equirect_rays(16))
    np.testing.assert_allclose(seen * (rays == 0), 0, atol=1e-3)


def test_a_much_finer_source_does_not_alias():
    noise = np.random.default_rng(0).integers(0, 256, (2048, 4096, 3), np.uint8)
    assert cube(Equirect(4096, 2048), tokens=25).sample(noise).std() < 6


def test_overlaps_blend_with_cosine_weights():
    levels = np.arange(1, 7, dtype=np.float32)
    ours = blended(cube(Equirect(512, 256), 324), np.tile(levels[:, None, None], (1, 252, 252)))
    x, y, z = np.moveaxis(equirect_rays(512), -1, 0)
    local = np.array([(x, y, z), (z, y, x), (x, y, -z), (z, y, -x), (x, z, -y), (x, z, y)])
    across = local[:, :2] / (local[:, 2:] * np.tan(np.radians(47.5)))
    inside = (local[:, 2] > 0) & (np.abs(across) < 1).all(axis=1)
    weights = np.cos(np.pi / 2 * across).prod(axis=1) * inside
    expected = np.tensordot(levels, weights, 1) / weights.sum(axis=0)
    assert np.abs(ours - expected).max() < 0.15 and np.abs(ours - expected).mean() < 0.002


def test_faces_and_blend_match_the_authors():
    reference = np.load(REFERENCE / "panorama.npz")
    canonicalizer = cube(Equirect(256, 128), tokens=9)
    assert (
        np.median(np.abs(canonicalizer.sample(reference["rgb"]) / 255 - reference["faces"])) < 0.01
    )
    assert (
        np.median(np.abs(blended(canonicalizer, reference["face_range"]) / reference["range"] - 1))
        < 0.005
    )
