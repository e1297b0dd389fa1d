import json
import os
import subprocess
import sys

import pytest
import torch
from safetensors import safe_open
from safetensors.torch import save_file

from depthmaster_core import DepthMasterError
from depthmaster_core.model.loading import SMALL, load_model
from depthmaster_core.model.storage import write_model
from recipe import recipe_checkpoint


@pytest.fixture
def altered(tiny, tmp_path):
    def save(change):
        checkpoint = torch.load(tiny)
        change(checkpoint["model_config"], checkpoint["model"])
        torch.save(checkpoint, tmp_path / "altered.pt")
        return tmp_path / "altered.pt"

    return save


@pytest.mark.parametrize(
    "setting",
    [
        {"enable_separate_mask_head": True},
        {"pts_activation_mode": "exp"},
        {"panorama_scale_pooling": "max"},
        {"enable_cond": False},
        {"rope_normalize_coords": "max", "normalized_rope": True},
        {"num_register_tokens": 4},
        {"model_size": "giant"},
    ],
)
def test_another_network_is_refused_by_name(altered, setting):
    with pytest.raises(DepthMasterError, match=next(iter(setting))):
        load_model(altered(lambda config, _: config.update(setting)))


def test_missing_and_misshapen_tensors_are_named(altered):
    with pytest.raises(DepthMasterError, match=r"pts_head\.norm\.bias is missing"):
        load_model(altered(lambda _, tensors: tensors.pop("pts_head.norm.bias")))
    with pytest.raises(DepthMasterError, match=r"scale_head\.4\.bias has shape \(2,\)"):
        load_model(altered(lambda _, tensors: tensors.update({"scale_head.4.bias": torch.ones(2)})))


def test_surplus_is_logged_and_skipped(altered, caplog):
    load_model(altered(lambda c, t: (c.update(novelty=1), t.update(spare=torch.ones(1)))))
    assert "novelty" in caplog.text and "spare" in caplog.text


def test_absent_keys_mean_normalized_rope_and_confidence(tmp_path):
    checkpoint = recipe_checkpoint("tiny_alt")
    del checkpoint["model_config"]["normalized_rope"], checkpoint["model_config"]["enable_conf"]
    torch.save(checkpoint, tmp_path / "model.pt")
    assert load_model(tmp_path / "model.pt").network.config.rope == "normalized"


def test_loading_runs_no_code(tmp_path):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"model_config": Payload(), "model": {}}, tmp_path / "model.pt")
    with pytest.raises(DepthMasterError, match="plain tensors"):
        load_model(tmp_path / "model.pt")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("name", ["model.pt", "model.safetensors"])
@pytest.mark.parametrize("content", [b"", b"<html>not found</html>"])
def test_a_damaged_file_is_named(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(DepthMasterError, match=f"{name}.*damaged"):
        load_model(tmp_path / name)


def test_a_missing_model_lists_the_choices():
    with pytest.raises(DepthMasterError, match="medium not found; use large, small, or the path"):
        load_model("medium")


def test_large_is_found_in_the_hub_cache_and_never_substituted(tiny, tmp_path):
    def load():
        code = "import depthmaster_core as d; print(d.DepthEstimator().model.network.config.width)"
        environment = os.environ | {"HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "1"}
        return subprocess.run(
            [sys.executable, "-c", code], env=environment, capture_output=True, text=True
        )

    message = load().stderr.splitlines()[-1]
    assert (
        "cannot download depthmaster.pt" in message
        and "model:=small" in message
        and "path" in message
    )

    repository = tmp_path / "models--VCLab-PolyU--DepthMaster"
    (repository / "snapshots/abc").mkdir(parents=True)
    (repository / "snapshots/abc/depthmaster.pt").symlink_to(tiny)
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text("abc")
    assert load().stdout.strip() == "128"


def test_our_format_keeps_everything(tiny, tmp_path):
    original = load_model(tiny).network
    write_model(tmp_path / "copy.safetensors", original.config, original.state_dict())
    copy = load_model(tmp_path / "copy.safetensors").network
    assert copy.config == original.config
    assert (tmp_path / "copy.safetensors").stat().st_mode == tiny.stat().st_mode
    torch.testing.assert_close(copy.state_dict(), original.state_dict(), rtol=0, atol=0)


def test_a_newer_format_is_refused(tmp_path):
    header = {"depthmaster": json.dumps({"version": 2})}
    save_file({"x": torch.ones(1)}, tmp_path / "new.safetensors", header)
    with pytest.raises(DepthMasterError, match="version 2 needs a newer"):
        load_model(tmp_path / "new.safetensors")


def test_small_ships_only_its_own_tensors():
    assert SMALL.stat().st_size <= 12e6
    with safe_open(SMALL, "pt") as file:
        assert json.loads(file.metadata()["depthmaster"])["base"] == "facebook/dinov2-small"
