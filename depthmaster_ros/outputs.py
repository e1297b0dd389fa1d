"""The output topics, and how each is made from a result."""

from collections.abc import Callable
from typing import Any, NamedTuple

from rclpy.lifecycle import LifecycleNode
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, Image, PointCloud2
from std_msgs.msg import Header

from depthmaster_core.messages import packing
from depthmaster_core.products.cloud import point_cloud
from depthmaster_core.products.pictures import colored, sky_mask
from depthmaster_core.result import DepthResult
from depthmaster_ros.messages import to_ros
from depthmaster_ros.parameters import Parameters


class Topic(NamedTuple):
    type: Any
    make: Callable[[Header, Any, Parameters], Any]  # from the input's header and a DepthResult


_INFO = Topic(CameraInfo, lambda h, r, p: packing.camera_info(h, r.camera))
PINHOLE_TOPICS = {
    "~/depth/camera_info": _INFO,
    "~/depth/image": Topic(
        Image, lambda h, r, p: packing.depth_image(h, r.depth, p.depth_encoding)
    ),
    "~/color/camera_info": _INFO,
}
PANORAMA_TOPICS = {
    "~/range/image": Topic(Image, lambda h, r, p: packing.image(h, r.range, "32FC1"))
}
COMMON_TOPICS = {
    "~/points": Topic(
        PointCloud2,
        lambda h, r, p: packing.cloud(h, point_cloud(r, p.edge_tolerance, p.max_points)),
    ),
    "~/sky_mask": Topic(Image, lambda h, r, p: packing.image(h, sky_mask(r.sky), "mono8")),
    "~/color/image": Topic(Image, lambda h, r, p: packing.image(h, r.color, "rgb8")),
    "~/preview": Topic(Image, lambda h, r, p: packing.image(h, colored(r.distance), "rgb8")),
}
NORMAL_TOPICS = {"~/normals": Topic(Image, lambda h, r, p: packing.image(h, r.normals, "32FC3"))}


class Outputs:
    def __init__(self, node: LifecycleNode, parameters: Parameters, panorama: bool) -> None:
        topics = (PANORAMA_TOPICS if panorama else PINHOLE_TOPICS) | COMMON_TOPICS
        if parameters.normals:
            topics |= NORMAL_TOPICS
        qos = QoSProfile(depth=2, reliability=ReliabilityPolicy[parameters.output_qos.upper()])
        self._node = node
        self._publishers = [
            (node.create_lifecycle_publisher(t.type, name, qos), t) for name, t in topics.items()
        ]

    @property
    def wanted(self) -> bool:
        return any(publisher.get_subscription_count() for publisher, _ in self._publishers)

    def publish(self, header: Header, result: DepthResult, parameters: Parameters) -> None:
        for publisher, topic in self._publishers:
            if publisher.get_subscription_count():
                publisher.publish(to_ros(topic.make(header, result, parameters)))

    def destroy(self) -> None:
        for publisher, _ in self._publishers:
            self._node.destroy_lifecycle_publisher(publisher)
