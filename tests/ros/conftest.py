import subprocess
import sys
from pathlib import Path

import pytest
import rclpy

from bench import Bench


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    """The install folder of a colcon build."""
    space = tmp_path_factory.mktemp("colcon")
    command = [sys.executable, "-m", "colcon", "build", "--paths", Path(__file__).parents[2]]
    done = subprocess.run(command, cwd=space, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return space / "install"


@pytest.fixture(scope="session")
def ros(isolated):
    rclpy.init()
    yield
    rclpy.shutdown()


@pytest.fixture
def bench(ros, installed, tmp_path):
    bench = Bench(installed, tmp_path)
    yield bench
    bench.close()
