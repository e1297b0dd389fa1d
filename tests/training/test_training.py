import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from depthmaster_core import Equirect, Pinhole
from depthmaster_core.model.config import PRESETS
from depthmaster_core.model.loading import load_model
from depthmaster_core.model.network import Output
from depthmaster_core.model.storage import write_model
from depthmaster_training.adaptation import adapted_network, trained_tensors
from depthmaster_training.alignment import roe_scale
from depthmaster_training.config import Data, Source, TrainConfig
from depthmaster_training.data import augment
from depthmaster_training.data.batches import Batch, Batches
from depthmaster_training.data.sample import Sample
from depthmaster_training.evaluation import errors
from depthmaster_training.losses import depth_losses
from depthmaster_training.rendering.panoramas import render_panoramas
from depthmaster_training.rendering.textures import Textures
from depthmaster_training.trainer import train
from oracle import cube_rays, equirect_rays, pinhole_rays
from recipe import REFERENCE


def losses(rays, truth, factor, focal=1.0):
    truth = torch.as_tensor(truth)[None]
    points = torch.from_numpy(rays) * truth.nan_to_num(1, 1)[..., None] * factor
    output = Output(
        points,
        50 * (truth.isfinite().float() - 0.5),
        torch.ones(1),
        torch.tensor([focal]),
        None,
        [],
    )
    return {
        name: float(loss)
        for name, loss in depth_losses(output, Batch(None, truth, torch.ones(1))).items()
    }


def test_each_loss_answers_to_its_own_error():
    rays, truth = cube_rays(56), np.full((6, 56, 56), 3, np.float32)
    truth[4], truth[0, :9] = np.inf, np.nan
    nothing = dict.fromkeys(("metric", "shape", "slope", "seam", "mask"), 0)
    assert losses(rays, truth, 1) == pytest.approx(nothing, abs=1e-5)
    assert losses(rays, truth, np.e) == pytest.approx(nothing | {"metric": 1}, abs=1e-5)
    one_face = losses(rays, truth, torch.tensor([1, np.e, 1, 1, 1, 1])[:, None, None, None])
    assert one_face["seam"] > 0.2 and one_face["shape"] > 0.2 and one_face["slope"] < 1e-5
    assert losses(rays, truth, torch.linspace(1, 2, 56)[:, None])["slope"] > 0.1


def test_a_wrong_focal_length_costs_only_the_focal_loss():
    rays = pinhole_rays(Pinhole.centred(40, 56, 56), 56, 56)[None]
    found = losses(rays, np.full((1, 56, 56), 3, np.float32), torch.tensor([1, 1, 2]), focal=2.0)
    assert found.pop("focal") == pytest.approx(np.log(2)) and max(found.values()) < 1e-5


def test_colour_and_range_are_turned_together(monkeypatch):
    monkeypatch.setattr(augment, "recolour", lambda views, rng: views)
    rays = equirect_rays(256)
    sample = Sample((127.5 + 127 * rays).astype(np.uint8), 3 + rays[..., 0], Equirect(256, 128))
    for rng in map(np.random.default_rng, range(4)):
        rgb, distance = augment.look(sample, cube_rays(56), augment.random_heading(rng), rng)
        np.testing.assert_allclose((rgb[..., 0] - 127.0) / 127, distance - 3, atol=0.02)


def test_scale_alignment_matches_the_authors():
    reference = np.load(REFERENCE / "roe.npz")
    problem = reference["src"][..., 2], reference["tgt"][..., 2], reference["weight"]
    np.testing.assert_allclose(
        roe_scale(*map(torch.from_numpy, problem)), reference["depth_scale.none.scale"], rtol=1e-4
    )


def test_metrics():
    assert errors(np.array([2, 2.2, 3, 0]), np.full(4, 2)) == pytest.approx(
        {"rel": 0.4, "delta1": 0.5}
    )


def test_a_stored_model_is_the_trained_one(tmp_path):
    torch.manual_seed(0)
    network = adapted_network(PRESETS["small"], "facebook/dinov2-small", 10, 4)
    for parameter in filter(lambda p: p.requires_grad, network.parameters()):
        parameter.data = (parameter + 0.02 * torch.randn_like(parameter)).half().float()
    write_model(
        tmp_path / "m.safetensors",
        network.config,
        trained_tensors(network),
        "facebook/dinov2-small",
    )
    rgb = torch.randint(0, 256, (1, 6, 28, 28, 3))
    torch.testing.assert_close(
        load_model(tmp_path / "m.safetensors").network(rgb).points,
        network(rgb).points,
        rtol=1e-3,
        atol=1e-5,
    )


def test_an_interrupted_run_resumes_to_the_same_weights(tmp_path, monkeypatch):
    list(render_panoramas(tmp_path / "set", 2, 0, 128, Textures()))
    data = Data(photos=[Source(tmp_path / "set")], photos_per_step=1, first_tokens=16)

    def run(name):
        return load_file(
            train(TrainConfig(tmp_path / name, steps=4, checkpoint_every=2, bf16=False, data=data))
        )

    whole, seen, draw = run("whole"), [], Batches.__getitem__

    def failing_once(batches, step):
        seen.append(step)
        if step == 3 and seen.count(3) == 1:
            raise OSError("power cut")
        return draw(batches, step)

    monkeypatch.setattr(Batches, "__getitem__", failing_once)
    with pytest.raises(OSError, match="power cut"):
        run("broken")
    torch.testing.assert_close(run("broken"), whole, rtol=0, atol=0)
    assert seen.count(0) == 1
