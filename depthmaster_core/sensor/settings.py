"""One camera's parameters, as the objects that the rest of the core takes."""

import re
from typing import Any

from depthmaster_core.cameras.setting import CameraSetting
from depthmaster_core.errors import DepthMasterError
from depthmaster_core.limits import check_size
from depthmaster_core.mount import Mount
from depthmaster_core.products.cloud import check_cloud
from depthmaster_core.products.scan import Scan
from depthmaster_core.products.virtual import VirtualCamera
from depthmaster_core.scale.settings import Scale
from depthmaster_core.sensor.parameters import Parameters


class Settings:
    """Making them refuses values that contradict each other. No file is read."""

    def __init__(self, parameters: Parameters, name: str = "") -> None:
        self.name, self._values = name, parameters.of(name)
        height = self["camera_height"] or None
        self.size = parse_size(self["size"]) if self["size"] else None
        self.mount = Mount(**_group(self._values, "mount"))
        self.scale = Scale(height, **_group(self._values, "scale"))
        self.scan = Scan(height, **_group(self._values, "scan"))
        self.cloud = _group(self._values, "cloud")  # the arguments of `point_cloud`
        check_cloud(**{name: v for name, v in self.cloud.items() if name != "normals"})
        self.cloud |= {name: self[name] for name in ("edge_tolerance", "max_points")}
        self.views = {
            view: _view(**_group(parameters.values, f"view.{view}")) for view in self["views"]
        }
        if self["base_frame"] and self.mount != Mount():
            raise DepthMasterError("base_frame and mount both give the angles; leave one out")

    def __getitem__(self, name: str) -> Any:
        return self._values[name]

    def camera(self, image_topic: str = "") -> CameraSetting:
        named = self["image_state"] == "auto" and named_rectified(image_topic)
        setting = CameraSetting(self["camera"], named or self["image_state"] == "rectified")
        if self.views and not setting.gives_range:
            raise DepthMasterError(
                f"views are cut from a panorama or a wide lens, but camera is {self['camera']!r}"
            )
        return setting


def named_rectified(image_topic: str) -> bool:
    """By convention, an image without its distortion is on a topic like `image_rect_color`."""
    words = image_topic.removesuffix("/compressed").rpartition("/")[2].split("_")
    return not {"rect", "rectified"}.isdisjoint(words)


def info_beside(image_topic: str) -> str:
    """Where image_transport looks for an image's CameraInfo."""
    folder, slash, _ = image_topic.removesuffix("/compressed").rpartition("/")
    return f"{folder}{slash}camera_info"


def parse_size(text: str) -> tuple[int, int]:
    if not (size := re.fullmatch(r"([1-9]\d{0,8}) ?[xX×] ?([1-9]\d{0,8})", text)):
        raise DepthMasterError(f"size is {text!r}, but must be width and height, as 1280x720")
    width, height = int(size[1]), int(size[2])
    check_size(width, height, "size")
    return width, height


def _group(values: dict[str, Any], prefix: str) -> dict[str, Any]:
    parts = {name: name.rpartition(".") for name in values}
    return {last: values[name] for name, (first, _, last) in parts.items() if first == prefix}


def _view(yaw: float, pitch: float, fov: float, size: str) -> VirtualCamera:
    return VirtualCamera(Mount(pitch=pitch, yaw=yaw), fov, parse_size(size))
