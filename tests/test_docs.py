"""The manual's commands, links and examples, held to the code."""

import re
import shlex
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import typer.main

import depthmaster_core
from depthmaster_cli.main import app
from depthmaster_core import DualFisheye, Equirect, Pinhole, load_camera
from depthmaster_core.files import write_image
from depthmaster_core.resampling import resize
from depthmaster_core.scene import room

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.MULTILINE | re.DOTALL)
COMMAND = typer.main.get_command(app)

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return [text for kind, text in FENCED.findall(page.read_text()) if kind == language]


def prose(page):
    return FENCED.sub("", page.read_text())


def commands(page):
    """The words after each `depthmaster`, and whether they are a whole command or a mention."""
    for _, block in FENCED.findall(page.read_text()):
        lines = block.replace("\\\n", " ")
        for line in re.findall(r"(?:^|&&) *(?:\w+=\S+ +)*depthmaster ([^&|>\n]+)", lines, re.M):
            yield shlex.split(line, comments=True), True
    for mention in re.findall(r"`depthmaster\s([^`]+)`", prose(page)):
        yield shlex.split(mention), False


def fault(words, whole=True):
    """What the command line would say against those words. Nothing is run."""
    command, words = COMMAND, list(words)
    while words and hasattr(command, "commands"):
        if not (command := command.commands.get(words.pop(0))):
            return "no such command"
    try:
        if words or whole:
            command.make_context("depthmaster", words)
    except Exception as error:  # Click's or Typer's own, by version
        if whole or type(error).__name__ != "MissingParameter":
            return repr(error)
    return None


def anchors(page):
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_commands_parse(page):
    faults = {shlex.join(words): fault(words, whole) for words, whole in commands(page)}
    assert {command: why for command, why in faults.items() if why} == {}


def test_commands_are_found_and_wrong_ones_refused():
    assert {words[0] for page in PAGES for words, _ in commands(page)} == set(COMMAND.commands)
    for wrong in ("infre a.jpg", "infer", "infer a.jpg --modle x", "bench --frames x", "dataset x"):
        assert fault(wrong.split())


@each_page
def test_links_resolve(page):
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page)):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists() and (not anchor or anchor in anchors(target)), link


@each_page
def test_the_files_that_it_names_exist(page):
    named = re.findall(r"(?<![\w/])(?:benchmarks|config|tests)/[\w/]+\.[\w.]*\w", page.read_text())
    assert [name for name in named if not (ROOT / name).exists()] == []


def test_the_python_examples(tmp_path, monkeypatch):
    quick = partial(depthmaster_core.DepthEstimator, backend="torch", device="cpu", tokens=36)
    monkeypatch.setitem(vars(depthmaster_core), "DepthEstimator", quick)
    monkeypatch.chdir(tmp_path)
    Path("front.yaml").write_text(
        "{resolution: [640, 480], camera_model: pinhole, intrinsics: [400, 400, 319.5, 239.5], "
        "distortion_model: none}"
    )
    write_image(Path("robot.png"), np.zeros((48, 64, 3), np.uint8))
    coarse = Pinhole.centred(100, 160, 120)
    rgb, distance = room().render(coarse)
    names = {
        "rgb": resize(rgb, 640, 480),
        "panorama": resize(room().render(Equirect(256, 128))[0], 2048, 1024),
        "camera": coarse.resized(640, 480),
        "lidar_points": (coarse.rays() * distance[..., None])[60],
        "seconds": 1.0,
    }
    for example in blocks(ROOT / "docs/python.md", "python"):
        exec(example, names)
        assert np.isfinite(names["result"].range).mean() > 0.5
    assert names["view"].depth.shape == (480, 640)


def test_the_dual_fisheye_example(tmp_path):
    (example,) = blocks(ROOT / "docs/cameras.md", "yaml")
    (tmp_path / "camera.yaml").write_text(example)
    camera = load_camera(tmp_path / "camera.yaml")
    assert isinstance(camera, DualFisheye)
    assert camera.contains(camera.project(Equirect(32, 16).rays())).all()
