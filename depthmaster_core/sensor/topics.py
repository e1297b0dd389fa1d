"""The output topics, and how each is made from a measurement."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, cast

import numpy as np

from depthmaster_core.cameras.pinhole import Pinhole
from depthmaster_core.messages import packing
from depthmaster_core.messages.packing import Message
from depthmaster_core.messages.reading import CAMERA_INFO, CLOUD, IMAGE, SCAN
from depthmaster_core.products.cloud import point_cloud
from depthmaster_core.products.pictures import colored, sky_mask
from depthmaster_core.products.scan import laser_scan
from depthmaster_core.result import DepthResult
from depthmaster_core.sensor.measurement import Measurement, level_frame
from depthmaster_core.sensor.settings import Settings


class Topic(NamedTuple):
    type: str
    make: Callable[[Measurement], Message]


def _image(encoding: str, pixels: Callable[[DepthResult], np.ndarray]) -> Topic:
    return Topic(IMAGE, lambda m: packing.image(m.header, pixels(m.result), encoding))


def _depth(m: Measurement) -> Message:
    return packing.depth_image(m.header, m.result.depth, m.settings["depth_encoding"])


def _info(m: Measurement) -> Message:
    return packing.camera_info(m.header, cast(Pinhole, m.result.camera))


def _cloud(m: Measurement) -> Message:
    return packing.cloud(m.header, point_cloud(m.result, **m.settings.cloud))


def _scan(m: Measurement) -> Message:
    header = packing.header(m.stamp, level_frame(m.frame))
    return packing.scan(header, laser_scan(m.result, m.settings.scan))


def _in_view(name: str, topic: Topic, m: Measurement) -> Message:
    return topic.make(m.view(name))


_COLOR = {"color/image": _image("rgb8", lambda r: r.color)}
PINHOLE = {
    "depth/camera_info": Topic(CAMERA_INFO, _info),
    "depth/image": Topic(IMAGE, _depth),
    "color/camera_info": Topic(CAMERA_INFO, _info),
} | _COLOR
WIDE = {"range/image": _image("32FC1", lambda r: r.range)} | _COLOR
NAVIGATION = {"scan": Topic(SCAN, _scan), "points": Topic(CLOUD, _cloud)}
PICTURES = {
    "sky_mask": _image("mono8", lambda r: sky_mask(r.sky)),
    "preview": _image("rgb8", lambda r: colored(r.distance)),
}
NORMALS = {"normals": _image("32FC3", lambda r: r.normals)}


def output_topics(settings: Settings, gives_range: bool, normals: bool) -> dict[str, Topic]:
    """By their names under the node's, and with those that stop a robot first."""
    topics = NAVIGATION | (WIDE if gives_range else PINHOLE)
    for view in settings.views:
        for name, topic in PINHOLE.items():
            topics[f"views/{view}/{name}"] = Topic(topic.type, partial(_in_view, view, topic))
    topics |= PICTURES | (NORMALS if normals else {})
    return {f"{settings.name}/{name}".lstrip("/"): topic for name, topic in topics.items()}
