"""The node stays up and tells the truth. One node meets every fault, over real DDS.

After each test, every depth image that came is held against the frame of its stamp.
"""

import math
import re
import signal
import subprocess
import sys
import time
from itertools import count
from pathlib import Path

import cv2
import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from lifecycle_msgs.msg import Transition
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, LaserScan, PointCloud2

import faulty
from bench import BEST_EFFORT, RELIABLE, Bench, camera_info_message, figure, header, pixels
from depthmaster_core.messages.reading import nanoseconds, to_points
from depthmaster_ros.complaints import MOST_COMPLAINTS
from depthmaster_ros.health import FATES
from depthmaster_ros.large_messages import large_message_environment
from depthmaster_ros.messages import to_ros
from lying import claiming
from robot import AHEAD, FRONT, grey

DEPTH, CLOUD, SCAN = "front/depth/image", "front/points", "front/scan"
CLOCK = count(100, 10)  # seconds; so far apart that each frame stands alone
CYCLE = "DEACTIVATE", "CLEANUP", "CONFIGURE", "ACTIVATE"
STALLING = """
import os, signal, sys, rclpy
from sensor_msgs.msg import Image
rclpy.init()
node = rclpy.create_node("stalling")
def freeze(_):
    os.kill(os.getpid(), signal.SIGSTOP)
    sys.exit()
node.create_subscription(Image, sys.argv[1], freeze, 1)
try:
    rclpy.spin(node)
finally:
    node.destroy_node()
"""


class Rig(Bench):
    """The node runs on simulated time, which only one test lets advance."""

    patience = 40

    def __init__(self, installed, folder):
        super().__init__(installed, folder)
        self.folder, self.allowed = folder, {}
        self.images = self.node.create_publisher(Image, "front/image", RELIABLE)
        self.infos = self.node.create_publisher(CameraInfo, "front/camera_info", RELIABLE)

    def launch(self, model):
        given = f"model:={model}", "tokens:=48", "cameras:=[front,rear]", "use_sim_time:=true"
        arguments = [word for each in given for word in ("-p", each)]
        place = "-r", f"__ns:={self.namespace}"
        self.variables = large_message_environment(self.share / "config/fastdds.xml")  # as launched
        environment = "env", "-u", "GLIBC_TUNABLES"  # of `make test`; its memory is measured
        environment += tuple(f"{name}={value}" for name, value in self.variables.items())
        self.run(*environment, sys.executable, faulty.__file__, "--ros-args", *arguments, *place)

    def frame(self, shade=faulty.TRUE_SIZE, seconds=None, size=(96, 72), good=True):
        frame = to_ros(grey(header(next(CLOCK) if seconds is None else seconds), size, shade))
        if good:
            self.allowed.setdefault(nanoseconds(frame.header), []).append(shade)
        return frame

    def shoot(self, frame=None, *topics):
        return self.answer(self.images, frame or self.frame(), *topics or [DEPTH])

    def told(self, text, frame=None):
        return self.status(text, frame and (lambda: self.images.publish(frame)), "front")

    def connect(self):
        """Until the node has followed a restarted camera, and so will lose no frame."""
        topic = f"{self.namespace}/front/image"

        def reliabilities():
            found = self.node.get_subscriptions_info_by_topic(topic)
            return [subscription.qos_profile.reliability for subscription in found]

        self.until(lambda: reliabilities() == [RELIABLE.reliability])
        self.shoot()

    def calibrate(self):
        info = camera_info_message(header(1), FRONT)

        def send():
            self.infos.publish(info)
            self.images.publish(self.frame())

        self.heard[DEPTH].clear()
        self.until(lambda: self.heard[DEPTH], send)
        self.status("calibration: known", send, "front")

    def counts(self):
        """Once every frame that was received has met its fate."""

        def settled():
            status = self.told("frames received")
            counts = {n: figure(status, f"frames {n}") for n in ("received", *FATES)}
            return 2 * counts["received"] == sum(counts.values()) and counts

        return self.until(settled, patience=10)

    def proc(self, key):
        text = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(rf"{key}:\s+(\d+)", text)[1])


