"""One node with several cameras, over real DDS. Its network sees a known room, but too small."""

import re
import sys
from collections import Counter
from contextlib import contextmanager
from itertools import count

import numpy as np
import pytest
import rclpy
import yaml
from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import CameraInfo, Image, LaserScan, PointCloud2

import robot
from bench import BEST_EFFORT, RELIABLE, Bench, camera_info_message, header, pixels, told
from depthmaster_core import Pinhole
from depthmaster_core.files import write_image
from depthmaster_core.messages import packing
from depthmaster_core.messages.reading import to_points
from depthmaster_core.messages.transforms import pose, to_pose
from depthmaster_core.mount import Mount
from depthmaster_core.products.cloud import POINT
from depthmaster_ros.messages import to_ros
from robot import AHEAD, FRONT, HEIGHT, LEFT, SHRUNK

PANORAMA = 256, 128
PARAMETERS = {
    "cameras": ["top", "front", "plain", "mast"],
    "tokens": 64,
    "scale": {"smoothing": 0, "hold": 0},
    "top": {
        "camera": "equirect",
        "frame_id": "top",
        "mount": {"pitch": 20, "roll": 180},
        "body_mask": "body.png",
        "camera_height": HEIGHT,
        "views": ["left"],
    },
    "view": {"left": {"fov": 60, "size": "64x48"}},
    "front": {"image": "driver/image_raw", "anchors": "lidar"},
    "mast": {"camera": "equirect", "base_frame": "base_link", "anchors": "mast_lidar"},
}
CLOCK = count(10, 10)  # seconds; so far apart that each frame stands alone


@pytest.fixture(scope="module")
def bench(ros, installed, tiny, tmp_path_factory):
    folder = tmp_path_factory.mktemp("robot")
    body = np.zeros((64, 128), np.uint8)
    body[:6] = 255
    write_image(folder / "body.png", body)
    file = {"/**": {"ros__parameters": PARAMETERS | {"model": str(tiny)}}}
    (folder / "robot.yaml").write_text(yaml.dump(file))
    bench = Bench(installed, folder)
    bench.folder = folder
    bench.cameras = {
        name: bench.node.create_publisher(
            Image, PARAMETERS.get(name, {}).get("image", f"{name}/image"), RELIABLE
        )
        for name in PARAMETERS["cameras"]
    }
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    infos = bench.node.create_publisher(CameraInfo, "driver/camera_info", latched)
    infos.publish(camera_info_message(header(1), FRONT))
    arguments = "--ros-args", "--params-file", "robot.yaml", "-r", f"__ns:={bench.namespace}"
    bench.run(sys.executable, robot.__file__, *arguments)
    bench.listen(Image, "top/range/image", "top/views/left/depth/image", "mast/range/image")
    bench.listen(Image, "front/depth/image", "plain/depth/image")
    bench.listen(CameraInfo, "top/views/left/depth/camera_info", "plain/depth/camera_info")
    bench.listen(LaserScan, "top/scan")
    bench.listen(PointCloud2, "top/points")
    yield bench
    bench.close()
    assert "Traceback" not in bench.log


def frame(camera, size=None):
    size = size or (PANORAMA if camera in ("top", "mast") else (96, 72))
    return to_ros(robot.grey(header(next(CLOCK)), size))


def shoot(bench, camera, *topics, size=None):
    names = (f"{camera}/{topic}" for topic in topics)
    return bench.answer(bench.cameras[camera], frame(camera, size), *names)


def status(bench, camera, text, sent=None):
    sent = sent or frame(camera)
    return bench.status(text, lambda: bench.cameras[camera].publish(sent), camera)


