"""One camera's frames, from their topic to the outputs, for as long as the node is active."""

import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from depthmaster_core.cameras.calibration import from_camera_info
from depthmaster_core.cameras.setting import CameraSetting
from depthmaster_core.errors import DepthMasterError
from depthmaster_core.messages.reading import to_rgb
from depthmaster_core.result import DepthResult
from depthmaster_ros.health import Health
from depthmaster_ros.inputs import Inputs
from depthmaster_ros.outputs import Outputs
from depthmaster_ros.parameters import Parameters
from depthmaster_ros.worker import Worker

if TYPE_CHECKING:
    from depthmaster_core.estimator import DepthEstimator

REPEAT_AFTER = 30.0  # seconds before the same complaint is logged again
MOST_COMPLAINTS = 5  # different ones in that time


class Frame(NamedTuple):
    message: Image | CompressedImage
    info: CameraInfo | None
    arrival: float


class Pipeline:
    def __init__(
        self,
        node: Node,
        parameters: Callable[[], Parameters],
        estimator: "DepthEstimator",
        setting: CameraSetting,
        outputs: Outputs,
    ) -> None:
        self.health = Health()
        self._log, self._parameters = node.get_logger(), parameters
        self._estimator, self._setting, self._outputs = estimator, setting, outputs
        self._complaints: dict[str, float] = {}
        needs_info = not setting.is_panorama and setting.calibration is None
        self._inputs = Inputs(node, parameters(), needs_info, self._receive)
        # Two threads, so that one frame is packed and sent while the next is in the network.
        self._worker = Worker(self._work)
        self._sender = Worker(self._send)

    def verdict(self) -> tuple[bytes, str]:
        return self.health.verdict(self._inputs.silence, self._outputs.wanted)

    def stop(self) -> None:
        self._worker.stop()
        self._sender.stop()
        self._inputs.destroy()

    def _receive(self, message: Image | CompressedImage) -> None:
        self.health.received += 1
        self.health.last_frame = time.monotonic()
        if self._outputs.wanted:
            self.health.dropped += self._worker.offer(
                Frame(message, self._inputs.info, time.monotonic())
            )

    def _work(self, frame: Frame) -> None:
        self.health.busy_since = time.monotonic()
        with self._surviving():
            self.health.dropped += self._sender.offer((frame, self._estimate(frame)))
        self.health.busy_since = None

    def _send(self, answer: tuple[Frame, DepthResult]) -> None:
        frame, result = answer
        with self._surviving():
            self._outputs.publish(frame.message.header, result, self._parameters())
            self.health.succeed(frame.arrival)

    @contextmanager
    def _surviving(self) -> Iterator[None]:
        try:
            yield
        except DepthMasterError as error:
            self._fail(str(error))
        except Exception as error:  # a robot's node outlives a fault in one frame
            self._fail(f"{type(error).__name__}: {error}", "\n" + traceback.format_exc())

    def _estimate(self, frame: Frame) -> DepthResult:
        rgb = to_rgb(frame.message)
        reported = from_camera_info(frame.info, self._setting.rectified) if frame.info else None
        camera = self._setting.camera(rgb.shape[1], rgb.shape[0], reported)
        calibration = "known" if camera else "none; the focal length is estimated"
        if calibration != self.health.calibration:
            self.health.calibration = calibration
            self._log.info(f"calibration: {calibration}")

        result = self._estimator(rgb, camera)
        if result.is_unknown:  # An empty cloud would tell a costmap that the way is clear.
            raise DepthMasterError("the model found no surface in it")
        return result

    def _fail(self, reason: str, detail: str = "") -> None:
        if self._worker.stopped:
            return
        self.health.fail(f"skipped a frame: {reason}")
        now = time.monotonic()
        self._complaints = {
            text: at for text, at in self._complaints.items() if now - at < REPEAT_AFTER
        }
        if reason not in self._complaints and len(self._complaints) < MOST_COMPLAINTS:
            self._complaints[reason] = now
            self._log.error(self.health.failure + detail)
