import csv
import json
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers

import published
from command import QUICK, depthmaster
from depthmaster_core import Pinhole
from depthmaster_core.files import read_image
from depthmaster_core.scene import room
from depthmaster_training.data.datasets import Dataset
from depthmaster_training.data.formats.samples import write_sample
from depthmaster_training.data.sample import Sample

SMALL = Path(__file__).parents[2] / "config/training/small.yaml"


def test_scenes_are_rendered_through_the_users_camera(tmp_path):
    render = "dataset", "render", tmp_path, "--count", 1, "--width", 144, "--camera"
    assert "calibration file" in depthmaster(*render, "fisheye").stderr
    assert depthmaster(*render, "equirect:45:-45").returncode == 0
    frame = np.load(next(tmp_path.glob("*/frame.npz")))
    assert frame["normals"].shape == (36, 144, 3)
    np.testing.assert_allclose(frame["range"], Dataset(tmp_path).read(0).range[18:54], atol=0.002)


def test_render_train_and_evaluate(tmp_path):
    data, report = tmp_path / "set", tmp_path / "report"
    assert depthmaster("dataset", "render", data, "--count", 3, "--width", 128).returncode == 0
    next(data.glob("*/depth.png")).write_text("damaged")
    changes = [f"data.{kind}=[{{path: {data}}}]" for kind in ("photos", "panoramas")]
    changes += [f"out={tmp_path}", "steps=2", "run.precision=32-true", "start.changes.tokens=16"]
    changes += ["data.first_tokens=9", "start.tensors=null"]
    assert depthmaster("train", SMALL, *changes).returncode == 0

    model = "--model", tmp_path / "model.safetensors", "--backend", "torch"
    files = "--json", tmp_path / "scores.json", "--out", report, "--worst", 1
    done = depthmaster("evaluate", data, *model, *files)
    assert "2 scored, 1 skipped" in done.stdout and "skipping" in done.stderr
    scores = json.loads((tmp_path / "scores.json").read_text())
    assert 0 < scores["depth_scale_invariant"]["rel"] < scores["depth_metric"]["rel"]
    rows = list(csv.DictReader((report / "samples.csv").read_text().splitlines()))
    errors = [float(row["depth_metric.rel"]) for row in rows]
    assert np.mean(errors) == pytest.approx(scores["depth_metric"]["rel"])
    assert rows[np.argmax(errors)]["worst"] == "1" and rows[np.argmin(errors)]["worst"] == ""
    assert read_image(report / "worst_1.jpg").shape == (128, 256, 3)


def test_one_command_reruns_the_papers_tables(tmp_path):
    published.moge(tmp_path / "iBims-1")
    published.moge(tmp_path / "GSO")
    published.matterport3d(tmp_path / "Matterport3D")
    done = depthmaster("evaluate", tmp_path, "--paper", *QUICK, "--json", tmp_path / "all.json")
    assert "absent: NYUv2" in done.stderr
    scores = json.loads((tmp_path / "all.json").read_text())
    assert [len(scores[name]) for name in ("iBims-1", "GSO", "photos", "panoramas")] == [8, 5, 8, 3]
    assert scores["photos"]["depth_metric"] == scores["iBims-1"]["depth_metric"]
    both = [scores[name]["depth_scale_invariant"]["rel"] for name in ("iBims-1", "GSO")]
    assert scores["photos"]["depth_scale_invariant"]["rel"] == pytest.approx(np.mean(both))


def segformer(folder, labels):
    """A tiny one that gives every pixel the last label."""
    config = transformers.SegformerConfig(
        depths=[1] * 4,
        hidden_sizes=[8] * 4,
        num_attention_heads=[1] * 4,
        decoder_hidden_size=8,
        id2label=dict(enumerate(labels)),
    )
    model = transformers.SegformerForSemanticSegmentation(config)
    with torch.no_grad():
        model.decode_head.classifier.bias[-1] = 50
    model.save_pretrained(folder)
    return folder


def test_refine_fills_holes_unless_they_are_labelled_sky(tmp_path):
    camera = Pinhole.centred(200, 320, 240)
    rgb, true = room().render(camera)
    holed = true.copy()
    holed[210:230, 20:40] = np.nan
    write_sample(tmp_path / "raw/a", Sample(rgb, holed, camera))
    write_sample(tmp_path / "raw/empty", Sample(rgb, holed * np.nan, camera))

    def refine(out, *options):
        return depthmaster("dataset", "refine", tmp_path / "raw", tmp_path / out, *QUICK, *options)

    assert "1 skipped" in refine("filled").stderr
    filled = Dataset(tmp_path / "filled").read(0).range
    np.testing.assert_allclose(filled[210:230, 20:40], true[210:230, 20:40], rtol=0.03)
    refine("sky", "--sky", segformer(tmp_path / "outdoor", ["wall", "sky"]))
    np.testing.assert_array_equal(
        np.isinf(Dataset(tmp_path / "sky").read(0).range), np.isnan(holed)
    )
    assert "no class called sky" in refine("x", "--sky", segformer(tmp_path / "cats", "ab")).stderr
    assert "separate folder" in refine("raw/inside").stderr
