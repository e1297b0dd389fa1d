import os
from pathlib import Path

import pytest
from sensor_msgs.msg import Image

from bench import BEST_EFFORT, RELIABLE, header
from depthmaster_core import Equirect
from depthmaster_core.resampling import resize
from depthmaster_core.scene import room
from depthmaster_ros.large_messages import large_message_environment
from depthmaster_ros.messages import image_message

PROFILE = Path(__file__).parents[2] / "config/fastdds.xml"


def test_a_best_effort_subscriber_gets_whole_range_images(bench, monkeypatch):
    """Fast DDS's own shared memory holds a sixteenth of one."""
    variables, segments = large_message_environment(PROFILE), set(Path("/dev/shm").iterdir())
    if "FASTDDS_BUILTIN_TRANSPORTS" not in variables:
        pytest.skip("too little shared memory, or a Fast DDS profile is set")
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    bench.start("pano", backend="torch", tokens=16, threads=1, output_qos="best_effort")
    heard = bench.heard["range/image"]
    bench.node.create_subscription(Image, "depthmaster/range/image", heard.append, BEST_EFFORT)
    rgb = resize(room().render(Equirect(128, 64))[0], 2048, 1024)
    camera = bench.node.create_publisher(Image, "image", RELIABLE)
    bench.answer(camera, image_message(header(1), rgb, "rgb8"), "range/image")
    large = {path for path in Path("/dev/shm").iterdir() if path.stat().st_size >= 64 << 20}
    assert len(heard[0].data) == 8 << 20 and large - segments
    assert bench.interrupt() == 0 and not any(path.exists() for path in large - segments)


@pytest.mark.parametrize(
    "own",
    [
        "FASTRTPS_DEFAULT_PROFILES_FILE",
        "FASTDDS_BUILTIN_TRANSPORTS",
        "DEFAULT_FASTDDS_PROFILES.xml",
    ],
)
def test_a_users_own_settings_are_left_alone(own, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        os, "environ", {"MALLOC_TRIM_THRESHOLD_": "1"} | ({} if "." in own else {own: "x"})
    )
    Path(own).touch()
    assert list(large_message_environment(PROFILE)) == ["MALLOC_MMAP_THRESHOLD_"]
