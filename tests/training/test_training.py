import os
import signal
import socket
import subprocess
import sys
import time
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from depthmaster_core import DepthEstimator, Equirect, Pinhole
from depthmaster_core.errors import DepthMasterError
from depthmaster_core.model.loading import load_model
from depthmaster_core.scene import room
from depthmaster_training.config import Start
from depthmaster_training.data.batches import Batches
from depthmaster_training.data.formats.samples import write_sample
from depthmaster_training.data.sample import Sample
from depthmaster_training.losses import points
from depthmaster_training.recipes import load_recipe
from depthmaster_training.starting import starting_network, store
from depthmaster_training.trainer import train

RECIPES = Path(__file__).parents[2] / "config/training"
COMMAND = Path(sys.executable).with_name("depthmaster")
TINY = {
    "tokens": 9,
    "width": 64,
    "depth": 4,
    "alt_start": 2,
    "taps": [0, 1, 2, 3],
    "tap_channels": [16, 16, 32, 32],
    "head_width": 32,
    "head_hidden": 16,
    "scale_hidden": [32, 32],
}


@pytest.fixture
def recipe(tmp_path):
    """Writes a shipped recipe, shrunk to a tiny model and a room."""
    for name, camera in (("photo", Pinhole.centred(70, 96, 72)), ("panorama", Equirect(128, 64))):
        write_sample(tmp_path / name / "room", Sample(*room(roof=False).render(camera), camera))

    def write(parent="large.yaml"):
        settings = {
            "extends": str(RECIPES / parent),
            "out": str(tmp_path / "run"),
            "steps": 4,
            "start": {"backbone": None, "changes": TINY},
            "data": {
                "photos": [{"path": str(tmp_path / "photo"), "fov": [0.5, 1]}],
                "panoramas": [{"path": str(tmp_path / "panorama")}],
                "photos_per_step": 3,
                "panoramas_per_step": 1,
                "width": 56,
            },
            "loss": {"weights": {"local16": 0, "local64": 0}},
            "optimizer": {"rate": 0.001, "warmup": 1},
            "run": {"accelerator": "cpu", "precision": "32-true", "workers": 0, "accumulate": 1},
        }
        (tmp_path / "recipe.yaml").write_text(yaml.safe_dump(settings))
        return tmp_path / "recipe.yaml"

    return write


def curves(out):
    return EventAccumulator(str(out / "logs")).Reload()


def test_a_tiny_model_overfits_a_mixed_batch(recipe, tmp_path, monkeypatch):
    draw = cache(Batches.__getitem__)
    monkeypatch.setattr(Batches, "__getitem__", lambda batches, _: draw(batches, (9, 0, 1)))
    monkeypatch.setattr(points, "_POOL", 256)  # in proportion to these tiny views
    monkeypatch.setitem(points.LEVELS, 4, (16, 8))
    changes = [
        "steps=250",
        "loss.unaligned_steps=0",
        "data.photos_per_step=1",
        "optimizer.rate=0.003",
        "run.recompute=false",
    ]
    train(load_recipe(recipe(), changes))
    logged = curves(tmp_path / "run")
    for kind in ("photo", "panorama"):
        for term in ("points", "normal", "mask", "scale"):
            values = [event.value for event in logged.Scalars(f"{kind}/{term}")]
            assert values[-1] < 0.3 * max(values[:10]), (kind, term)
    assert logged.Scalars("loss")[-1].value < 0.15 * logged.Scalars("loss")[0].value
    assert sorted(logged.Tags()["images"]) == ["panorama", "photo"]


def under_torchrun(command):
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--no-python"]
    return [([*launch, "--master-addr=127.0.0.1", f"--master-port={free_port()}", *command], {})]


