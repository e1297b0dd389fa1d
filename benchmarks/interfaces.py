"""Times one frame through Python, the command line and ROS topics, and prints a Markdown table.

python benchmarks/interfaces.py [MODEL [WIDTH...]]
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import rclpy
from sensor_msgs.msg import Image, PointCloud2
from std_msgs.msg import Header

from depthmaster_core import DepthEstimator, Equirect, Pinhole
from depthmaster_core.files import write_image
from depthmaster_core.products.cloud import MAX_POINTS, point_cloud
from depthmaster_core.scene import room
from depthmaster_core.timing import median_ms
from depthmaster_ros.large_messages import large_message_environment
from depthmaster_ros.loopback import loopback_environment
from depthmaster_ros.messages import image_message
from depthmaster_ros.process import run_process, started

MODEL = sys.argv[1] if len(sys.argv) > 1 else "small"
CASES = [
    *(("pinhole", *size) for size in ((320, 240), (640, 480), (1920, 1080), (3840, 2160))),
    *(("equirect", width, width // 2) for width in (1024, 2048, 3840, 7680)),
]
PROFILE = Path(__file__).resolve().parents[1] / "config/fastdds.xml"
REPEATS = 11


def ratio(slow: Callable[[], object], quick: Callable[[], object]) -> float:
    """Timed in turn, so that a change in the machine's load falls on both."""
    return statistics.median(median_ms(slow, 1) / median_ms(quick, 1) for _ in range(2 * REPEATS))


def with_cloud(estimator: DepthEstimator, rgb: np.ndarray, kind: str) -> Callable[[], object]:
    """As the node does it: in a stream, which also steadies the scale."""
    stream = estimator.stream(Equirect(*rgb.shape[1::-1]) if kind == "equirect" else None)

    def work() -> object:
        result = stream(rgb, time.monotonic())
        return result.distance, point_cloud(result, max_points=MAX_POINTS)

    return work


def through_python(estimator: DepthEstimator, rgb: np.ndarray, kind: str) -> tuple[float, float]:
    camera = Equirect(rgb.shape[1], rgb.shape[0]) if kind == "equirect" else None
    return (
        median_ms(lambda: estimator(rgb, camera).distance),
        median_ms(with_cloud(estimator, rgb, kind)),
    )


def through_command(rgb: np.ndarray, kind: str) -> tuple[float, float]:
    """A whole run on one JPEG, and the cost of each further one."""
    with tempfile.TemporaryDirectory() as folder:
        images = [Path(folder, f"{index}.jpg") for index in range(REPEATS)]
        for path in images:
            write_image(path, rgb)
        times = []
        for inputs in (images[:1], images[:1], images):  # the first run warms the disk cache
            options = ["--model", MODEL, "--camera", kind, "--out", f"{folder}/out"]
            start = time.perf_counter()
            subprocess.run(
                ["depthmaster", "infer", *inputs, *options], check=True, capture_output=True
            )
            times.append(1000 * (time.perf_counter() - start))
    return times[1], (times[2] - times[1]) / (REPEATS - 1)


def through_topics(estimator: DepthEstimator, rgb: np.ndarray, kind: str) -> tuple[float, ...]:
    """The node's first result, a frame's distance and cloud, and what topics add, in percent."""
    node, heard = rclpy.create_node("benchmark"), []
    images = node.create_publisher(Image, "image", 1)
    topic = "depthmaster/range/image" if kind == "equirect" else "depthmaster/depth/image"
    for message, name in ((Image, topic), (PointCloud2, "depthmaster/points")):
        node.create_subscription(message, name, lambda m: heard.append(m.header), 1)
    frame = image_message(Header(frame_id="lens"), rgb, "rgb8")

    def round_trip(patience: float = 600) -> bool:
        frame.header.stamp = node.get_clock().now().to_msg()
        images.publish(frame)
        deadline = time.monotonic() + patience
        while heard.count(frame.header) < 2 and time.monotonic() < deadline:
            rclpy.spin_once(node, timeout_sec=0.1)
        return heard.count(frame.header) == 2

    start = time.perf_counter()
    with started(
        "depthmaster_ros", "--ros-args", "-p", f"model:={MODEL}", "-p", f"camera:={kind}"
    ) as child:
        while not heard and child.poll() is None:
            round_trip(0.5)
        first = 1000 * (time.perf_counter() - start)
        round_trip()  # and so past the frames that are still on their way
        latency = median_ms(round_trip)
        added = 100 * (ratio(round_trip, with_cloud(estimator, rgb, kind)) - 1)
    node.destroy_node()
    return first, latency, added


def benchmark() -> int:
    estimator = DepthEstimator(MODEL)
    print(f"{estimator}; milliseconds\n")
    print("| Input | Python | with cloud | Command, one image | each further | Start | ROS | +% |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    plain, gains = DepthEstimator(MODEL, "torch", precision="fp32"), []
    for kind, width, height in CASES:
        if sys.argv[2:] and str(width) not in sys.argv[2:]:
            continue
        camera = Equirect(1024, 512) if kind == "equirect" else Pinhole.centred(500, 640, 480)
        rgb = cv2.resize(room().render(camera)[0], (width, height))
        times = (
            *through_python(estimator, rgb, kind),
            *through_command(rgb, kind),
            *through_topics(estimator, rgb, kind),
        )
        print(
            f"| {width}×{height} {kind} |", " | ".join(f"{t:.0f}" for t in times), "|", flush=True
        )
        if width in (640, 2048):
            gain = ratio(with_cloud(plain, rgb, kind), with_cloud(estimator, rgb, kind))
            gains.append(f"{gain:.1f}× at {width}×{height}")
    print("\nAgainst PyTorch in fp32:", ", ".join(gains))
    return 0


if __name__ == "__main__":
    # Every process gets what the launch files give the node. The C library reads it at start.
    if variables := large_message_environment(PROFILE):
        os.execve(sys.executable, [sys.executable, *sys.argv], os.environ | variables)
    os.environ.update(loopback_environment())
    run_process(benchmark)
