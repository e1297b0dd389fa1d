"""`depthmaster infer` loses nothing, whatever happens to its files."""

import os
import resource
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from depthmaster_core import DepthMasterError
from depthmaster_core.files import write_image
from depthmaster_core.messages import packing
from depthmaster_core.recordings.video import new_video
from depthmaster_core.recordings.writer import new_bag
from lying import claiming
from robot import grey, speck

NOISE = np.random.default_rng(0).integers(0, 256, (72, 96, 3), np.uint8)


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


def recording(path, frames=3):
    if path.suffix == ".mp4":
        with new_video(path, 10) as add:
            for _ in range(frames):
                add(NOISE)
    else:
        with new_bag(path, "ros1" if path.suffix == ".bag" else path.name) as bag:
            for time in range(1, frames + 1):
                bag.write("/image", time, grey(packing.header(time, "lens")))
    return path


@contextmanager
def room_for(size):
    """The kernel fails any write that would make a file larger."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_each_bad_file_is_named_and_the_rest_are_done(infer, tmp_path):
    jpeg, png = (cv2.imencode(suffix, NOISE)[1].tobytes() for suffix in (".jpg", ".png"))
    bad = {
        "empty.png": (b"", "not an image"),
        "text.jpg": (b"not a picture", "not an image"),
        "cut.jpg": (jpeg[:4000], "truncated"),
        "closed.jpg": (jpeg[:4000] + jpeg[-2:], "truncated"),
        "short.png": (png[:4000], "truncated"),
        "huge.png": (claiming(".png", 16000, 9000), "past the limit"),
        "blank.png": (cv2.imencode(".png", 0 * NOISE)[1].tobytes(), "all one colour"),
        "dark.png": (cv2.imencode(".png", speck(shade=0))[1].tobytes(), "no surface"),
    }
    for name, (data, _) in bad.items():
        Path(name).write_bytes(data)
    exif = Image.Exif()
    exif[0x0112] = 8
    Image.fromarray(NOISE).save("turned.JPG", exif=exif)
    Image.fromarray(NOISE[..., 0]).save("grey.pgm")
    Image.fromarray(NOISE).convert("P").save("palette.png")
    Image.fromarray(NOISE).convert("RGBA").save("alpha.webp")
    cv2.imwrite("deep.png", NOISE.astype(np.uint16) << 8)
    cv2.imwrite("mono16.tif", NOISE[..., 0].astype(np.uint16) << 8)
    inputs = contents(tmp_path)

    for _ in range(2):  # the second time, the first results lie among the inputs
        status, said = infer(".", "missing.jpg", "--out", ".")
        assert status == 1 and "6 of 15 images" in said and said.count("error:") == 9
    for name, (_, reason) in bad.items():
        assert any(name in line and reason in line for line in said.splitlines())
    shapes = {path.name.partition(".")[0]: np.load(path).shape for path in tmp_path.glob("*.npy")}
    level = dict.fromkeys(("grey", "palette", "alpha", "deep", "mono16"), (72, 96))
    assert shapes == level | {"turned": (96, 72)} and inputs.items() <= contents(tmp_path).items()


def test_no_result_replaces_a_body_mask_or_an_input_in_a_views_folder(infer, tmp_path):
    for name in ("a.png", "b.png", "left/a.sky.png", "b.sky.png"):
        write_image(Path(name), speck((256, 128), 100))
    inputs = contents(tmp_path)
    options = "--camera", "equirect", "--views", "left", "--body-mask", "b.sky.png", "--out", "."
    assert infer("a.png", "b.png", "left/a.sky.png", *options)[0] == 0
    assert inputs.items() <= contents(tmp_path).items() and len(list(tmp_path.glob("*.npy"))) == 3


def test_recordings_of_one_name_get_a_result_each_and_a_missing_one_stops_none(infer, tmp_path):
    status, said = infer("gone.mp4", *(recording(tmp_path / f"{n}/walk.mp4") for n in "ab"))
    assert status == 1 and said.count("error:") == 1 and "named walk-2" in said
    assert {path.name for path in tmp_path.glob("out/*.depth")} == {"walk.depth", "walk-2.depth"}


def test_a_full_disk_leaves_an_images_earlier_results_as_they_were(infer):
    write_image(Path("a.png"), speck())
    assert infer("a.png")[0] == 0
    earlier = contents("out")
    with room_for(50_000):  # for all but the cloud
        status, said = infer("a.png", "--scale-factor", 2)
    assert status == 1 and "cannot write the results out/a.*" in said and contents("out") == earlier


@pytest.mark.parametrize("name", ["a.bag", "mcap", "sqlite3", "a.mp4"])
def test_a_full_disk_leaves_no_part_of_a_bag(infer, tmp_path, name):
    path = recording(tmp_path / name)
    with room_for(100_000):
        status, said = infer(path)
    assert status == 1 and "cannot write" in said and not contents("out")


def test_a_full_disk_leaves_no_part_of_a_video(tmp_path):
    with room_for(2000), pytest.raises(DepthMasterError, match="is the disk full"):
        recording(tmp_path / "a.mp4")
    assert not contents(tmp_path)


def test_an_out_that_is_no_folder_is_named(infer):
    write_image(Path("a.png"), speck())
    status, said = infer("a.png", "--out", "a.png")
    assert status == 1 and "choose another --out" in said


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_run_leaves_nothing_and_a_killed_one_no_result(infer, tiny, tmp_path, number):
    code = f"""
import glob, os, signal, depthmaster_core, robot
from depthmaster_cli.main import main
from depthmaster_core.messages import packing
def stop(*_):
    print(*glob.glob("out/*") + glob.glob("out/.*"), flush=True)
    os.kill(os.getpid(), {int(number)})
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
estimator = robot.shrinking_estimator({str(tiny)!r})
depthmaster_core.DepthEstimator = lambda **_: estimator
packing.cloud = stop  # which comes after the scan is written
main()
"""
    path, folders = recording(tmp_path / "a.bag"), [str(Path(__file__).parents[1]), *sys.path]
    stopped = subprocess.run(
        [sys.executable, "-c", code, "infer", path],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(folders)},
        stdout=subprocess.PIPE,
        text=True,
    )
    assert stopped.returncode == 128 + number and not contents("out")
    if_killed = list(map(Path, stopped.stdout.split()))
    assert [path.name.startswith(".partial-") for path in if_killed] == [True]
    if_killed[0].mkdir()
    assert infer(path)[0] == 0
