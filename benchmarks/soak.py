"""Whether the node lasts, and whether cost stays in proportion. Exits with 1 if a target is missed.

python benchmarks/soak.py [MODEL [node] [bag] [pixels]]

node: 10,000 frames through real topics, one in twenty of them bad. Takes under four minutes.
bag: the peak memory of `depthmaster infer` on a bag, and on one ten times as long.
pixels: a frame's time and memory at the usual size, and with ten times the pixels.
"""

import math
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import cv2
import numpy as np
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import CameraInfo, Image, LaserScan, PointCloud2

import depthmaster_core
from depthmaster_core import Equirect, Pinhole
from depthmaster_core.messages import packing
from depthmaster_core.messages.reading import nanoseconds
from depthmaster_core.products.cloud import MAX_POINTS, point_cloud
from depthmaster_core.recordings.writer import new_bag
from depthmaster_core.scene import room
from depthmaster_ros.loopback import loopback_environment
from depthmaster_ros.messages import to_ros
from depthmaster_ros.process import run_process, started

MODEL = sys.argv[1] if len(sys.argv) > 1 else "small"
TOKENS = 12  # so few that the network hides none of the work around it
CAMERA = Pinhole.centred(125, 160, 120)
FRAMES, WARM_UP, RATE, BAD = 10_000, 1000, 50, 0.05
PERIOD = 10**9 // RATE  # nanoseconds
OUTPUTS = {"depth/image": Image, "points": PointCloud2, "scan": LaserScan}
FAULTS = [
    {"data": b"", "width": 0, "height": 0},
    {"data": bytes(1000)},
    {"step": 7},
    {"encoding": "64FC4"},
    {"width": 10**9, "height": 10**9},
    {"width": 320, "height": 60, "step": 960},
    {"data": bytes(CAMERA.width * CAMERA.height * 3)},
]

Row = tuple[str, str, str, bool]  # what, its figure, its target, and whether that is met