def middle(image):
    return pixels(image, np.float32)[image.height // 2, image.width // 2]


@contextmanager
def sending(bench, topic, message):
    publisher = bench.node.create_publisher(type(message), topic, BEST_EFFORT)
    timer = bench.node.create_timer(0.1, lambda: publisher.publish(message))
    yield
    bench.node.destroy_timer(timer)
    bench.node.destroy_publisher(publisher)


def test_a_mounted_panorama_gives_a_true_scan_cloud_and_view(bench):
    views = "views/left/depth/image", "views/left/depth/camera_info"
    scan, cloud, distance, depth, info = shoot(
        bench, "top", "scan", "points", "range/image", *views
    )

    bearings = scan.angle_min + scan.angle_increment * np.arange(len(scan.ranges))
    assert len(bearings) == 360 and bearings[-1] == pytest.approx(scan.angle_max, abs=1e-5)
    np.testing.assert_allclose(scan.ranges, robot.ROOM.floor_plan(bearings, 0.15, 1), rtol=0.05)
    up = to_points(cloud) @ Mount(180, 20).rotation[2]
    assert up.min() == pytest.approx(-HEIGHT, rel=0.02) and cloud.is_dense
    hidden = np.isnan(pixels(distance, np.float32))
    assert hidden[:11].all() and not hidden[24:].any()
    assert middle(depth) == pytest.approx(LEFT, rel=0.01) and depth.header == info.header
    assert (info.width, info.k[0]) == (64, pytest.approx(32 / np.tan(np.radians(30))))
    frames = [message.header.frame_id for message in (cloud, scan, depth)]
    assert frames == ["top", "top_level", "top_left_optical"]
    assert "scale from: floor" in told(status(bench, "top", "publishing"))


def test_live_changes_reach_one_camera_or_all(bench):
    assert bench.set("top.cloud.organized", True).successful
    assert "thin it by stride" in bench.set("cloud.voxel", 0.1).reason
    assert bench.set("cloud.max_range", 3).successful
    assert bench.set("cloud.normals", True).successful
    (cloud,) = shoot(bench, "top", "points")
    offsets = {field.name: field.offset for field in cloud.fields}
    assert (offsets["rgb"], offsets["normal_x"], offsets["normal_z"], cloud.point_step) == (
        12,
        16,
        24,
        28,
    )
    assert cloud.height > 1 and not cloud.is_dense
    assert 2.9 < np.linalg.norm(to_points(cloud), axis=1).max() <= 3.001


@pytest.mark.parametrize("kind", ["scan", "cloud", "echo"])
def test_anchors_set_the_scale_unless_they_are_stale(bench, kind):
    sent = frame("front")
    wall = np.zeros(50, POINT)
    wall["x"], wall["z"] = np.linspace(-1, 1, 50), AHEAD
    level = packing.header(sent.header.stamp.sec * 10**9, "lens_level")
    anchors = packing.cloud(sent.header, wall) if kind == "cloud" else getattr(robot, kind)(level)
    with sending(bench, "lidar", to_ros(anchors)):
        assert status(bench, "front", "scale from: points", sent).level == DiagnosticStatus.OK
        assert middle(bench.heard["front/depth/image"][-1]) == pytest.approx(AHEAD, rel=0.015)
        stale = status(bench, "front", "10.00 s apart")
    assert stale.level == DiagnosticStatus.WARN and "not anchored" in stale.message
    assert middle(bench.heard["front/depth/image"][-1]) == pytest.approx(SHRUNK * AHEAD, rel=0.015)


def test_a_slow_engine_build_stalls_no_other_camera(bench):
    shoot(bench, "top", "scan")
    upright = frame("plain", (72, 96))
    status(bench, "plain", "still working", upright)
    shoot(bench, "top", "scan")
    assert upright.header not in [m.header for m in bench.heard["plain/depth/image"]]
    (bench.folder / "built").touch()
    assert bench.answer(bench.cameras["plain"], upright, "plain/depth/image")[0].height == 96


def test_camera_info_that_comes_never_then_once_then_changed(bench):
    (info,) = shoot(bench, "plain", "depth/camera_info")
    assert info.k[0] == pytest.approx(FRONT.fx, rel=0.02)
    assert "the focal length is estimated" in told(status(bench, "plain", "focal length (px): 5"))

    infos = bench.node.create_publisher(CameraInfo, "plain/camera_info", RELIABLE)
    bench.until(lambda: infos.get_subscription_count() == 2)
    infos.publish(camera_info_message(header(1), Pinhole.centred(55, 96, 72)))
    status(bench, "plain", "calibration: known")
    assert shoot(bench, "plain", "depth/camera_info", size=(192, 144))[0].k[0] == pytest.approx(110)

    wide = frame("plain", (128, 72))
    status(bench, "plain", "another shape", wide)
    infos.publish(camera_info_message(header(2), Pinhole.centred(70, 128, 72)))
    (info,) = bench.answer(bench.cameras["plain"], wide, "plain/depth/camera_info")
    assert (info.width, info.k[0]) == (128, pytest.approx(70))


def test_cameras_share_the_weights_and_take_turns(bench):
    topics = {"top": "top/range/image", "front": "front/depth/image"}
    for camera, topic in topics.items():
        shoot(bench, camera, topic.partition("/")[2])
        bench.heard[topic].clear()
    sent = {camera: frame(camera) for camera in topics}
    served = Counter()
    while served.total() < 30:
        for camera in ("front", "front", "front", "top"):  # One sends three times as often.
            bench.cameras[camera].publish(sent[camera])
        for _ in range(4):
            rclpy.spin_once(bench.node, timeout_sec=0.002)
        served = Counter({camera: len(bench.heard[topic]) for camera, topic in topics.items()})
    assert min(served.values()) >= 12 and bench.log.count("loading the weights") == 1


def test_without_its_mounting_a_camera_gives_nothing(bench):
    missing = status(bench, "mast", "TF does not join 'lens' to 'base_link'")
    assert missing.level == DiagnosticStatus.ERROR and not bench.heard["mast/range/image"]


def test_tf_gives_the_mounting_and_places_anchors_and_learns_the_new_frames(bench):
    tf2_ros = pytest.importorskip("tf2_ros")
    buffer = tf2_ros.Buffer()
    listener = tf2_ros.TransformListener(buffer, bench.node)
    mount, sent = Mount(pitch=30, yaw=90), frame("mast")
    stamp = sent.header.stamp.sec * 10**9
    parts = {"lens": pose(mount.rotation, (0, 0, 1)), "laser": pose(np.eye(3), (-1, 0, 1))}
    lens, laser = to_ros(packing.transforms(packing.header(stamp, "base_link"), parts)).transforms
    tf2_ros.StaticTransformBroadcaster(bench.node).sendTransform(lens)
    moving = tf2_ros.TransformBroadcaster(bench.node)
    timer = bench.node.create_timer(0.1, lambda: moving.sendTransform(laser))
    with sending(bench, "mast_lidar", to_ros(robot.scan(packing.header(stamp, "laser"), back=1))):
        figures = told(status(bench, "mast", "scale from: points", sent))
        assert "roll, pitch, yaw: 0.0, 30.0, 90.0" in figures
        assert float(re.search("scale: (.*)", figures)[1]) == pytest.approx(1 / SHRUNK, rel=0.01)
        status(bench, "mast", "TF does not join 'laser' to 'lens' at the time")
    bench.node.destroy_timer(timer)

    def placed(child, parent):
        bench.until(lambda: buffer.can_transform(parent, child, rclpy.time.Time()))
        return to_pose(buffer.lookup_transform(parent, child, rclpy.time.Time()).transform)

    shoot(bench, "top", "scan")
    level = placed("lens_level", "base_link")
    np.testing.assert_allclose(level, pose(np.eye(3), (0, 0, 1)), atol=1e-4)
    np.testing.assert_allclose(placed("top_left_optical", "top_level")[:3, 2], (0, 1, 0), atol=1e-4)
    listener.unregister()
