"""The lifecycle node."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from diagnostic_msgs.msg import DiagnosticStatus
from rcl_interfaces.msg import SetParametersResult
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.parameter import Parameter

import depthmaster_core
from depthmaster_core.errors import DepthMasterError
from depthmaster_core.sensor.parameter_files import NODE_NAME
from depthmaster_core.sensor.sensor import Sensor
from depthmaster_core.sensor.settings import Settings
from depthmaster_ros.diagnostics import Diagnostics
from depthmaster_ros.frames import Frames
from depthmaster_ros.inputs import WALL_CLOCK, image_topic
from depthmaster_ros.parameters import changed, declare, given_parameters
from depthmaster_ros.pipeline import Pipeline

if TYPE_CHECKING:
    from depthmaster_core.estimator import DepthEstimator

REPORT_PERIOD = 1.0  # seconds between diagnostics


class DepthNode(LifecycleNode):
    """Configuring loads the model and advertises the outputs. Activating starts the inputs."""

    def __init__(self) -> None:
        super().__init__(NODE_NAME)
        self.parameters = given_parameters(self)
        self.estimator: DepthEstimator | None = None
        self._pipelines: dict[str, Pipeline] = {}
        self._frames, self._diagnostics = Frames(self), Diagnostics(self)
        declare(self, self.parameters)
        self.add_on_set_parameters_callback(self._change_parameters)
        self.create_timer(REPORT_PERIOD, self._report, clock=WALL_CLOCK)

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        with self._explaining():
            declare(self, self.parameters)  # for cameras and views that were named since the start
            for sensor in self._sensors():
                self._pipelines[sensor.settings.name] = Pipeline(self, sensor)
            return super().on_configure(state)
        self.on_cleanup(state)
        return TransitionCallbackReturn.FAILURE

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        with self._explaining():
            for pipeline in self._pipelines.values():
                pipeline.start()
            return super().on_activate(state)
        self.on_deactivate(state)
        return TransitionCallbackReturn.FAILURE

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        for pipeline in self._pipelines.values():
            pipeline.stop()
        return super().on_deactivate(state)

    def on_cleanup(self, state: LifecycleState | None) -> TransitionCallbackReturn:
        for pipeline in self._pipelines.values():
            pipeline.destroy()
        self._pipelines, self.estimator = {}, None
        return TransitionCallbackReturn.SUCCESS

    on_shutdown = on_error = on_cleanup

    def destroy_node(self) -> None:
        self.on_cleanup(None)
        super().destroy_node()
        # rclpy's state machine would keep DDS alive, and so leave its shared memory behind.
        vars(self).pop("_state_machine", None)

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        """Logs an error in place of raising it, which rclpy would swallow without a word."""
        try:
            yield
        except Exception as error:
            plain = isinstance(error, DepthMasterError)
            self.get_logger().error(str(error) if plain else f"{type(error).__name__}: {error}")

    def _sensors(self) -> list[Sensor]:
        settings = [Settings(self.parameters, name) for name in self.parameters.cameras]
        cameras = [(each, each.camera(image_topic(self, each))) for each in settings]
        self.estimator = depthmaster_core.DepthEstimator(**self.parameters.model())
        if any(each["base_frame"] or each["anchors"] for each in settings):
            self._frames.listen()
        return [Sensor(self.estimator, *camera, self._frames.pose) for camera in cameras]

    def _change_parameters(self, changes: list[Parameter]) -> SetParametersResult:
        try:
            values = {change.name: change.value for change in changes}
            parameters = changed(self.parameters, values, configured=bool(self._pipelines))
            settings = {name: Settings(parameters, name) for name in self._pipelines}
        except DepthMasterError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self.parameters = parameters
        for name, pipeline in self._pipelines.items():
            pipeline.sensor.settings = settings[name]
        return SetParametersResult(successful=True)

    def _report(self) -> None:
        shared: dict[str, object] = {"model": self.parameters["model"]}
        statuses = {name: pipeline.status() for name, pipeline in self._pipelines.items()}
        if self.estimator:
            shared |= {"backend": self.estimator.backend, "tokens": self.estimator.tokens}
        else:
            statuses = {"": (DiagnosticStatus.WARN, "the node is unconfigured", {})}
        self._diagnostics.publish(
            {name: (level, why, shared | own) for name, (level, why, own) in statuses.items()}
        )
