import logging
import os
import subprocess
import sys

import numpy as np
import pytest
import torch

from depthmaster_core import DepthEstimator, DepthMasterError, Equirect, Pinhole
from depthmaster_core.arrays import to_host
from depthmaster_core.backends import selection
from depthmaster_core.backends.selection import select_backends
from depthmaster_core.model.loading import load_model
from depthmaster_core.scene import room
from depthmaster_core.views import Layout
from recipe import REFERENCE, recipe_checkpoint

# Ends a child before any use of Python's sockets or of the telemetry package.
FORBID_TELEMETRY = """
import gc, logging, os, sys, numpy
gc.set_threshold(100_000)  # as in conftest.py
def forbid(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto") or (
        event == "exec" and "openvino_telemetry" in getattr(arguments[0], "co_filename", "")
    ):
        print(event, arguments, file=sys.stderr)
        os._exit(9)
sys.addaudithook(forbid)
"""


def start(cache):
    """A new process's answer for a photo, and whether it had to build the engine."""
    code = f"""{FORBID_TELEMETRY}
logging.basicConfig(level=logging.INFO)
from depthmaster_core import DepthEstimator, Pinhole
frame = numpy.zeros((480, 640, 3), "u1"), Pinhole.centred(500, 640, 480)
print(DepthEstimator("small", "openvino")(*frame).unmasked_distance().sum())
"""
    environment = os.environ | {"DEPTHMASTER_CACHE": str(cache)}
    done = subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout, "building the engine" in done.stderr


@pytest.fixture(scope="module")
def first_start(tmp_path_factory):
    """A cache that was empty, and the start that filled it. Three tests share that build."""
    folder = tmp_path_factory.mktemp("engines")
    return folder, start(folder)


@pytest.mark.parametrize(
    ("backend", "device"),
    [
        ("openvino", "cpu"),
        ("torch", "cpu"),
        pytest.param("torch", "cuda", marks=pytest.mark.gpu),
    ],
)
@pytest.mark.parametrize(
    ("preset", "kind", "layout"),
    [("tiny", "view", Layout(1, 3, 5)), ("tiny_alt", "cube", Layout(6, 3, 3))],
)
def test_engines_match_the_authors(backend, device, preset, kind, layout, tmp_path, monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    torch.save(recipe_checkpoint(preset), tmp_path / "model.pt")
    (chosen,) = select_backends(backend, device, "fp32")
    engine = chosen.engine(load_model(tmp_path / "model.pt"), layout, True)
    reference = {
        name[5:]: a
        for name, a in np.load(REFERENCE / f"{preset}.npz").items()
        if name.startswith(kind)
    }
    prediction = engine(chosen.upload(reference["rgb"]))
    engine(chosen.upload(0 * reference["rgb"]))  # must not write over the first answer
    np.testing.assert_allclose(
        to_host(prediction.points), reference["points"] * reference["metric_scale"], atol=2e-5
    )
    np.testing.assert_allclose(to_host(prediction.finite), reference["mask"], atol=2e-5)
    if kind == "view":
        np.testing.assert_allclose(to_host(prediction.normals), reference["normal"], atol=1e-3)
    else:
        assert prediction.normals is None


@pytest.mark.parametrize("camera", [Equirect(1024, 512), Pinhole.centred(500, 640, 480)])
def test_the_default_path_agrees_with_fp32_pytorch(small, camera, first_start, monkeypatch):
    if isinstance(camera, Pinhole):  # The panorama's engine is shared with other files.
        monkeypatch.setenv("DEPTHMASTER_CACHE", str(first_start[0]))
    rgb, _ = room().render(camera)
    difference = np.abs(DepthEstimator("small")(rgb, camera).range / small(rgb, camera).range - 1)
    assert np.median(difference) < 0.01


def test_int8_stays_close_and_sends_nothing(tmp_path):
    code = f"""{FORBID_TELEMETRY}
from depthmaster_core import DepthEstimator, Equirect
from depthmaster_core.scene import room
frame = room().render(Equirect(256, 128))[0], Equirect(256, 128)
int8 = DepthEstimator("small", "auto", "cpu", "int8", 36)(*frame)
fp32 = DepthEstimator("small", "torch", "cpu", "fp32", 36)(*frame)
print(numpy.median(abs(int8.range / fp32.range - 1)))
"""
    environment = os.environ | {"DEPTHMASTER_CACHE": str(tmp_path)}
    printed = subprocess.check_output([sys.executable, "-c", code], env=environment)
    assert 0 < float(printed) < 0.02
    assert next(tmp_path.glob("*int8*/engine")).stat().st_size < 70e6  # fp32 weights are 92 MB


def test_threads_limit_every_library(first_start, monkeypatch):
    monkeypatch.setenv("DEPTHMASTER_CACHE", str(first_start[0]))
    code = """
import time, numpy
from depthmaster_core import DepthEstimator
estimator = DepthEstimator("small", device="cpu", threads=1)
frame = numpy.zeros((480, 640, 3), "u1")
estimator(frame)
wall, used = time.perf_counter(), time.process_time()
[estimator(frame).distance for _ in range(10)]
print((time.process_time() - used) / (time.perf_counter() - wall))
"""
    assert float(subprocess.check_output([sys.executable, "-c", code])) < 1.2  # cores in use


def test_auto_prefers_openvino_on_a_cpu_and_says_so(tiny, caplog, monkeypatch):
    caplog.set_level(logging.INFO)
    assert DepthEstimator(tiny, device="cpu").backend.name == "openvino"
    assert "with openvino on cpu" in caplog.text
    monkeypatch.setattr(selection, "find_spec", lambda name: None)
    assert list(map(str, select_backends("auto", "cpu", "auto"))) == ["torch on cpu in fp32"]
    with pytest.raises(DepthMasterError, match="pip install openvino"):
        select_backends("openvino", "auto", "auto")


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        (("onnx", "auto", "auto"), "backend onnx"),
        (("auto", "gpu", "auto"), "device gpu"),
        (("auto", "cuda:99", "auto"), "CUDA devices"),
        (("auto", "auto", "int4"), "precision int4"),
        (("openvino", "cuda", "auto"), "runs on the cpu"),
        (("tensorrt", "cpu", "auto"), "runs on cuda"),
        (("torch", "cpu", "int8"), "has no int8"),
        (("auto", "auto", "auto", 0), "threads is 0"),
    ],
)
def test_impossible_choices_are_refused(choice, message):
    with pytest.raises(DepthMasterError, match=message):
        select_backends(*choice)


def test_openvino_reuses_its_engine_and_sends_nothing(first_start):
    folder, (answer, built) = first_start
    assert built and float(answer) > 0 and start(folder) == (answer, False)


def test_normals_survive_half_precision(small):
    frame = room().render(camera := Pinhole.centred(300, 400, 300))[0], camera
    rough = DepthEstimator("small", "torch", "cpu", "bf16", normals=True)(*frame).normals
    assert np.nanmedian((rough * small(*frame).normals).sum(axis=-1)) > np.cos(np.radians(8))
