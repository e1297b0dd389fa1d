"""What pip and colcon make of the checkout."""

import shutil
import subprocess
import sys
import xml.etree.ElementTree as ElementTree
from email import message_from_bytes
from pathlib import Path
from zipfile import ZipFile

import pytest
import torch
from packaging.requirements import Requirement

from depthmaster_core import DepthEstimator, DepthMasterError

ROOT = Path(__file__).parents[1]
PACKAGES = "depthmaster_cli", "depthmaster_core", "depthmaster_ros", "training"
SHARED = "config", "launch"
# By the Python of JetPack 6 and 7. NVIDIA's builds of PyTorch are pre-releases.
JETSONS = {"3.10": "2.5.0a0+872d972e41.nv24.08", "3.12": "2.8.0a0+34c6371d24.nv25.08"}


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A copy, since builds leave files in it."""
    copy = tmp_path_factory.mktemp("source")
    for name in (*PACKAGES, *SHARED, "resource", "scripts"):
        shutil.copytree(ROOT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("package.xml", "pyproject.toml", "setup.py"):
        shutil.copy(ROOT / name, copy)
    return copy


@pytest.fixture(scope="module")
def wheel(source):
    run(sys.executable, "-c", "import setuptools.build_meta as b; b.build_wheel('.')", cwd=source)
    with ZipFile(*source.glob("*.whl")) as file:
        yield file


def needs(wheel, machine, python, extra=""):
    (metadata,) = (name for name in wheel.namelist() if name.endswith("/METADATA"))
    listed = map(Requirement, message_from_bytes(wheel.read(metadata)).get_all("Requires-Dist"))
    where = {"platform_machine": machine, "python_version": python, "extra": extra}
    return [need for need in listed if not need.marker or need.marker.evaluate(where)]


def test_the_wheel_holds_every_file(wheel, source):
    packed = {name.split("share/depthmaster_ros/")[-1] for name in wheel.namelist()}
    files = {
        path.relative_to(source).as_posix().removeprefix("training/")
        for folder in PACKAGES + SHARED
        for path in (source / folder).rglob("*.*")
    }
    assert "depthmaster_core/model/small.safetensors" in files and files - packed == set()


def test_a_base_install_has_nothing_for_training(wheel):
    base, train = ({n.name for n in needs(wheel, "x86_64", "3.12", e)} for e in ("", "train"))
    assert train - base >= {"embreex", "h5py", "lightning", "omegaconf", "scipy", "tensorboard"}
    assert not base & {"nncf", "onnx", "openvino", "tensorrt", "torchvision", "transformers"}


@pytest.mark.parametrize("python", JETSONS)
@pytest.mark.parametrize("extra", ["", "tensorrt", "bags"])
def test_a_jetson_keeps_its_pytorch_and_numpy_1(wheel, python, extra):
    wanted = needs(wheel, "aarch64", python, extra)

    def admits(name, version):
        return all(n.specifier.contains(version, True) for n in wanted if n.name == name)

    assert admits("torch", JETSONS[python]) and admits("numpy", "1.26.4")
    assert admits("numpy", "2.0.0") == (python != "3.10")
    assert not admits("opencv-python-headless", "4.12.0.88")  # the first to need NumPy 2
    assert "tensorrt" not in {need.name for need in wanted}


def test_a_pytorch_that_pip_left_alone_is_refused_if_too_old(monkeypatch):
    monkeypatch.setattr(torch, "__version__", type(torch.__version__)(JETSONS["3.10"]))
    with pytest.raises(DepthMasterError, match=r"PyTorch 2\.5\.0a0.* install 2\.6 or later"):
        DepthEstimator("small")


@pytest.mark.parametrize("options", [[], ["--symlink-install"]])
def test_what_colcon_installs_runs_in_the_active_environment(source, tmp_path, options):
    """colcon's own Python is the system's, which has no PyTorch."""
    run(sys.executable, "-m", "colcon", "build", *options, "--paths", source, cwd=tmp_path)
    prefix = tmp_path / "install/depthmaster_ros"
    nodes = [prefix / "lib/depthmaster_ros" / name for name in ("depth_node", "demo_camera")]
    (tmp_path / "python3").symlink_to(shutil.which("echo"))  # tells what it was asked to run
    for program in (*nodes, *prefix.glob("bin/*")):
        assert run("env", f"PATH={tmp_path}", program, cwd=tmp_path) == f"{program}\n"


def test_rosdep_gives_the_system_what_launch_files_import():
    """`ros2 launch` runs in the system's Python, whichever environment is active."""
    code = """
import sys
from unittest.mock import MagicMock
for name in sys.argv[1:]:
    sys.modules[name] = MagicMock()
before = set(sys.modules)
import depthmaster_ros.launching
print(*{name.split(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)
"""
    lines = (ROOT / "depthmaster_ros/launching.py").read_text().splitlines()
    of_ros = [line.split()[1] for line in lines if line.startswith(("from launch", "from ament"))]
    imported = run(sys.executable, "-c", code, *of_ros, cwd=ROOT).split()
    foreign = {name for name in imported if not name.startswith(("depthmaster", "_", "cython"))}
    keys = {f"python3-{name.lower()}".replace("cv2", "opencv") for name in foreign}
    declared = {key.text for key in ElementTree.parse(ROOT / "package.xml").iter("exec_depend")}
    assert keys and keys | {name.split(".")[0] for name in of_ros} <= declared
