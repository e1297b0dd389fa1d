"""The `demo_camera` executable: a 360° camera that turns slowly in a generated room."""

import math

import numpy as np
import rclpy
from rclpy.node import Node
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from depthmaster_core.cameras.equirect import Equirect
from depthmaster_core.scene import room
from depthmaster_ros.messages import image_message
from depthmaster_ros.process import run_process

RATE = 10.0
CAMERA = Equirect(1024, 512)


class DemoCamera(Node):
    """Publishes `image`, and `true_range` with the same stamp."""

    def __init__(self) -> None:
        super().__init__("demo_camera")
        rgb, distance = room().render(CAMERA)
        self._turn = 0
        self._streams = [
            (self.create_publisher(Image, "true_range", 2), distance, "32FC1"),
            (self.create_publisher(Image, "image", 2), rgb, "rgb8"),
        ]
        self.create_timer(1 / RATE, self._shoot)

    def _shoot(self) -> None:
        header = Header(stamp=self.get_clock().now().to_msg(), frame_id="camera_optical_frame")
        for publisher, pixels, encoding in self._streams:
            if publisher.get_subscription_count():
                publisher.publish(
                    image_message(header, np.roll(pixels, self._turn, axis=1), encoding)
                )
        self._turn -= 1


def heading(true_range: np.ndarray) -> float:
    """Radians that the camera had turned left in that frame, told by the room's farthest corner."""
    row = CAMERA.height // 2
    columns = true_range[row].argmax() - room().range(CAMERA.rays()[row]).argmax()
    return float(columns * math.tau / CAMERA.width)


def serve() -> int:
    rclpy.spin(DemoCamera())
    return 0


if __name__ == "__main__":
    run_process(serve)
