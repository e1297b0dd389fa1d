"""One camera's frames, from their topic to the outputs."""

import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.lifecycle import LifecycleNode

from depthmaster_core.errors import DepthMasterError
from depthmaster_core.sensor.measurement import Measurement
from depthmaster_core.sensor.sensor import Sensor
from depthmaster_ros.health import Health
from depthmaster_ros.inputs import Inputs
from depthmaster_ros.outputs import Outputs
from depthmaster_ros.worker import Worker

REPEAT_AFTER = 30.0  # seconds before the same complaint is logged again
MOST_COMPLAINTS = 5  # different ones in that time


class Pipeline:
    """Advertises its outputs when made, and reads the camera from `start` to `stop`."""

    def __init__(self, node: LifecycleNode, sensor: Sensor) -> None:
        self.sensor, self._node, self._health = sensor, node, Health()
        name, log = sensor.settings.name, node.get_logger()
        self._log = log.get_child(name) if name else log
        self._complaints: dict[str, float] = {}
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
        self._health.received += 1
        self._health.last_frame = time.monotonic()
        if self._inputs and self._outputs.wanted:
            self._health.dropped += self._worker.offer((image, self._inputs, time.monotonic()))

    def _work(self, frame: tuple[Any, Inputs, float]) -> None:
        image, inputs, arrival = frame
        calibration = self.sensor.calibration
        self._health.busy_since = time.monotonic()
        with self._surviving():
            measurement = self.sensor.measure(image, inputs.info)
            if inputs is self._inputs:  # and so not from before a deactivation
                self._health.dropped += self._sender.offer((measurement, arrival))
        self._health.busy_since = None
        if calibration != self.sensor.calibration:
            self._log.info(f"calibration: {self.sensor.calibration}")

    def _send(self, answer: tuple[Measurement, float]) -> None:
        measurement, arrival = answer
        with self._surviving():
            self._outputs.publish(measurement)
            self._health.succeed(arrival)

    @contextmanager
    def _surviving(self) -> Iterator[None]:
        try:
            yield
        except DepthMasterError as error:
            self._fail(str(error))
        except Exception as error:  # a robot's node outlives a fault in one frame
            self._fail(f"{type(error).__name__}: {error}", "\n" + traceback.format_exc())

    def _fail(self, reason: str, detail: str = "") -> None:
        if not self._inputs:
            return
        self._health.fail(f"skipped a frame: {reason}")
        now = time.monotonic()
        self._complaints = {
            text: at for text, at in self._complaints.items() if now - at < REPEAT_AFTER
        }
        if reason not in self._complaints and len(self._complaints) < MOST_COMPLAINTS:
            self._complaints[reason] = now
            self._log.error(self._health.failure + detail)
