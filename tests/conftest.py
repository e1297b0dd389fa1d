import gc
import os
from pathlib import Path

import pytest
import torch

from depthmaster_core import DepthEstimator
from depthmaster_ros.loopback import loopback_environment
from recipe import recipe_checkpoint

# PyTorch brings a million objects, and collecting among them was a fifth of each export.
gc.set_threshold(100_000)

# These files go first, so that the short ones are left to even out the two test processes.
LONGEST = """test_training test_backends test_commands test_tensorrt test_training_commands
    test_small test_node test_faults test_reference_vectors test_launch test_device_path
    test_recorded test_verification"""


def pytest_collection_modifyitems(items):
    places = {name: place for place, name in enumerate(LONGEST.split())}
    items.sort(key=lambda item: places.get(item.path.stem, len(places)))


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("no CUDA device")


@pytest.fixture(scope="session", autouse=True)
def isolated(tmp_path_factory):
    """Engines and logs stay out of the user's home, and DDS on loopback, in child processes too."""
    run = tmp_path_factory.getbasetemp()
    shared = run.parent if "PYTEST_XDIST_WORKER" in os.environ else run  # by the test processes
    os.environ["DEPTHMASTER_CACHE"] = str(shared / "engines")
    os.environ["ROS_LOG_DIR"] = str(tmp_path_factory.mktemp("logs"))
    os.environ.update(loopback_environment())


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """The path of a tiny checkpoint in the authors' format."""
    path = tmp_path_factory.mktemp("models") / "tiny.pt"
    torch.save(recipe_checkpoint("tiny"), path)
    return path


@pytest.fixture(scope="session")
def small():
    return DepthEstimator("small", backend="torch", device="cpu", normals=True)


@pytest.fixture(scope="session")
def real_data():
    folder = Path(os.environ.get("DEPTHMASTER_DATA", Path(__file__).parents[2] / "shared/data"))
    if not folder.is_dir():
        pytest.skip("no real data; set DEPTHMASTER_DATA to a folder with rgbd/ and photos360/")
    return folder