def megabytes(key: str, pid: int | str = "self") -> float:
    return int(re.findall(rf"{key}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


def pictures() -> list[np.ndarray]:
    """From a camera that sways, so that the scale's smoothing has motion to follow."""
    sway = 0.2 * np.sin(np.linspace(0, math.tau, 25, endpoint=False))
    wide = room().render(Pinhole.centred(CAMERA.fx, 2 * CAMERA.width, CAMERA.height))[0]
    lefts = np.rint(CAMERA.width * (0.5 + sway)).astype(int)
    return [wide[:, left : left + CAMERA.width].copy() for left in lefts]


class Robot:
    """The node's camera, and its consumers."""

    def __init__(self) -> None:
        self._node, self._pictures = rclpy.create_node("soak"), pictures()
        self._images = self._node.create_publisher(Image, "image", 10)
        self._infos = self._node.create_publisher(CameraInfo, "camera_info", 10)
        self.heard: dict[str, set[int]] = {topic: set() for topic in OUTPUTS}
        self.figures: dict[str, str] = {}
        for topic, numbers in self.heard.items():
            self._node.create_subscription(
                OUTPUTS[topic],
                f"depthmaster/{topic}",
                lambda m, numbers=numbers: numbers.add(nanoseconds(m.header) // PERIOD),
                100,
            )
        self._node.create_subscription(DiagnosticArray, "/diagnostics", self._note, 10)

    def _note(self, report: DiagnosticArray) -> None:
        self.figures = {value.key: value.value for value in report.status[0].values}

    def send(self, number: int, fault: dict) -> None:
        header = packing.header(number * PERIOD, "lens")
        frame = to_ros(packing.image(header, self._pictures[number % len(self._pictures)], "rgb8"))
        for name, value in fault.items():
            setattr(frame, name, value)
        self._infos.publish(to_ros(packing.camera_info(header, CAMERA)))
        self._images.publish(frame)

    def wait(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            rclpy.spin_once(self._node, timeout_sec=left)

    def counts(self) -> np.ndarray:
        """Once the frames have settled: how many the node received, dropped and failed."""
        self.wait(2.5)
        return np.array(
            [int(self.figures[f"frames {n}"]) for n in ("received", "dropped", "failed")]
        )


def node() -> Iterator[Row]:
    robot, rng = Robot(), np.random.default_rng(0)
    bad = set(rng.choice(np.arange(1, FRAMES + 1), round(BAD * FRAMES), replace=False).tolist())
    given = "-p", f"model:={MODEL}", "-p", f"tokens:={TOKENS}", "-p", "threads:=1"
    with started("depthmaster_ros", "--ros-args", *given) as child:
        while not all(robot.heard.values()) and child.poll() is None:
            robot.send(0, {})
            robot.wait(0.5)
        before = robot.counts()
        for number in range(1, FRAMES + 1):
            due = time.monotonic() + 1 / RATE
            robot.send(number, FAULTS[number % len(FAULTS)] if number in bad else {})
            robot.wait(due - time.monotonic())
            if number == WARM_UP:
                warm = megabytes("VmRSS", child.pid)
        last = megabytes("VmRSS", child.pid)
        received, dropped, failed = robot.counts() - before

    good = set(range(1, FRAMES + 1)) - bad
    answered = len(good.intersection(*robot.heard.values()))
    invented = len(bad & set().union(*robot.heard.values()))
    uncounted = FRAMES - answered - dropped - failed
    counts = f"{uncounted} ({received} received, {dropped} dropped, {failed} failed)"
    share, growth = answered / len(good), last / warm - 1
    yield f"Good frames answered at {RATE} Hz", f"{share:.2%}", "99%", share >= 0.99
    yield "Frames neither answered nor counted", counts, "0", uncounted == 0
    yield "Bad frames answered", f"{invented} of {len(bad)}", "0", invented == 0
    yield f"Memory after frame {WARM_UP}", f"{warm:.0f} MB, {growth:+.2%}", "+2%", growth < 0.02


def infer_peak(frames: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        path, seen = Path(folder, "bag"), pictures()
        with new_bag(path, "mcap") as bag:
            for number in range(frames):
                header = packing.header(number * PERIOD, "lens")
                bag.write("/camera_info", number * PERIOD, packing.camera_info(header, CAMERA))
                image = packing.image(header, seen[number % len(seen)], "rgb8")
                bag.write("/image", number * PERIOD, image)
        options = "--model", MODEL, "--tokens", str(TOKENS), "--threads", "1", "--out", folder
        with subprocess.Popen(["depthmaster", "infer", path, *options]) as child:
            _, status, usage = os.wait4(child.pid, 0)
        assert status == 0
        return usage.ru_maxrss / 1024


def bag() -> Iterator[Row]:
    infer_peak(1)  # which builds the engine, if there is none yet
    short, long = infer_peak(150), infer_peak(1500)
    figure = f"{short:.0f} MB, {long / short - 1:+.2%}"
    yield "Peak memory for a bag of 150 frames, and of 1500", figure, "+2%", long < 1.02 * short


def frame_cost(camera: Pinhole | Equirect) -> tuple[float, float, float]:
    """Milliseconds, the peak in megabytes, and its bytes a pixel over that of a tiny frame."""
    small = camera.resized(camera.width // 16, camera.height // 16)
    picture = room().render(small)[0]
    estimator = depthmaster_core.DepthEstimator(MODEL, "torch", tokens=TOKENS, threads=1)
    estimator(picture, small)
    Path("/proc/self/clear_refs").write_text("5")  # restarts the peak
    base, times = megabytes("VmRSS"), []
    stream, rgb = estimator.stream(camera), cv2.resize(picture, (camera.width, camera.height))
    for number in range(7):
        start = time.perf_counter()
        result = stream(rgb, number / 10)
        _ = result.distance, point_cloud(result, max_points=MAX_POINTS)
        times.append(1000 * (time.perf_counter() - start))
    peak = megabytes("VmHWM")
    return statistics.median(times), peak, (peak - base) * 2**20 / (camera.width * camera.height)


def pixels() -> Iterator[Row]:
    for usual, size in (
        (Pinhole.centred(1500, 1920, 1080), (6072, 3415)),
        (Equirect(2048, 1024), (6476, 3238)),
    ):
        costs = []
        for camera in (usual, usual.resized(*size)):
            with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
                costs.append(fresh.submit(frame_cost, camera).result())
        (ms, peak, each), (more_ms, more_peak, more_each) = costs
        sizes = f"at {usual.width}×{usual.height}, and at {size[0]}×{size[1]}"
        yield f"Time {sizes}", f"{ms:.0f} ms, {more_ms / ms:.1f}×", "10×", more_ms <= 10 * ms
        figure = (
            f"{peak:.0f} MB, {more_peak / peak:.1f}× ({each:.1f} and {more_each:.1f} bytes a pixel)"
        )
        yield f"Peak memory {sizes}", figure, "10×", more_peak <= 10 * peak


def benchmark() -> int:
    parts = {part.__name__: part for part in (node, bag, pixels)}
    rows = [row for name in sys.argv[2:] or parts for row in parts[name]()]
    print(f"\n{MODEL} at {TOKENS} tokens, on one thread\n\n| | Measured | Target |\n|---|---|---|")
    for what, figure, target, met in rows:
        print(f"| {what} | {figure} | {target}{'' if met else ', MISSED'} |")
    return int(not all(met for *_, met in rows))


if __name__ == "__main__":
    os.environ.update(loopback_environment())
    run_process(benchmark)
