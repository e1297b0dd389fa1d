"""Runs the simulated camera and the real node, and reports what arrives on the topics."""

import os
import subprocess
import time
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import rclpy
from sensor_msgs.msg import Image, LaserScan, PointCloud2

from depthmaster_core.errors import DepthMasterError
from depthmaster_core.files import write_image
from depthmaster_core.messages.reading import to_rgb
from depthmaster_core.products.cloud import POINT
from depthmaster_core.products.ply import write_ply
from depthmaster_core.products.scan import Scan
from depthmaster_core.scene import EYE_HEIGHT, room
from depthmaster_ros.demo.camera import heading
from depthmaster_ros.demo.picture import demo_picture, plan_picture
from depthmaster_ros.loopback import loopback_environment
from depthmaster_ros.process import run_process, started

OUT = Path("out/demo")
FRAMES = 20
PATIENCE = 600.0  # seconds; the first run downloads the backbone and builds an engine
TOPICS = {
    "image": Image,
    "true_range": Image,
    "depthmaster/range/image": Image,
    "depthmaster/preview": Image,
    "depthmaster/points": PointCloud2,
    "depthmaster/scan": LaserScan,
}
PARAMETERS = {"model": "small", "camera": "equirect", "camera_height": EYE_HEIGHT, "max_points": 0}


def complete_frames(processes: list[subprocess.Popen]) -> Iterator[dict[str, Any]]:
    """The messages of each stamp that arrived on every topic."""
    node = rclpy.create_node("demo")
    frames: dict[tuple[int, int], dict[str, Any]] = defaultdict(dict)

    def keep(topic: str, message: Any) -> None:
        frames[message.header.stamp.sec, message.header.stamp.nanosec][topic] = message

    for topic, kind in TOPICS.items():
        node.create_subscription(kind, topic, partial(keep, topic), 5)
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline and all(process.poll() is None for process in processes):
        rclpy.spin_once(node, timeout_sec=0.2)
        for age, stamp in enumerate(sorted(frames, reverse=True)):
            if len(frames[stamp]) == len(TOPICS):
                yield frames.pop(stamp)
            elif age > 100:
                del frames[stamp]
    raise DepthMasterError("the demo got no depth; the messages above say why")


def demo() -> int:
    arguments = [word for name, value in PARAMETERS.items() for word in ("-p", f"{name}:={value}")]
    times, errors, hits = [], [], []
    with (
        started("depthmaster_ros.demo.camera") as camera,
        started("depthmaster_ros", "--ros-args", *arguments) as node,
    ):
        for frame in complete_frames([camera, node]):
            truth, estimate = (
                np.frombuffer(frame[t].data, np.float32).reshape(frame[t].height, -1)
                for t in ("true_range", "depthmaster/range/image")
            )
            times.append(time.monotonic())
            # A wall that is called sky, or left unknown, is wholly wrong.
            errors.append(np.abs(np.nan_to_num(estimate, posinf=0) / truth - 1).mean())
            scan = frame["depthmaster/scan"]
            ranges = np.asarray(scan.ranges)
            bearings = (
                heading(truth) + scan.angle_min + scan.angle_increment * np.arange(len(ranges))
            )
            plan = room().floor_plan(bearings, Scan.min_height, Scan.max_height)
            hits.append(np.abs(ranges / plan - 1) <= 0.25)
            if len(times) == FRAMES:
                break

    cloud = np.frombuffer(frame["depthmaster/points"].data, POINT)
    write_ply(OUT / "cloud.ply", cloud)
    rgb, preview = to_rgb(frame["image"]), to_rgb(frame["depthmaster/preview"])
    picture = demo_picture(rgb, preview, cloud, heading(truth))
    plan = plan_picture(room(), bearings, ranges, len(picture))
    write_image(OUT / "preview.jpg", np.hstack([picture, plan]))
    print(f"rate:  {(FRAMES - 1) / (times[-1] - times[0]):.1f} panoramas/s over {FRAMES} frames")
    print(f"range: off by {np.mean(errors):.1%} on average (AbsRel, scaled by the camera's height)")
    print(f"scan:  {np.mean(hits):.0%} of bearings are within 25% of the floor plan")
    print(f"wrote  {OUT / 'preview.jpg'} and {OUT / 'cloud.ply'} ({len(cloud):,} points)")
    return 0


if __name__ == "__main__":
    os.environ.update(loopback_environment())
    run_process(demo)