def under_srun(command):
    """What srun sets for one task on each of two nodes."""
    job = {"SLURM_NTASKS": "2", "SLURM_NNODES": "2", "SLURM_NTASKS_PER_NODE": "1"}
    job |= {"SLURM_LOCALID": "0", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free_port())}
    return [(command, job | {"SLURM_PROCID": rank, "SLURM_NODEID": rank}) for rank in "01"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.mark.parametrize("launcher", [under_torchrun, under_srun])
def test_two_processes_match_one(launcher, recipe, tmp_path):
    """Each process accumulates two passes, and only one of the four has a panorama."""
    config = load_recipe(recipe(), ["run.recompute=false"])
    alone = load_file(train(config))
    command = [COMMAND, "train", recipe(), f"out={tmp_path / 'two'}", "run.accumulate=2"]
    processes = [
        subprocess.Popen(arguments, env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"} | variables)
        for arguments, variables in launcher(command)
    ]
    assert {process.wait(120) for process in processes} == {0}
    torch.manual_seed(0)
    first, together, alone = (
        torch.cat([weights[name].flatten() for name in alone])
        for weights in (
            starting_network(config.start).state_dict(),
            load_file(tmp_path / "two/model.safetensors"),
            alone,
        )
    )
    assert (together - alone).norm() < 0.01 * (alone - first).norm()


@pytest.mark.parametrize("muon", ["null", "0.001"])
def test_a_killed_run_resumes_to_the_same_weights(recipe, muon, tmp_path):
    changes = [
        "steps=12",
        "run.checkpoint_every=3",
        "run.accumulate=2",
        f"optimizer.muon_rate={muon}",
    ]
    whole = load_file(train(load_recipe(recipe(), [*changes, f"out={tmp_path / 'whole'}"])))
    with subprocess.Popen([COMMAND, "train", recipe(), *changes]) as run:
        while not (tmp_path / "run/checkpoint.pt").exists() and run.poll() is None:
            time.sleep(0.01)
        run.kill()
    reached = torch.load(tmp_path / "run/checkpoint.pt")["step"]
    assert run.returncode == -signal.SIGKILL and 0 < reached < 12
    resumed = load_file(train(load_recipe(recipe(), changes)))
    torch.testing.assert_close(resumed, whole, rtol=0, atol=0)


def test_a_folder_is_neither_overwritten_nor_resumed_as_another_run(recipe, tmp_path):
    model = train(load_recipe(recipe(), ["steps=1"]))
    with pytest.raises(DepthMasterError, match=r"another optimizer\.rate;"):
        train(load_recipe(recipe(), ["optimizer.rate=0.1"]))
    train(load_recipe(recipe(), ["steps=2", "run.accumulate=2", "run.workers=1"]))
    assert [event.step for event in curves(tmp_path / "run").Scalars("loss")] == [1, 2]
    (tmp_path / "run/checkpoint.pt").unlink()
    with pytest.raises(DepthMasterError, match="holds a model"):
        train(load_recipe(recipe(), [f"start.model={model}"]))


def test_an_unreadable_sample_is_named_once_and_counted(recipe, tmp_path, caplog):
    (tmp_path / "photo/broken").mkdir()
    (tmp_path / "photo/broken/image.jpg").touch()
    train(load_recipe(recipe(), []))
    assert caplog.text.count("skipping sample") == 1 and "photo/broken" in caplog.text
    assert curves(tmp_path / "run").Scalars("skipped")[-1].value == 1


@pytest.mark.parametrize(
    "name",
    [
        str(p.relative_to(RECIPES))
        for p in sorted(RECIPES.rglob("*.yaml"))
        if p.stem not in ("small", "finetune")
    ],
)
def test_every_recipe_trains_a_model_that_the_estimator_runs(recipe, name):
    model = train(load_recipe(recipe(name), ["steps=1", "run.precision=bf16-mixed"]))
    estimator = DepthEstimator(model, backend="torch", device="cpu", normals=True)
    result = estimator(np.zeros((32, 64, 3), np.uint8), Equirect(64, 32))
    assert np.isfinite(result.unmasked_distance()).all() and result.normals.shape == (32, 64, 3)


@pytest.mark.parametrize(
    "start",
    [
        Start(design="small", backbone="facebook/dinov2-small", frozen_blocks=10, rank=4),
        Start(model="small", frozen_blocks=10, rank=4),
        Start(model="small", frozen_blocks=10),
    ],
)
def test_a_stored_model_is_the_trained_one(start, tmp_path):
    torch.manual_seed(0)
    network, rgb = starting_network(start), torch.randint(0, 256, (1, 6, 28, 28, 3))
    if start.model:
        torch.testing.assert_close(network(rgb).points, load_model("small").network(rgb).points)
    trained = {name for name, parameter in network.named_parameters() if parameter.requires_grad}
    assert ("backbone.blocks.10.qkv.weight" in trained) == (not start.rank)
    assert not trained & {"backbone.pos_embed", "backbone.blocks.9.qkv.weight"}
    for parameter in map(network.get_parameter, trained):
        parameter.data = (parameter + 0.01 * torch.randn_like(parameter)).half().float()
    store(tmp_path / "m.safetensors", network, start)
    stored = load_model(tmp_path / "m.safetensors").network
    torch.testing.assert_close(stored(rgb).points, network(rgb).points, rtol=1e-3, atol=1e-5)


def test_an_earlier_runs_tensors_are_taken_up_by_a_higher_rank(tmp_path):
    torch.manual_seed(0)
    start = Start(design="small", backbone="facebook/dinov2-small", frozen_blocks=10, rank=4)
    earlier = starting_network(start)
    for parameter in (p for p in earlier.parameters() if p.requires_grad):
        parameter.data = (parameter + 0.01 * torch.randn_like(parameter)).half().float()
    store(tmp_path / "m.safetensors", earlier, start)
    start.tensors, rgb = tmp_path / "m.safetensors", torch.randint(0, 256, (1, 6, 28, 28, 3))
    further = starting_network(replace(start, rank=6, frozen_blocks=9))
    torch.testing.assert_close(further(rgb).points, earlier(rgb).points)
    for change, cause in (({"rank": 2}, "shape"), ({"frozen_blocks": 11}, "does not train")):
        with pytest.raises(DepthMasterError, match=cause):
            starting_network(replace(start, **change))


def test_the_mixture_is_table_a2():
    data = load_recipe(RECIPES / "paper.yaml", []).data
    assert len(data.photos) == 16 and sum(source.weight for source in data.photos) == pytest.approx(
        80
    )
    assert data.photos_per_step + data.panoramas_per_step == 256 and data.panoramas_per_step == 51


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("stpes=2", "stpes"),
        ("steps", "key=value"),
        ("steps=0", "steps must be positive"),
        ("loss.weights.cll=1", "cll"),
        ("loss.skip.dense=[lcoal4]", "lcoal4"),
        ("data.photos.0.wieght=1", "wieght"),
        ("data.photos.0.label=lidar", "synthetic, dense, sparse"),
        ("start.changes.dpeth=2", "dpeth"),
        ("start.changes.conditioning=no", "tokens, directions, none"),
        ("start.tensors=absent", "cannot read start.tensors"),
        ("run.accumulate=5", "too few for 5 passes"),
    ],
)
def test_a_mistake_in_a_recipe_is_an_error(recipe, change, cause):
    with pytest.raises(DepthMasterError, match=cause):
        train(load_recipe(recipe(), [change]))