def shade_of(depth):
    return pixels(depth, np.float32)[depth.height // 2, depth.width * 5 // 8] / AHEAD * 100


@pytest.fixture(scope="module")
def shared(ros, installed, tmp_path_factory):
    rig = Rig(installed, tmp_path_factory.mktemp("faults"))
    yield rig
    rig.close()


@pytest.fixture
def rig(shared, tiny):
    rig = shared
    if rig.process is None or rig.process.poll() is not None:
        rig.launch(tiny)
        for kind, topic in ((Image, DEPTH), (PointCloud2, CLOUD), (LaserScan, SCAN)):
            if topic not in rig.heard:
                rig.listen(kind, topic)
        rig.calibrate()
    rig.connect()
    yield rig
    for message in rig.heard[DEPTH] + rig.heard[CLOUD] + rig.heard[SCAN]:
        assert nanoseconds(message.header) in rig.allowed
    for depth in rig.heard[DEPTH]:
        shades = rig.allowed[nanoseconds(depth.header)]
        assert any(shade_of(depth) == pytest.approx(shade, rel=0.015) for shade in shades)


def test_a_failed_inference_gives_nothing_and_is_logged_once(rig):
    for shade, reason in ((faulty.RAISES, "fell off the bus"), (faulty.NAN, "found no surface")):
        before, frame = rig.counts()["failed"], rig.frame(shade, good=False)
        while figure(status := rig.told(reason, frame), "frames failed") < before + 3:
            assert status.level == DiagnosticStatus.ERROR
        assert len(re.findall(f"skipped a frame: .*{reason}", rig.log)) == 1
        assert rig.told("publishing", rig.frame()).level == DiagnosticStatus.OK


def test_what_the_network_lost_is_unknown_and_never_free(rig):
    depth, cloud, scan = rig.shoot(rig.frame(faulty.HALF_NAN), DEPTH, CLOUD, SCAN)
    assert np.isnan(pixels(depth, np.float32)[:, :47]).all() and to_points(cloud)[:, 0].min() > 0
    left = scan.angle_min + scan.angle_increment * np.arange(len(scan.ranges)) > 0.05
    assert np.isnan(scan.ranges)[left].all() and np.isfinite(scan.ranges)[~left].any()


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"data": b"", "width": 0, "height": 0, "step": 0}, "0x0 mono8"),
        ({"data": b"", "encoding": ""}, "'' is not supported"),
        ({"data": bytes(100)}, "came with 100 bytes"),
        ({"step": 95}, "a step of 95"),
        ({"encoding": "rgb8"}, "inconsistent: 96x72 rgb8"),
        ({"encoding": "64FC4"}, "'64FC4' is not supported"),
        ({"width": 2**32 - 1, "height": 2**32 - 1}, "past the limit of 16384"),
        ({"width": 96 * 72, "step": 96 * 72, "height": 1}, "between its sides"),
        ({"width": 192, "step": 192, "height": 36}, "calibration has another shape"),
        ({"data": bytes(96 * 72)}, "all one colour"),
    ],
)
def test_a_bad_frame_is_explained_and_gets_no_answer(rig, fields, reason):
    frame = rig.frame(good=False)
    for name, value in fields.items():
        setattr(frame, name, value)
    assert rig.told(reason, frame).level == DiagnosticStatus.ERROR
    rig.shoot()


def test_a_driver_restarts_with_bad_compressed_frames_and_then_another_qos(rig):
    noise = np.random.default_rng(0).integers(0, 256, (72, 96), np.uint8)
    jpeg, png = (cv2.imencode(suffix, noise)[1].tobytes() for suffix in (".jpg", ".png"))
    rig.node.destroy_publisher(rig.images)
    rig.images = rig.node.create_publisher(CompressedImage, "front/image/compressed", RELIABLE)
    for data, reason in [
        (jpeg[:3000], "file is truncated"),
        (b"", "not an image"),
        (png[:3000], "truncated"),
        (claiming(".jpg", 20000, 4000), "20000x4000, past the limit"),
        (jpeg[:3000] + jpeg[-2:], "has its end marker"),
        (claiming(".png", 60000, 60000), "past the limit of 134 million"),
    ]:
        rig.told(reason, CompressedImage(header=header(next(CLOCK)), format="jpeg", data=data))
    for qos in (BEST_EFFORT, RELIABLE):
        rig.node.destroy_publisher(rig.images)
        rig.images = rig.node.create_publisher(Image, "front/image", qos)
        rig.shoot()


