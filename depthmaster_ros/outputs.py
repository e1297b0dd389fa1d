"""One camera's publishers."""

from rclpy.lifecycle import LifecycleNode
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from depthmaster_core.messages.reading import TRANSFORMS
from depthmaster_core.sensor.measurement import Measurement
from depthmaster_core.sensor.sensor import Sensor
from depthmaster_ros.frames import tf2_ros
from depthmaster_ros.messages import message_class, to_ros

_LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class Outputs:
    def __init__(self, node: LifecycleNode, sensor: Sensor) -> None:
        reliability = ReliabilityPolicy[sensor.settings["output_qos"].upper()]
        qos = QoSProfile(depth=2, reliability=reliability)
        self._node = node
        self._publishers = [
            (node.create_lifecycle_publisher(message_class(topic.type), f"~/{name}", qos), topic)
            for name, topic in sensor.topics.items()
        ]
        # tf2_ros's own broadcaster never replaces a transform, and the mounting may change.
        self._static = tf2_ros and node.create_publisher(
            message_class(TRANSFORMS), "/tf_static", _LATCHED
        )
        self._placement: object = None

    @property
    def wanted(self) -> bool:
        return any(publisher.get_subscription_count() for publisher, _ in self._publishers)

    def publish(self, measurement: Measurement) -> None:
        if self._static and measurement.placement != self._placement:
            self._placement = measurement.placement
            self._static.publish(to_ros(measurement.transforms()))
        for publisher, topic in self._publishers:
            if publisher.get_subscription_count():
                publisher.publish(to_ros(topic.make(measurement)))

    def destroy(self) -> None:
        for publisher, _ in self._publishers:
            self._node.destroy_lifecycle_publisher(publisher)
        if self._static:
            self._node.destroy_publisher(self._static)
