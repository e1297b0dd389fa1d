"""From a bag of an analytic room to a data set, and on to a fine-tuned model."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from depthmaster_cli.main import app
from depthmaster_core import DepthEstimator, DepthMasterError, Equirect, Pinhole, RadialTangential
from depthmaster_core.messages import packing
from depthmaster_core.messages.transforms import moved, pose, quaternion
from depthmaster_core.mount import OPTICAL_TO_BODY
from depthmaster_core.products.cloud import POINT
from depthmaster_core.recordings.writer import new_bag
from depthmaster_core.scene import room
from depthmaster_training.data.datasets import Dataset
from depthmaster_training.recorded.labelling import with_points

CAMERA = Pinhole(100, 104, 78, 61, 160, 120, RadialTangential((-0.1, 0.02, 0, 0, 0)))
LIDAR = pose(OPTICAL_TO_BODY.T, (0.05, -0.1, 0))
SCENE = room(roof=False)
RECIPE = Path(__file__).parents[2] / "config/training/finetune.yaml"


def record(path, sensor, frame="optical", late=0.01, tf=True, size=1, image="image"):
    """Twenty seconds at 2 Hz. A square in each picture holds its number."""
    rgb, distance = SCENE.render(CAMERA)
    returns = SCENE.range(rays := Equirect(400, 200).rays())[..., None] * rays
    cloud = np.zeros(400 * 200, POINT)
    cloud["x"], cloud["y"], cloud["z"] = moved(
        np.nan_to_num(returns.reshape(-1, 3), posinf=np.nan, neginf=np.nan), np.linalg.inv(LIDAR)
    ).T
    with new_bag(path, "mcap") as bag:
        if tf:
            bag.write(
                "/tf_static", 0, packing.transforms(packing.header(0, "optical"), {"lidar": LIDAR})
            )
        for index in range(40):
            time = 10**9 + index * 5 * 10**8
            header, after = packing.header(time, "optical"), time + round(late * 1e9)
            info = packing.camera_info(header, CAMERA)
            info.fields["d"] = np.array(CAMERA.lens.coefficients)
            rgb[50:70, 70:90] = 5 * index
            if sensor == "lidar":
                bag.write("/points", after, packing.cloud(packing.header(after, "lidar"), cloud))
            else:
                depth = size * distance * CAMERA.rays()[..., 2]
                message = packing.depth_image(packing.header(after, frame), depth, sensor)
                bag.write("/camera/depth", after, message)
            bag.write("/camera/camera_info", after + 1, info)
            bag.write(f"/camera/{image}", after + 1, packing.image(header, rgb, "rgb8"))
    return path


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.mark.parametrize("sensor", ["16UC1", "32FC1", "lidar", "lidar without TF"])
def test_a_bag_becomes_true_samples_split_by_time(sensor, tmp_path):
    bag = record(tmp_path / "bag", sensor.split()[0], tf="TF" not in sensor)
    given = ["--extrinsics", *LIDAR[:3, 3], *quaternion(LIDAR[:3, :3])] if "TF" in sensor else []
    run("dataset", "from-bag", bag, tmp_path / "set", "--every", 1, *given)
    numbers = {}
    for split in ("train", "val"):
        dataset = Dataset(tmp_path / "set" / split)
        samples = list(map(dataset.read, range(len(dataset))))
        numbers[split] = [round(sample.rgb[60, 80, 0] / 5) for sample in samples]
    assert numbers == {"train": list(range(0, 32, 2)), "val": [34, 36, 38]}
    sample, known = samples[0], np.isfinite(samples[0].range)
    assert sample.camera == replace(CAMERA, lens=None)
    assert known.mean() > 0.1 and not np.isinf(sample.range).any()
    errors = np.abs(sample.range / SCENE.range(sample.camera.rays()) - 1)[known]
    assert np.median(errors) < 0.005 and np.quantile(errors, 0.95) < 0.05


def test_a_rectified_topic_is_not_rectified_again(tmp_path):
    bag = record(tmp_path / "bag", "32FC1", image="image_rect")
    run("dataset", "from-bag", bag, tmp_path / "set", "--every", 30)
    recorded = SCENE.render(CAMERA)[1] * CAMERA.rays()[..., 2]
    stored, known = Dataset(tmp_path / "set").read(0).distance, np.isfinite(recorded)
    np.testing.assert_allclose(stored[known], recorded[known], atol=0.001)


def test_returns_from_behind_an_edge_are_dropped():
    camera = Pinhole.centred(200, 21, 21)
    points = np.array([(0, 0, 2), (0, 0, 9), (0.045, 0, 9), (0.36, 0, 9), (0, 0, -1)], np.float32)
    distance = with_points(np.zeros((21, 21, 3), np.uint8), camera, points).distance
    np.testing.assert_allclose(distance[np.isfinite(distance)], [2, 9], rtol=1e-5)


@pytest.mark.parametrize(
    ("quirk", "options", "cause"),
    [
        ({"sensor": "16UC1", "frame": "depth"}, [], "not registered"),
        ({"sensor": "16UC1", "late": 0.2}, [], "raise --slop"),
        ({"sensor": "16UC1"}, ["--image", "/front"], "--image must name.*/camera/image"),
        ({"sensor": "lidar", "tf": False}, [], "does not join 'lidar' to 'optical'"),
    ],
)
def test_a_bag_that_cannot_be_used_leaves_nothing(quirk, options, cause, tmp_path):
    bag = record(tmp_path / "bag", **quirk)
    with pytest.raises(DepthMasterError, match=cause):
        run("dataset", "from-bag", bag, tmp_path / "set", *options)
    assert list(tmp_path.iterdir()) == [bag]


def test_one_recipe_adapts_either_model_and_scores_it(tiny, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    record(tmp_path / "bag", "16UC1", size=2)  # a room for giants, which the model must learn
    run("dataset", "from-bag", "bag", "data/mine", "--every", 8)
    with pytest.raises(DepthMasterError, match="exists"):
        run("dataset", "from-bag", "bag", "data/mine")

    short = "data.photos_per_step=1", "optimizer.warmup=0"
    said = run("train", RECIPE, *short, "steps=12", "start.changes.tokens=100").stdout
    before, after = map(float, re.findall(r"(?:before|after): AbsRel ([\d.]+)", said))
    assert after < 0.6 * before
    camera = CAMERA.rectified()
    rgb, true = SCENE.render(camera)
    sky = DepthEstimator("runs/mine/model.safetensors", "torch")(rgb, camera).sky
    assert sky.any() and (sky == np.isinf(true)).mean() > 0.9  # which no sensor labelled
    other = f"start.model={tiny}", "start.frozen_blocks=1", "start.changes.tokens=16", "out=other"
    assert "after: AbsRel" in run("train", RECIPE, *short, "steps=1", *other).stdout
