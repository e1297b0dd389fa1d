import re
import subprocess
import sys

import numpy as np
import pytest

from command import QUICK, depthmaster
from depthmaster_cli.infer import output_stems
from depthmaster_core import Equirect
from depthmaster_core.files import read_image, write_image
from depthmaster_training.rendering.panoramas import render_panorama
from depthmaster_training.rendering.textures import Textures


def test_infer_writes_what_python_returns(small, tmp_path):
    rgb = render_panorama(seed=3, index=1, width=512, textures=Textures()).rgb
    write_image(tmp_path / "yard.v2.PNG", rgb)
    done = depthmaster(
        "infer",
        tmp_path / "yard.v2.PNG",
        *QUICK,
        "--camera",
        "equirect",
        "--normals",
        "--out",
        tmp_path / "out",
    )
    assert done.returncode == 0
    endings = {path.name.removeprefix("yard.v2.") for path in (tmp_path / "out").iterdir()}
    assert endings == {"range.npy", "normals.npy", "ply", "sky.png", "preview.jpg"}
    expected = small(rgb, Equirect(512, 256))
    assert expected.sky.any()
    np.testing.assert_allclose(
        np.load(tmp_path / "out/yard.v2.range.npy"), expected.range, rtol=1e-4
    )
    assert np.array_equal(read_image(tmp_path / "out/yard.v2.sky.png")[..., 0] == 255, expected.sky)


def test_results_overwrite_neither_inputs_nor_each_other(tmp_path):
    images = [tmp_path / name for name in ("a/x.jpg", "b/X.png", "y.jpg", "y.sky.png")]
    assert [stem.name for stem in output_stems(images, tmp_path).values()] == [
        "x",
        "X-2",
        "y-2",
        "y.sky",
    ]


def test_a_missing_model_is_one_line(tmp_path):
    write_image(tmp_path / "a.png", np.zeros((8, 8, 3), np.uint8))
    done = depthmaster("infer", tmp_path, "--model", "nowhere.pt")
    assert done.returncode == 1 and done.stderr.startswith("error: model nowhere.pt not found")
    assert len(done.stderr.splitlines()) == 1


@pytest.mark.parametrize(
    ("modules", "forbidden"),
    [
        (
            "depthmaster_core.estimator",
            ("rclpy", "depthmaster_training", "depthmaster_ros", "lightning"),
        ),
        ("depthmaster_cli.main", ("rclpy", "depthmaster_training", "torch")),
    ],
)
def test_layers_import_only_what_they_need(modules, forbidden):
    code = f"import sys, {modules}; print(*sys.modules)"
    assert not set(subprocess.check_output([sys.executable, "-c", code], text=True).split()) & set(
        forbidden
    )


def test_check_passes_a_trained_model_and_fails_an_untrained_one(tiny):
    sound = depthmaster("check", *QUICK)
    assert sound.returncode == 0 and sound.stdout.count(" ok") == 4
    noise = depthmaster("check", "--model", tiny, "--backend", "torch", "--tokens", 16)
    assert noise.returncode == 1 and "FAILED" in noise.stdout


def test_build_leaves_bench_nothing_to_build(tiny):
    same = "--model", tiny, "--tokens", 9, "--camera", "equirect", "--device", "cpu"
    built = depthmaster("build", *same, "--camera", "equirect:45:-45")  # whose shape is its own
    assert built.returncode == 0 and "building the engine" in built.stderr
    timed = depthmaster("bench", *same, "--size", "128X64", "--frames", 3, "--threads", 1)
    assert "building" not in timed.stderr and "peak memory" in timed.stdout
    rows = re.findall(r"(\w+) +([\d.]+) +([\d.]+)", timed.stdout)
    assert [row[0] for row in rows] == ["sample", "network", "blend", "distance", "cloud", "total"]
    assert "as 1280x720" in depthmaster("bench", *same, "--size", "big").stderr
