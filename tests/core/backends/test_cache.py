import errno
import os
import signal
import time
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pytest

from depthmaster_core import DepthEstimator, DepthMasterError, Equirect
from depthmaster_core.backends import cache
from depthmaster_core.backends.cache import cached_engine

FORK = get_context("fork")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("DEPTHMASTER_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def engine(content, key="a", after=lambda: None):
    def build(path):
        path.with_suffix(".onnx").write_text("scratch")
        path.write_text(content)
        after()

    return cached_engine("test", key, build, Path.read_text, len)


def test_each_key_is_built_once_and_no_scraps_are_kept(folder):
    assert [engine("1"), engine("2", "b"), engine("3")] == ["1", "2", "1"]
    assert not list(folder.rglob("*.onnx"))


@pytest.mark.parametrize("name", ["engine", "checksum.txt"])
@pytest.mark.parametrize("damage", [b"", b"sounD", b"\xff\xfe", None])
def test_a_damaged_engine_is_rebuilt(folder, name, damage):
    engine("sound")
    (path,) = folder.glob(f"*/{name}")
    path.unlink() if damage is None else path.write_bytes(damage)
    assert [engine("again"), engine("once more")] == ["again", "again"]


def test_a_killed_build_or_a_full_disk_leaves_no_engine(folder):
    def full():
        raise OSError(errno.ENOSPC, "No space left on device")

    killed = FORK.Process(target=engine, args=("half", "a", lambda: signal.raise_signal(9)))
    killed.start()
    killed.join()
    assert killed.exitcode == -9 and list(folder.rglob("*.onnx"))
    with pytest.raises(DepthMasterError, match="No space left"):
        engine("half", after=full)
    assert engine("whole") == "whole" and not list(folder.rglob("*.onnx"))


def test_two_processes_build_one_engine_once(folder):
    building = FORK.Event()
    first = FORK.Process(
        target=engine, args=("first", "a", lambda: (building.set(), time.sleep(0.3)))
    )
    first.start()
    assert building.wait(30) and engine("second") == "first"
    first.join()


def test_a_stored_engine_needs_no_writing(folder, monkeypatch):
    engine("stored")
    monkeypatch.setattr(cache, "FileLock", None)  # permissions do not bind root
    assert engine("new") == "stored"


def test_without_a_cache_auto_runs_pytorch_and_a_named_back_end_says_why(tiny, monkeypatch):
    monkeypatch.setenv("DEPTHMASTER_CACHE", os.devnull)
    frame = np.zeros((16, 32, 3), np.uint8), Equirect(32, 16)
    estimator = DepthEstimator(tiny, device="cpu", tokens=4)
    assert estimator(*frame).range.shape == (16, 32) and estimator.backend.name == "torch"
    with pytest.raises(DepthMasterError, match="set DEPTHMASTER_CACHE"):
        DepthEstimator(tiny, "openvino", tokens=4)(*frame)
