"""A test's side of the topics: it plays the camera and the consumers of the installed node."""

import os
import signal
import subprocess
import time
import uuid
from collections import defaultdict

import numpy as np
import rclpy
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile, ReliabilityPolicy
from std_msgs.msg import Header

from depthmaster_core.messages import packing
from depthmaster_ros.messages import to_ros

RELIABLE = QoSProfile(depth=10)
BEST_EFFORT = QoSProfile(depth=10, reliability=ReliabilityPolicy.BEST_EFFORT)


def header(seconds):
    return Header(stamp=Time(sec=seconds, nanosec=123), frame_id="lens")


def camera_info_message(header, camera):
    return to_ros(packing.camera_info(header, camera))


def pixels(image, dtype):
    return np.frombuffer(image.data, dtype).reshape(image.height, image.width, -1).squeeze()


def told(status):
    return "\n".join([status.message, *(f"{v.key}: {v.value}" for v in status.values)])


def figure(status, key):
    return next(float(value.value) for value in status.values if value.key == key)


class Bench:
    patience = 120  # seconds

    def __init__(self, installed, folder):
        self.share = installed / "depthmaster_ros/share/depthmaster_ros"
        self.namespace = f"/test_{uuid.uuid4().hex[:8]}"
        self.node = rclpy.create_node("bench", namespace=self.namespace)
        self.heard = defaultdict(list)
        self._clients = {}
        self._installed, self._log, self.process = installed, folder / "node.log", None
        self.node.create_subscription(
            DiagnosticArray, "/diagnostics", self.heard["diagnostics"].append, 10
        )

    def run(self, *command):
        """Start a command in the installed workspace, away from the checkout."""
        script = f'source {self._installed}/setup.bash && exec "$@"'
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                ["bash", "-c", script, "-", *map(str, command)],
                cwd=self._log.parent,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def start(self, config, *remappings, **parameters):
        arguments = ["--params-file", self.share / f"config/{config}.yaml"]
        for name, value in ({"model": "small"} | parameters).items():
            arguments += ["-p", f"{name}:={value}"]
        for rule in (f"__ns:={self.namespace}", *remappings):
            arguments += ["-r", rule]
        self.run(
            self._installed / "depthmaster_ros/lib/depthmaster_ros/depth_node",
            "--ros-args",
            *arguments,
        )

    def listen(self, kind, *topics):
        for topic in topics:
            self.node.create_subscription(
                kind, f"depthmaster/{topic}", self.heard[topic].append, RELIABLE
            )
        self.until(
            lambda: all(
                self.node.count_publishers(f"{self.namespace}/depthmaster/{t}") for t in topics
            )
        )

    def until(self, condition, each=None, patience=None):
        """Spin until the condition gives something, calling `each` three times a second."""
        deadline, due = time.monotonic() + (patience or self.patience), 0
        while not (found := condition()):
            assert time.monotonic() < deadline and self.process.poll() is None, self.log
            if each and time.monotonic() > due:
                each()
                due = time.monotonic() + 0.33
            rclpy.spin_once(self.node, timeout_sec=0.02)
        return found

    def answer(self, publisher, frame, *topics):
        """Send the frame until each topic has a message with its stamp, and return those."""

        def answers():
            found = [
                next((m for m in self.heard[t] if m.header.stamp == frame.header.stamp), None)
                for t in topics
            ]
            return all(found) and found

        return self.until(answers, lambda: publisher.publish(frame))

    def status(self, text, each=None, camera=""):
        """The next diagnostic status that holds the text, in its message or as `key: value`."""
        self.heard["diagnostics"].clear()

        def matching():
            statuses = (status for report in self.heard["diagnostics"] for status in report.status)
            own = (s for s in statuses if s.name.startswith(self.namespace))
            return next((s for s in own if s.name.endswith(camera) and text in told(s)), None)

        return self.until(matching, each)

    def call(self, kind, service, **fields):
        if service not in self._clients:
            self._clients[service] = self.node.create_client(kind, f"depthmaster/{service}")
            self.status("")  # by then the node has discovered this client too
        client = self._clients[service]
        self.until(client.service_is_ready)
        return self.until(client.call_async(kind.Request(**fields)).result)

    def set(self, name, value):
        change = Parameter(name, value=value).to_parameter_msg()
        return self.call(SetParameters, "set_parameters", parameters=[change]).results[0]

    def change(self, transition):
        return self.call(ChangeState, "change_state", transition=Transition(id=transition)).success

    def interrupt(self, number=signal.SIGINT):
        os.killpg(self.process.pid, number)
        return self.process.wait(30)

    @property
    def log(self):
        return self._log.read_text()

    def close(self):
        if self.process and self.process.poll() is None:
            self.interrupt()
        self.node.destroy_node()
