"""What messages hold, as arrays. They may come from rclpy or from a bag."""

from typing import Any

import numpy as np

from depthmaster_core.errors import DepthMasterError
from depthmaster_core.messages.encodings import decode_compressed, decode_raw

IMAGE, COMPRESSED_IMAGE = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
CAMERA_INFO, TRANSFORMS = "sensor_msgs/msg/CameraInfo", "tf2_msgs/msg/TFMessage"
CLOUD, SCAN = "sensor_msgs/msg/PointCloud2", "sensor_msgs/msg/LaserScan"
RANGE = "sensor_msgs/msg/Range"

_FIELD_TYPES = dict(enumerate(("i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8"), start=1))


def nanoseconds(header: Any) -> int:
    return header.stamp.sec * 10**9 + header.stamp.nanosec


def frame_of(header: Any) -> str:
    """Without the slash that ROS 1 allowed and tf2 refuses."""
    return header.frame_id.lstrip("/")


def to_rgb(image: Any) -> np.ndarray:
    """An Image or CompressedImage as (H, W, 3) uint8 RGB."""
    data = memoryview(image.data)
    if hasattr(image, "format"):
        return decode_compressed(data, image.format)
    return decode_raw(
        data, image.encoding, image.width, image.height, image.step, image.is_bigendian
    )


def to_points(message: Any) -> np.ndarray:
    """The returns of a PointCloud2, LaserScan or Range, as (N, 3) float32 metres in its frame."""
    if hasattr(message, "fields"):
        points = _cloud_points(message)
        # Lidars give a beam without a return as zeros, or as NaN.
        return points[np.isfinite(points).all(axis=1) & points.any(axis=1)]
    if hasattr(message, "ranges"):
        ranges, limits = np.asarray(message.ranges), (message.range_min, message.range_max)
        bearings = message.angle_min + message.angle_increment * np.arange(len(ranges))
    else:
        ranges, limits = np.array([message.range]), (message.min_range, message.max_range)
        bearings = np.zeros(1)
    hit = (ranges > limits[0]) & (ranges < limits[1])  # Many drivers give a limit for no return.
    rays = np.stack([np.cos(bearings), np.sin(bearings), np.zeros_like(bearings)], axis=1)
    return (rays[hit] * ranges[hit, None]).astype(np.float32)


def _cloud_points(cloud: Any) -> np.ndarray:
    fields, order = {f.name: f for f in cloud.fields}, ">" if cloud.is_bigendian else "<"
    if not cloud.width * cloud.height:
        return np.zeros((0, 3), np.float32)
    try:
        axes = [
            np.ndarray(
                (cloud.height, cloud.width),
                order + _FIELD_TYPES[field.datatype],
                memoryview(cloud.data),
                field.offset,
                (cloud.row_step, cloud.point_step),
            )
            for field in (fields["x"], fields["y"], fields["z"])
        ]
    except (KeyError, TypeError, ValueError) as error:
        raise DepthMasterError(
            f"cannot read x, y and z from a {cloud.width}x{cloud.height} cloud "
            f"of {len(cloud.data)} bytes with the fields {', '.join(fields)}"
        ) from error
    return np.stack(axes, axis=-1).reshape(-1, 3).astype(np.float32, copy=False)
