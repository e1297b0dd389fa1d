"""The camera's topics, subscribed to in the way that its driver publishes them."""

import time
from collections.abc import Callable
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from depthmaster_ros.parameters import Parameters

WALL_CLOCK = Clock(clock_type=ClockType.STEADY_TIME)  # ticks while simulated time is paused
MATCH_PERIOD = 0.25
INFO_PATIENCE = 2.0  # seconds to wait for an advertised CameraInfo before going on uncalibrated


class Inputs:
    """Watches the graph, since a driver may start late, or restart with another QoS.

    A best-effort subscriber loses large frames, and a reliable one hears no best-effort camera.
    """

    def __init__(
        self, node: Node, parameters: Parameters, needs_info: bool, on_frame: Callable[[Any], None]
    ) -> None:
        self._node, self._parameters, self._on_frame = node, parameters, on_frame
        image = node.resolve_topic_name("image")
        base = image.removesuffix("/compressed")
        folder = base.rpartition("/")[0]
        compressed = self._resolve("image/compressed", f"{base}/compressed")
        choices = {"raw": [(base, Image)], "compressed": [(compressed, CompressedImage)]}
        choices["auto"] = choices["raw"] + choices["compressed"]
        if image != base:  # The user named the compressed topic itself.
            choices["auto"] = choices["compressed"]
        self._choices = choices[parameters.transport]
        info_topic = self._resolve("camera_info", f"{folder}/camera_info")
        self._info_topic = info_topic if needs_info else None

        self.info: CameraInfo | None = None
        self.silence = ""  # the likely reason, should no frame arrive
        self._first_frame: float | None = None
        self._subscriptions: dict[str, tuple[object, Any]] = {}
        self._match()
        self._timer = node.create_timer(MATCH_PERIOD, self._match, clock=WALL_CLOCK)

    def destroy(self) -> None:
        self._node.destroy_timer(self._timer)
        for _, subscription in self._subscriptions.values():
            self._node.destroy_subscription(subscription)

    def _resolve(self, name: str, beside_image: str) -> str:
        """A topic follows `image`, as with image_transport, unless it is remapped itself."""
        resolved = self._node.resolve_topic_name(name)
        remapped = resolved != self._node.resolve_topic_name(name, only_expand=True)
        return resolved if remapped else beside_image

    def _match(self) -> None:
        offered = [(topic, kind, self._offers(topic, kind)) for topic, kind in self._choices]
        topic, kind, offers = next((choice for choice in offered if choice[2]), offered[0])
        reliability = _reliability(offers)
        self.silence = f"no frames on {topic}"
        if not offers:
            self.silence = "nothing publishes " + " or ".join(
                f"{k.__name__} on {t}" for t, k in self._choices
            )
        elif self._parameters.input_qos == "reliable" and reliability != ReliabilityPolicy.RELIABLE:
            self.silence = f"{topic} is best effort, but input_qos is reliable; set it to auto"
        elif reliability != ReliabilityPolicy.RELIABLE:
            self.silence += "; its publisher is best effort, which can lose every large frame"
        if self._parameters.input_qos != "auto":
            reliability = ReliabilityPolicy[self._parameters.input_qos.upper()]
        self._subscribe(
            "image", topic, kind, QoSProfile(depth=1, reliability=reliability), self._receive
        )

        if self._info_topic:
            offers = self._offers(self._info_topic, CameraInfo)
            qos = QoSProfile(depth=1, reliability=_reliability(offers))
            if offers and all(
                offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers
            ):
                qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
            self._subscribe(
                "info", self._info_topic, CameraInfo, qos, lambda info: setattr(self, "info", info)
            )

    def _offers(self, topic: str, kind: Any) -> list[QoSProfile]:
        publishers = self._node.get_publishers_info_by_topic(topic)
        return [p.qos_profile for p in publishers if p.topic_type.endswith(f"/{kind.__name__}")]

    def _subscribe(
        self, role: str, topic: str, kind: Any, qos: QoSProfile, callback: Callable[[Any], None]
    ) -> None:
        wanted = topic, qos.reliability, qos.durability
        current, subscription = self._subscriptions.get(role, (None, None))
        if wanted != current:
            if subscription:
                self._node.destroy_subscription(subscription)
            self._subscriptions[role] = (
                wanted,
                self._node.create_subscription(kind, topic, callback, qos),
            )

    def _receive(self, frame: Image | CompressedImage) -> None:
        self._first_frame = self._first_frame or time.monotonic()
        advertised = (
            self._info_topic and self.info is None and self._offers(self._info_topic, CameraInfo)
        )
        if not advertised or time.monotonic() > self._first_frame + INFO_PATIENCE:
            self._on_frame(frame)


def is_rectified(node: Node, parameters: Parameters) -> bool:
    """Whether the image has lost its distortion. By convention such a topic is `image_rect...`."""
    if parameters.image_state != "auto":
        return parameters.image_state == "rectified"
    name = node.resolve_topic_name("image").removesuffix("/compressed").rpartition("/")[2]
    return bool({"rect", "rectified"} & set(name.split("_")))


def _reliability(offers: list[QoSProfile]) -> ReliabilityPolicy:
    """The strongest that hears every publisher, and any that may yet appear if there is none."""
    reliable = offers and all(offer.reliability == ReliabilityPolicy.RELIABLE for offer in offers)
    return ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
