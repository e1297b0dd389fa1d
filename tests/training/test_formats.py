import json

import numpy as np
import pytest

import published
from depthmaster_core import Equirect, Pinhole
from depthmaster_core.errors import DepthMasterError
from depthmaster_core.scene import room
from depthmaster_training.data.datasets import Dataset
from depthmaster_training.data.formats.moge import read_depth
from depthmaster_training.data.formats.panorama_splits import SPLITS
from depthmaster_training.data.formats.samples import write_sample
from depthmaster_training.data.sample import NO_SEGMENT, Sample
from published import PANORAMA, PHOTO, save
from recipe import REFERENCE


@pytest.mark.parametrize("camera", [Equirect(16, 8), Pinhole(10, 11, 7, 4, 16, 8)])
def test_samples_keep_range_sky_and_unknown(camera, tmp_path):
    distance = np.random.default_rng(0).uniform(0.3, 150, (8, 16)).astype(np.float32)
    distance[0, :2] = np.inf, np.nan
    write_sample(tmp_path / "one", Sample(np.zeros((8, 16, 3), np.uint8), distance, camera))
    back = Dataset(tmp_path).read(0)
    assert back.camera == camera and back.range.dtype == np.float32
    np.testing.assert_allclose(back.range, distance, atol=0.002)


@pytest.mark.parametrize(
    ("name", "camera"),
    [("moge", PHOTO), ("hypersim", PHOTO), ("structured3d", PANORAMA), ("matterport3d", PANORAMA)],
)
def test_published_layouts_give_the_scene_back(name, camera, tmp_path):
    getattr(published, name)(tmp_path)
    (rgb, distance), dataset = room().render(camera), Dataset(tmp_path, name)
    sample = dataset.read(0)
    assert len(dataset) == 1 and sample.range.dtype == np.float32
    np.testing.assert_allclose(sample.camera.rays(), camera.rays(), atol=1e-5)
    expected = np.where(distance < 5, distance, np.nan) if name == "matterport3d" else distance
    np.testing.assert_allclose(sample.range, expected, atol=0.001)
    assert np.corrcoef(sample.rgb.ravel(), rgb.ravel())[0, 1] > 0.95


def test_hypersim_is_exposed_as_its_publisher_does(tmp_path):
    published.hypersim(tmp_path)
    linear = (Dataset(tmp_path, "hypersim").read(0).rgb / 255) ** 2.2
    assert np.percentile(linear @ (0.3, 0.59, 0.11), 90) == pytest.approx(0.8**2.2, rel=0.02)


def test_only_objects_are_segments(tmp_path):
    published.moge(tmp_path)
    assert Dataset(tmp_path, "moge").read(0).segments[0, 63:65].tolist() == [NO_SEGMENT, 1]


def test_moge_depth_matches_the_authors():
    expected = np.load(REFERENCE / "depth_png.npz")["decoded"]
    np.testing.assert_allclose(read_depth(REFERENCE / "depth.png"), expected, rtol=1e-5)


@pytest.mark.parametrize(
    ("name", "key"),
    [("stanford2d3d", "2d3ds"), ("matterport3d", "matterport3d"), ("panosuncg", "panosuncg")],
)
def test_panorama_depth_matches_the_authors(name, key, tmp_path):
    given = np.load(REFERENCE / "metrics_panorama.npz")
    save(tmp_path / "depth.png", given[f"{key}.raw"])
    np.testing.assert_allclose(
        SPLITS[name].metres(tmp_path / "depth.png"), given[f"{key}.depth"], rtol=1e-6
    )


def test_scored_pixels_of_a_panorama_match_the_authors(tmp_path):
    given = np.load(REFERENCE / "metrics_panorama.npz")
    save(tmp_path / "depth.png", given["2d3ds.raw"])
    save(tmp_path / "rgb.png", given["rgb"])
    (tmp_path / "2d3ds.txt").write_text("rgb.png depth.png")
    scored = np.isfinite(Dataset(tmp_path, "stanford2d3d").read(0).range)
    np.testing.assert_array_equal(scored, given["valid"])


def meta(**changes):
    return json.dumps({"camera": "equirect", "depth_scale": 0.001} | changes).encode()


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("image.jpg", b"text", "not an image"),
        ("depth.png", None, "depth.png"),
        ("depth.png", np.zeros((8, 16), np.uint8), "not 16-bit"),
        ("depth.png", np.zeros((4, 8), np.uint16), "shape (4, 8)"),
        ("meta.json", None, "meta.json"),
        ("meta.json", b"{}", "lacks 'camera'"),
        ("meta.json", meta(depth_scale=0), "depth_scale is 0"),
        ("meta.json", meta(camera="fisheye"), "fisheye"),
    ],
)
def test_an_unreadable_sample_is_named_skipped_and_counted(file, content, cause, tmp_path, caplog):
    for name in ("bad", "good"):
        write_sample(tmp_path / name, Sample(*room().render(Equirect(16, 8)), Equirect(16, 8)))
    (tmp_path / "bad" / file).unlink()
    if isinstance(content, bytes):
        (tmp_path / "bad" / file).write_bytes(content)
    elif content is not None:
        save(tmp_path / "bad" / file, content)
    dataset = Dataset(tmp_path)
    assert [name for name, _ in dataset.readable(range(2))] == ["good"] and dataset.skipped == 1
    assert str(tmp_path / "bad") in caplog.text and cause in caplog.text


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("samples", "nothing under"),
        ("moge", ".index.txt"),
        ("hypersim", "metadata_camera_parameters.csv"),
        ("panosuncg", "panosuncg.txt"),
        ("nyu", "use one of samples"),
    ],
)
def test_a_folder_in_another_format_is_an_error(name, cause, tmp_path):
    with pytest.raises(DepthMasterError, match=cause):
        Dataset(tmp_path, name)