@pytest.mark.parametrize(
    ("field", "index", "value", "reason"),
    [
        ("k", 0, math.nan, "positive focal lengths"),
        ("k", 4, -50, "fy=-50"),
        ("k", 2, math.inf, "cx=inf"),
        ("k", [0, 4], 0.9, "its view spans 178°"),
        ("k", [0, 4], 1e12, "its view spans 5.5e-09°"),
        ("k", 4, 1e9, "fx and fy differ"),
        ("k", 5, 1e7, "far outside"),
        ("d", 0, math.nan, "finite distortion"),
        ("d", 0, -1e9, "forms no image"),
    ],
)
def test_nothing_is_measured_with_an_absurd_calibration(rig, field, index, value, reason):
    info = camera_info_message(header(1), FRONT)
    np.asarray(getattr(info, field))[index] = value
    rig.infos.publish(info)
    rig.told(reason, rig.frame())  # which may still come ahead of its CameraInfo
    before = rig.counts()
    assert rig.told(reason, rig.frame()).level == DiagnosticStatus.ERROR
    after = rig.until(lambda: (now := rig.counts())["received"] > before["received"] and now)
    assert after["published"] == before["published"]
    rig.calibrate()


def test_a_camera_that_stops_gets_no_repeated_answer(rig):
    rig.shoot()
    published = rig.counts()["published"]
    silent = rig.told("no frames on")
    assert silent.level == DiagnosticStatus.WARN and figure(silent, "frames published") == published
    rig.node.destroy_publisher(rig.images)
    rig.told("nothing publishes Image")
    rig.images = rig.node.create_publisher(Image, "front/image", RELIABLE)
    rig.told("publishing", rig.frame())
    rig.status("nothing publishes Image", camera="rear")
    assert rig.log.count("rear: nothing publishes") == 1


def test_stamps_that_repeat_or_run_backwards_carry_nothing_over(rig):
    """Smoothing would pull each of these scales towards the one before."""
    for seconds, nanosec, shade in [
        (5, 9, 100),
        (5, 9, 106),
        (5, 8, 100),
        (0, 0, 106),
        (0, 0, 100),
    ]:
        frame = rig.frame(shade, seconds, good=False)
        frame.header.stamp.nanosec = nanosec
        rig.allowed.setdefault(nanoseconds(frame.header), []).append(shade)
        rig.counts()
        heard = len(rig.heard[DEPTH])
        rig.images.publish(frame)
        (depth,) = rig.until(lambda heard=heard: rig.heard[DEPTH][heard:])
        assert depth.header == frame.header and shade_of(depth) == pytest.approx(shade, rel=0.005)
    assert figure(rig.told("publishing", frame), "stamps that did not advance") >= 5


def test_simulated_time_may_run_jump_back_and_pause(rig):
    clock = rig.node.create_publisher(Clock, "/clock", 1)
    for seconds in (5000, 20):
        now = Time(seconds=seconds).to_msg()
        rig.until(
            lambda now=now: now in [report.header.stamp for report in rig.heard["diagnostics"]],
            lambda now=now: clock.publish(Clock(clock=now)),
        )
        rig.shoot(rig.frame(seconds=seconds + 1))
    rig.node.destroy_publisher(clock)


def test_a_tenfold_flood_is_dropped_for_the_newest_frame(rig):
    before, frames = rig.counts(), [rig.frame(faulty.SLOW + n % 100) for n in range(200)]
    for frame in frames:
        rig.images.publish(frame)
        time.sleep(0.005)
    rig.until(lambda: rig.heard[DEPTH][-1].header == frames[-1].header, patience=5)
    added = {name: n - before[name] for name, n in rig.counts().items()}
    assert 5 < added["published"] < added["dropped"] and not added["failed"]


