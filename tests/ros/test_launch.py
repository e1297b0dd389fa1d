import re
import shutil
import subprocess
import sys

import pytest
from sensor_msgs.msg import Image

from bench import RELIABLE, header
from depthmaster_core import Equirect
from depthmaster_core.files import read_image
from depthmaster_core.scene import room
from depthmaster_ros.messages import image_message


@pytest.mark.skipif(not shutil.which("ros2"), reason="the ros2 command is not installed")
@pytest.mark.parametrize(
    ("kind", "topic"),
    [("pano", "range/image"), ("pinhole", "depth/image"), ("demo", "range/image")],
)
def test_launch_files(bench, kind, topic):
    arguments = (
        "model:=small",
        "backend:=torch",
        "tokens:=36",
        "edge_tolerance:=0",
        "image:=camera/rgb",
        "mount.pitch:=-5",
        "views:=" + ("[]" if kind == "pinhole" else "left,up"),
    )
    bench.run(
        "ros2",
        "launch",
        "depthmaster_ros",
        f"{kind}.launch.py",
        f"namespace:={bench.namespace}",
        *arguments,
    )
    bench.listen(Image, topic)
    if kind == "demo":
        bench.until(lambda: bench.heard[topic])
    else:
        frame = image_message(header(1), room().render(Equirect(128, 64))[0], "rgb8")
        bench.answer(bench.node.create_publisher(Image, "camera/rgb", RELIABLE), frame, topic)
    assert bench.interrupt() == 0
    assert "small at 36 tokens" in bench.log and "process has finished cleanly" in bench.log


def test_the_colcon_build_holds_what_users_start(bench):
    assert {path.name for path in (bench.share / "launch").glob("*.py")} == {
        f"{kind}.launch.py" for kind in ("pano", "pinhole", "demo")
    }
    bench.run(
        "python3",
        "-c",
        "from depthmaster_core.model.loading import SMALL; print(SMALL.resolve(strict=True))",
    )
    assert bench.process.wait(60) == 0 and bench.log.startswith(str(bench.share.parents[1]))


def test_the_demo(tmp_path):
    done = subprocess.run(
        [sys.executable, "-m", "depthmaster_ros.demo"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert float(re.search(r"off by ([\d.]+)%", done.stdout)[1]) < 15
    assert read_image(tmp_path / "out/demo/preview.jpg").std() > 20
    assert (tmp_path / "out/demo/cloud.ply").stat().st_size > 16 * 400_000
