"""A camera's topics, subscribed to in the way that their drivers publish them."""

import time
from collections.abc import Callable
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, LaserScan, PointCloud2, Range

from depthmaster_core.sensor.sensor import Sensor
from depthmaster_core.sensor.settings import Settings, info_beside

WALL_CLOCK = Clock(clock_type=ClockType.STEADY_TIME)  # ticks while simulated time is paused
MATCH_PERIOD = 0.25
INFO_PATIENCE = 2.0  # seconds to wait for an advertised CameraInfo before going on uncalibrated


class Inputs:
    """Watches the graph, since a driver may start late, or restart with another QoS.

    A best-effort subscriber loses large frames, and a reliable one hears no best-effort camera.
    """

    def __init__(self, node: Node, sensor: Sensor, on_frame: Callable[[Any], None]) -> None:
        self._node, self._sensor, self._on_frame = node, sensor, on_frame
        settings = sensor.settings
        image = image_topic(node, settings)
        base = image.removesuffix("/compressed")
        compressed = _remapped(node, settings, "image/compressed") or f"{base}/compressed"
        choices = {"raw": [(base, Image)], "compressed": [(compressed, CompressedImage)]}
        choices["auto"] = choices["raw"] + choices["compressed"]
        if image != base:  # The user named the compressed topic itself.
            choices["auto"] = choices["compressed"]
        self._choices = choices[settings["transport"]]
        self._info_topic = _named(node, settings, "camera_info") or info_beside(image)
        self._anchor_topic = _named(node, settings, "anchors")

        self.info: CameraInfo | None = None
        self.silence = ""  # the likely reason, should no frame arrive
        self._first_frame: float | None = None
        self._subscriptions: dict[object, tuple[object, Any]] = {}
        self._match()
        self._timer = node.create_timer(MATCH_PERIOD, self._match, clock=WALL_CLOCK)

    def destroy(self) -> None:
        self._node.destroy_timer(self._timer)
        for _, subscription in self._subscriptions.values():
            self._node.destroy_subscription(subscription)

    def _match(self) -> None:
        self._match_image()
        if self._sensor.camera.needs_info:
            self._match_info()
        for kind in (LaserScan, PointCloud2, Range) if self._sensor.settings["anchors"] else ():
            if offers := self._offers(self._anchor_topic, kind):
                qos = QoSProfile(depth=5, reliability=_reliability(offers))
                self._subscribe("anchors", self._anchor_topic, kind, qos, self._sensor.hear)
                break

    def _match_image(self) -> None:
        offered = [(topic, kind, self._offers(topic, kind)) for topic, kind in self._choices]
        topic, kind, offers = next((choice for choice in offered if choice[2]), offered[0])
        reliability, asked = _reliability(offers), self._sensor.settings["input_qos"]
        self.silence = f"no frames on {topic}"
        if not offers:
            self.silence = "nothing publishes " + " or ".join(
                f"{k.__name__} on {t}" for t, k in self._choices
            )
        elif asked == "reliable" and reliability != ReliabilityPolicy.RELIABLE:
            self.silence = f"{topic} is best effort, but input_qos is reliable; set it to auto"
        elif reliability != ReliabilityPolicy.RELIABLE:
            self.silence += "; its publisher is best effort, which can lose every large frame"
        if asked != "auto":
            reliability = ReliabilityPolicy[asked.upper()]
        qos = QoSProfile(depth=1, reliability=reliability)
        self._subscribe("image", topic, kind, qos, self._on_frame)

    def _match_info(self) -> None:
        """Earlier subscriptions stay, since a CameraInfo that is sent once could fall between."""
        offers = self._offers(self._info_topic, CameraInfo)
        qos = QoSProfile(depth=1, reliability=_reliability(offers))
        if offers and all(offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers):
            qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
        role = qos.reliability, qos.durability
        self._subscribe(role, self._info_topic, CameraInfo, qos, lambda m: setattr(self, "info", m))

    def _offers(self, topic: str, kind: Any) -> list[QoSProfile]:
        publishers = self._node.get_publishers_info_by_topic(topic)
        return [p.qos_profile for p in publishers if p.topic_type.endswith(f"/{kind.__name__}")]

    def _subscribe(
        self, role: object, topic: str, kind: Any, qos: QoSProfile, callback: Callable[[Any], None]
    ) -> None:
        wanted = topic, kind, qos.reliability, qos.durability
        current, subscription = self._subscriptions.get(role, (None, None))
        if wanted != current:
            if subscription:
                self._node.destroy_subscription(subscription)
            self._subscriptions[role] = (
                wanted,
                self._node.create_subscription(kind, topic, callback, qos),
            )

    def awaits_info(self) -> bool:
        """Whether a frame that has just come should give way to a CameraInfo that is due."""
        self._first_frame = self._first_frame or time.monotonic()
        missing = self._sensor.camera.needs_info and self.info is None
        patient = time.monotonic() < self._first_frame + INFO_PATIENCE
        return missing and patient and bool(self._offers(self._info_topic, CameraInfo))


def image_topic(node: Node, settings: Settings) -> str:
    return _named(node, settings, "image") or node.resolve_topic_name(_usual(settings, "image"))


def _named(node: Node, settings: Settings, name: str) -> str:
    """The topic that a parameter or a remapping gives, if any."""
    given = settings[name]
    return node.resolve_topic_name(given) if given else _remapped(node, settings, name)


def _remapped(node: Node, settings: Settings, name: str) -> str:
    usual = _usual(settings, name)
    resolved = node.resolve_topic_name(usual)
    return "" if resolved == node.resolve_topic_name(usual, only_expand=True) else resolved


def _usual(settings: Settings, name: str) -> str:
    return f"{settings.name}/{name}".lstrip("/")


def _reliability(offers: list[QoSProfile]) -> ReliabilityPolicy:
    """The strongest that hears every publisher, and any that may yet appear if there is none."""
    reliable = offers and all(offer.reliability == ReliabilityPolicy.RELIABLE for offer in offers)
    return ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
