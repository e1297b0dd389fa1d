"""Arrays as the fields of messages, from which rclpy's classes or a bag's are then filled."""

from typing import Any

import numpy as np

from depthmaster_core.cameras.pinhole import Pinhole
from depthmaster_core.messages.reading import CAMERA_INFO, CLOUD, IMAGE, SCAN, TRANSFORMS
from depthmaster_core.messages.transforms import quaternion
from depthmaster_core.products.scan import LaserScan

_FLOAT32 = 7  # as PointField names it


class Message:
    """Fields have their ROS 2 names, and are zero if left out. Bulk data is a flat array."""

    def __init__(self, type: str, **fields: Any) -> None:
        self.type, self.fields = type, fields


def header(nanoseconds: int, frame: str) -> Message:
    sec, nanosec = divmod(nanoseconds, 10**9)
    stamp = Message("builtin_interfaces/msg/Time", sec=sec, nanosec=nanosec)
    return Message("std_msgs/msg/Header", stamp=stamp, frame_id=frame)


def image(header: Any, pixels: np.ndarray, encoding: str) -> Message:
    height, width = pixels.shape[:2]
    sizes = {"height": height, "width": width, "step": pixels[0].nbytes}
    return Message(IMAGE, header=header, encoding=encoding, data=_bytes(pixels), **sizes)


def depth_image(header: Any, depth: np.ndarray, encoding: str) -> Message:
    """REP 118. In 16 bits, sky, unknown and anything past 65.535 m are all 0."""
    if encoding == "16UC1":
        depth = np.where(depth <= 65.535, np.rint(depth * 1000), 0).astype(np.uint16)
    return image(header, depth, encoding)


def cloud(header: Any, points: np.ndarray) -> Message:
    """points: (N,) records, or (H, W) for an organised cloud, which may hold NaN."""
    height, width = np.atleast_2d(points).shape
    # The four bytes of colour, which begin with blue, are one field.
    offsets = {
        "rgb" if name == "blue" else name: offset
        for name, (kind, offset, *_) in (points.dtype.fields or {}).items()
        if name == "blue" or kind == np.float32
    }
    fields = [
        Message("sensor_msgs/msg/PointField", name=name, offset=offset, datatype=_FLOAT32, count=1)
        for name, offset in offsets.items()
    ]
    return Message(
        CLOUD,
        header=header,
        height=height,
        width=width,
        fields=fields,
        point_step=points.itemsize,
        row_step=width * points.itemsize,
        data=_bytes(points),
        is_dense=points.ndim == 1,
    )


def scan(header: Any, scan: LaserScan) -> Message:
    limits = "angle_min", "angle_max", "angle_increment", "range_min", "range_max"
    fields = {name: float(getattr(scan, name)) for name in limits}
    return Message(SCAN, header=header, ranges=scan.ranges.astype(np.float32), **fields)


def camera_info(header: Any, camera: Pinhole) -> Message:
    """K equals P's left block and D is zero, since consumers differ in which they read."""
    p = np.array([[camera.fx, 0, camera.cx, 0], [0, camera.fy, camera.cy, 0], [0, 0, 1, 0]], float)
    return Message(
        CAMERA_INFO,
        header=header,
        width=camera.width,
        height=camera.height,
        distortion_model="plumb_bob",
        d=np.zeros(5),
        k=p[:, :3].ravel(),
        r=np.eye(3).ravel(),
        p=p.ravel(),
    )


def transforms(header: Any, children: dict[str, np.ndarray]) -> Message:
    """children: by name, each frame's (4, 4) pose in the header's."""
    stamped = []
    for child, pose in children.items():
        transform = Message(
            "geometry_msgs/msg/Transform",
            translation=_components("Vector3", pose[:3, 3]),
            rotation=_components("Quaternion", quaternion(pose[:3, :3])),
        )
        fields = {"header": header, "child_frame_id": child, "transform": transform}
        stamped.append(Message("geometry_msgs/msg/TransformStamped", **fields))
    return Message(TRANSFORMS, transforms=stamped)


def _components(name: str, values: np.ndarray) -> Message:
    return Message(f"geometry_msgs/msg/{name}", **dict(zip("xyzw", values.tolist(), strict=False)))


def _bytes(array: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)
