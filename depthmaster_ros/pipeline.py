"""One camera's frames, from their topic to the outputs."""

import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.lifecycle import LifecycleNode

from depthmaster_core.errors import DepthMasterError
from depthmaster_core.sensor.measurement import Measurement
from depthmaster_core.sensor.sensor import Sensor
from depthmaster_ros.complaints import Complaints
from depthmaster_ros.health import Health
from depthmaster_ros.inputs import Inputs
from depthmaster_ros.outputs import Outputs
from depthmaster_ros.worker import Worker


class Frame(NamedTuple):
    """When a frame came, and to which of the node's active spells."""

    inputs: Inputs
    health: Health
    arrival: float


class Pipeline:
    """Advertises its outputs when made, and reads the camera from `start` to `stop`."""

    def __init__(self, node: LifecycleNode, sensor: Sensor) -> None:
        self.sensor, self._node, self._health = sensor, node, Health()
        name, log = sensor.settings.name, node.get_logger()
        self._log = log.get_child(name) if name else log
        self._complaints = Complaints()
        self._inputs: Inputs | None = None
        self._outputs = Outputs(node, sensor)
        # Two threads, so that one frame is packed and sent while the next is in the network.
        self._worker = Worker(self._work)
        self._sender = Worker(self._send)

    def start(self) -> None:
        self._health = Health()
        self._inputs = Inputs(self._node, self.sensor, self._receive)

    def stop(self) -> None:
        if self._inputs:
            self._inputs.destroy()
        self._inputs = None

    def destroy(self) -> None:
        self.stop()
        self._worker.stop()
        self._sender.stop(patience=2)  # A publisher in use would keep its shared memory at exit.
        self._outputs.destroy()

    def status(self) -> tuple[bytes, str, dict[str, object]]:
        """A diagnostic level, its reason, and figures."""
        if not self._inputs:
            return DiagnosticStatus.WARN, "the node is inactive", {}
        level, reason = self._health.verdict(
            self._inputs.silence, self._outputs.wanted, self.sensor.warning
        )
        return level, reason, self.sensor.figures() | self._health.figures()

    def _receive(self, image: Any) -> None:
        inputs, health = self._inputs, self._health
        health.receive()
        if not inputs or not self._outputs.wanted:
            health.count("unwanted")
        elif inputs.awaits_info():
            health.count("dropped")
        else:
            frame = Frame(inputs, health, time.monotonic())
            health.count("dropped", self._worker.offer((frame, image)))

    def _work(self, job: tuple[Frame, Any]) -> None:
        frame, image = job
        if not self._is_current(frame):
            return
        calibration = self.sensor.calibration
        with self._surviving(frame), frame.health.working():
            measurement = self.sensor.measure(image, frame.inputs.info)
            # After an engine build or a stall, the scene of this frame is long gone.
            stale = frame.health.is_held_up and self._worker.has_next
            frame.health.count("dropped", stale or self._sender.offer((frame, measurement)))
        if calibration != self.sensor.calibration:
            self._log.info(f"calibration: {self.sensor.calibration}")

    def _send(self, job: tuple[Frame, Measurement]) -> None:
        frame, measurement = job
        if self._is_current(frame):
            with self._surviving(frame):
                self._outputs.publish(measurement)
                frame.health.succeed(frame.arrival)

    def _is_current(self, frame: Frame) -> bool:
        """Whether the node has been active ever since it came."""
        return frame.inputs is self._inputs

    @contextmanager
    def _surviving(self, frame: Frame) -> Iterator[None]:
        try:
            yield
        except DepthMasterError as error:
            self._fail(frame, str(error))
        except Exception as error:  # a robot's node outlives a fault in one frame
            self._fail(frame, f"{type(error).__name__}: {error}", "\n" + traceback.format_exc())

    def _fail(self, frame: Frame, reason: str, detail: str = "") -> None:
        frame.health.fail(f"skipped a frame: {reason}")
        if self._is_current(frame) and self._complaints.allow(reason):
            self._log.error(f"skipped a frame: {reason}{detail}")
