"""/diagnostics, with one status for each camera."""

from collections import defaultdict

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from depthmaster_ros.complaints import Complaints


class Diagnostics:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._warnings: dict[str, str] = {}
        self._complaints: dict[str, Complaints] = defaultdict(Complaints)

    def publish(self, statuses: dict[str, tuple[bytes, str, dict[str, object]]]) -> None:
        """statuses: by camera, a level, its reason, and figures. A new warning is also logged."""
        report, node = DiagnosticArray(), self._node.get_fully_qualified_name()
        report.header.stamp = self._node.get_clock().now().to_msg()
        for camera, (level, reason, figures) in statuses.items():
            self._log(camera, reason if level == DiagnosticStatus.WARN else "")
            status = DiagnosticStatus(level=level, message=reason, hardware_id=node)
            status.name = f"{node}: {camera}" if camera else node
            status.values = [KeyValue(key=key, value=str(value)) for key, value in figures.items()]
            report.status.append(status)
        self._publisher.publish(report)

    def _log(self, camera: str, warning: str) -> None:
        kind = warning.partition(":")[0]  # What follows may hold figures that change each time.
        if warning and kind != self._warnings.get(camera) and self._complaints[camera].allow(kind):
            self._node.get_logger().warning(f"{camera}: {warning}" if camera else warning)
        self._warnings[camera] = kind
