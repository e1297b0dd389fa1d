"""The lifecycle node."""

from typing import TYPE_CHECKING

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rcl_interfaces.msg import SetParametersResult
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.parameter import Parameter

import depthmaster_core
from depthmaster_core.cameras.setting import CameraSetting
from depthmaster_core.errors import DepthMasterError
from depthmaster_ros.inputs import WALL_CLOCK, is_rectified
from depthmaster_ros.outputs import Outputs
from depthmaster_ros.parameters import declare_parameters
from depthmaster_ros.pipeline import Pipeline

if TYPE_CHECKING:
    from depthmaster_core.estimator import DepthEstimator


class DepthNode(LifecycleNode):
    """Configuring loads the model and advertises the outputs. Activating starts the input."""

    def __init__(self) -> None:
        super().__init__("depthmaster")
        self.parameters = declare_parameters(self)
        self._loaded: tuple[DepthEstimator, CameraSetting, Outputs] | None = None
        self._pipeline: Pipeline | None = None
        self._last_warning = ""
        self.add_on_set_parameters_callback(self._change_parameters)
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self.create_timer(1.0, self._report, clock=WALL_CLOCK)

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        p = self.parameters
        try:
            setting = CameraSetting(p.camera, is_rectified(self, p))
            estimator = depthmaster_core.DepthEstimator(
                p.model,
                p.backend,
                p.device,
                p.precision,
                p.tokens or None,
                p.normals,
                p.threads or None,
            )
        except Exception as error:  # rclpy would swallow it without a word
            self.get_logger().error(
                str(error) if isinstance(error, DepthMasterError) else repr(error)
            )
            return TransitionCallbackReturn.FAILURE
        self._loaded = estimator, setting, Outputs(self, p, setting.is_panorama)
        return super().on_configure(state)

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        assert self._loaded
        self._pipeline = Pipeline(self, lambda: self.parameters, *self._loaded)
        return super().on_activate(state)

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.stop()
        return super().on_deactivate(state)

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.stop()
        if self._loaded:
            self._loaded[-1].destroy()
        self._loaded = None
        return TransitionCallbackReturn.SUCCESS

    on_shutdown = on_error = on_cleanup

    def stop(self) -> None:
        if self._pipeline:
            self._pipeline.stop()
        self._pipeline = None

    def destroy_node(self) -> None:
        super().destroy_node()
        # rclpy's state machine would keep DDS alive, and so leave its shared memory behind.
        vars(self).pop("_state_machine", None)

    def _change_parameters(self, changes: list[Parameter]) -> SetParametersResult:
        try:
            self.parameters = self.parameters.changed(changes, configured=self._loaded is not None)
        except DepthMasterError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _report(self) -> None:
        level, reason = (
            DiagnosticStatus.WARN,
            "the node is inactive" if self._loaded else "the node is unconfigured",
        )
        figures: dict[str, object] = {"model": self.parameters.model}
        if self._loaded:
            figures |= {"backend": self._loaded[0].backend, "tokens": self._loaded[0].tokens}
        if self._pipeline:
            level, reason = self._pipeline.verdict()
            figures |= self._pipeline.health.figures()

        warning = reason if level == DiagnosticStatus.WARN else ""
        if warning and warning != self._last_warning:
            self.get_logger().warning(warning)
        self._last_warning = warning

        values = [KeyValue(key=key, value=str(value)) for key, value in figures.items()]
        name = self.get_fully_qualified_name()
        report = DiagnosticArray(
            status=[
                DiagnosticStatus(
                    level=level, name=name, message=reason, hardware_id=name, values=values
                )
            ]
        )
        report.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(report)