def test_a_stalled_subscriber_holds_up_no_other(rig):
    """Frozen while it reads a message, it pins that much of the node's shared memory."""
    if "FASTDDS_BUILTIN_TRANSPORTS" not in rig.variables:
        pytest.skip("too little shared memory, or a Fast DDS profile is set")
    command = sys.executable, "-c", STALLING, f"{rig.namespace}/depthmaster/{DEPTH}"
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as stalling:
        try:
            state = Path(f"/proc/{stalling.pid}/status")
            rig.until(lambda: "stopped" in state.read_text(), rig.shoot)
            for _ in range(60):  # 74 MB of depth, which is more than that memory holds
                rig.shoot(rig.frame(size=(640, 480)))
        finally:
            stalling.terminate()
            stalling.send_signal(signal.SIGCONT)


def test_a_result_that_was_held_up_gives_way_to_a_newer_frame(rig):
    rig.images.publish(rig.frame(faulty.HANGS, good=False))
    rig.until((rig.folder / "inferring").exists)
    newer = rig.frame()
    assert rig.told("still working", newer).level == DiagnosticStatus.WARN
    (rig.folder / "inferring").unlink()
    rig.shoot(newer)


def test_each_parameter_change_is_applied_or_refused_with_a_reason(rig):
    for name, value, reason in [
        ("tokens", 10**6, "from 0 to 10000"),
        ("tokens", 49, "clean up the node"),
        ("front.camera", "equirect", "clean up the node"),
        ("autostart", False, "only as the node starts"),
        ("front.scale.factor", math.nan, "must be a number"),
        ("scan.range_min", 9.0, "less than its range_max"),
        ("max_points", "many", "a whole number"),
        ("cloud.voxl", 0.1, "not declared|undeclared|Invalid access"),
    ]:
        refusal = rig.set(name, value)
        assert not refusal.successful and re.search(reason, refusal.reason), refusal
    assert rig.set("max_points", 100).successful and rig.shoot(None, CLOUD)[0].width <= 100
    assert rig.set("max_points", 0).successful and rig.shoot(None, CLOUD)[0].width > 5000


def test_a_frame_from_before_a_deactivation_is_never_answered(rig):
    rig.images.publish(rig.frame(faulty.HANGS, good=False))
    rig.until((rig.folder / "inferring").exists)
    assert rig.change(Transition.TRANSITION_DEACTIVATE)
    rig.told("inactive", rig.frame(good=False))
    assert rig.change(Transition.TRANSITION_ACTIVATE)
    (rig.folder / "inferring").unlink()
    rig.calibrate()


def test_lifecycle_cycles_leave_nothing_behind(rig):
    def cycles(number):
        for name in number * CYCLE:
            assert rig.change(getattr(Transition, f"TRANSITION_{name}"))
        rig.calibrate()
        return rig.proc("Threads"), rig.proc("VmRSS")

    (threads, kilobytes), later = cycles(3), cycles(10)
    assert later[0] <= threads and later[1] < 1.05 * kilobytes
    assert rig.node.count_publishers(f"{rig.namespace}/depthmaster/{DEPTH}") == 1
    assert rig.images.get_subscription_count() == 1


def test_all_those_faults_did_not_flood_the_log(rig):
    times = [float(t) for t in re.findall(r"\[ERROR\] \[([\d.]+)\]", rig.log)]
    assert len(times) <= MOST_COMPLAINTS * (1 + (times[-1] - times[0]) // 30 if times else 0)
    assert rig.log.count("Traceback") <= 1  # of the back end's exception


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_node_during_an_inference_and_an_engine_build(rig, number):
    rear = rig.node.create_publisher(Image, "rear/image", RELIABLE)
    rig.listen(Image, "rear/depth/image")
    for camera, frame, work in (
        (rig.images, rig.frame(faulty.HANGS, good=False), rig.folder / "inferring"),
        (rear, rig.frame(size=(72, 96), good=False), rig.folder / "building"),
    ):
        work.unlink(missing_ok=True)
        rig.until(work.exists, lambda camera=camera, frame=frame: camera.publish(frame))
    logged = len(rig.log)
    assert rig.interrupt(number) == 0 and "Traceback" not in rig.log[logged:]
