import numpy as np
import pytest
import torch

from depthmaster_core import DepthEstimator, Equirect
from depthmaster_core.model.loading import load_model
from recipe import REFERENCE, recipe_checkpoint


def close(ours, theirs, tolerance=2e-5):
    np.testing.assert_allclose(ours.numpy(), theirs, rtol=0, atol=tolerance)


@pytest.mark.parametrize("preset", ["tiny", "tiny_alt", "large"])
def test_network_matches_the_authors(preset, tmp_path, caplog):
    torch.save(recipe_checkpoint(preset), tmp_path / "model.pt")
    network = load_model(tmp_path / "model.pt").network
    (tmp_path / "model.pt").unlink()
    assert not caplog.records
    reference = np.load(REFERENCE / f"{preset}.npz")
    for kind in ("view", "cube"):
        out = network(torch.from_numpy(reference[f"{kind}_rgb"])[None], normals=True)
        close(out.points[0], reference[f"{kind}_points"])
        close(out.mask_logit[0].sigmoid(), reference[f"{kind}_mask"])
        close(out.scale, reference[f"{kind}_metric_scale"])
        close(out.normals[0], reference[f"{kind}_normal"], 1e-3)
        tap = reference[f"{kind}_last_tap"].reshape(
            len(out.taps[-1]), -1, out.taps[-1].shape[1] - 3
        )
        close(out.taps[-1][:, 3:].mT, tap, 1e-4)


def test_native_grid_uses_the_position_table_as_it_is(tiny):
    reference = np.load(REFERENCE / "native_grid.npz")
    rgb = np.random.RandomState(0).randint(0, 256, (518, 518, 3))
    out = load_model(tiny).network(torch.from_numpy(rgb)[None, None])
    close(out.points[0, 0, ::7, ::7], reference["points"])
    close(out.mask_logit[0, 0, ::7, ::7].sigmoid(), reference["mask"])
    close(out.scale, reference["metric_scale"])


def test_panorama_matches_the_authors(tiny):
    reference = np.load(REFERENCE / "panorama.npz")
    estimator = DepthEstimator(tiny, backend="torch", device="cpu", tokens=9)

    def difference(rgb):
        distance = estimator(rgb, Equirect(256, 128)).unmasked_distance()
        return np.median(np.abs(distance / reference["range"] - 1))

    assert difference(reference["rgb"]) < 0.01
    assert difference(reference["rgb"][:, ::-1]) > 0.05


def test_samples_of_a_batch_do_not_see_each_other(tiny):
    network = load_model(tiny).network
    rgb = torch.from_numpy(np.random.default_rng(0).integers(0, 256, (2, 6, 28, 28, 3)))
    close(network(rgb).points[1], network(rgb[1:]).points[0].numpy())
