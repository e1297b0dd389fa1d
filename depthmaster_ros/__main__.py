"""The `depth_node` executable."""

import logging

import rclpy
from rclpy.lifecycle import TransitionCallbackReturn

from depthmaster_ros.node import DepthNode
from depthmaster_ros.process import run_process


class RosLog(logging.Handler):
    """Passes the core's log to the node's."""

    def __init__(self, node: DepthNode) -> None:
        super().__init__()
        self._logger = node.get_logger()

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            self._logger.warning(record.getMessage())
        else:
            self._logger.info(record.getMessage())


def serve() -> int:
    node = DepthNode()
    log = logging.getLogger("depthmaster_core")
    log.addHandler(RosLog(node))
    log.setLevel(logging.INFO)
    try:
        node.parameters.check_names()
        if node.parameters["autostart"]:
            for transition in (node.trigger_configure, node.trigger_activate):
                if transition() != TransitionCallbackReturn.SUCCESS:
                    return 1
        rclpy.spin(node)
        return 0
    finally:
        node.destroy_node()


if __name__ == "__main__":
    run_process(serve)
