"""Between arrays and ROS messages. Data is moved by bulk copy, never element by element."""

from dataclasses import replace

import numpy as np
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, PointCloud2, PointField
from std_msgs.msg import Header

from depthmaster_core.cameras.calibration import Calibration
from depthmaster_core.cameras.pinhole import Pinhole
from depthmaster_core.encodings import decode_compressed, decode_raw

_CLOUD_FIELDS = [
    PointField(name=name, offset=4 * index, datatype=PointField.FLOAT32, count=1)
    for index, name in enumerate(("x", "y", "z", "rgb"))
]


def to_rgb(frame: Image | CompressedImage) -> np.ndarray:
    data = memoryview(frame.data)
    if isinstance(frame, CompressedImage):
        return decode_compressed(data, frame.format)
    return decode_raw(
        data, frame.encoding, frame.width, frame.height, frame.step, frame.is_bigendian
    )


def to_camera(info: CameraInfo, rectified: bool) -> Pinhole | None:
    """None if the driver says that it is uncalibrated. Binning is left to the image's size."""
    if info.k[0] == 0:
        return None
    calibration = Calibration(
        info.width, info.height, info.k, info.distortion_model, info.d, info.p
    )
    camera = calibration.camera(rectified)
    roi = info.roi
    if roi.width and roi.height:
        cx, cy = camera.cx - roi.x_offset, camera.cy - roi.y_offset
        return replace(camera, cx=cx, cy=cy, width=roi.width, height=roi.height)
    return camera


def image_message(header: Header, pixels: np.ndarray, encoding: str) -> Image:
    height, width = pixels.shape[:2]
    message = Image(
        header=header, height=height, width=width, encoding=encoding, step=pixels[0].nbytes
    )
    message.data.frombytes(_bytes(pixels))
    return message


def depth_message(header: Header, depth: np.ndarray, encoding: str) -> Image:
    """REP 118. In 16 bits, sky, unknown and anything past 65.535 m are all 0."""
    if encoding == "16UC1":
        depth = np.where(depth <= 65.535, np.rint(depth * 1000), 0).astype(np.uint16)
    return image_message(header, depth, encoding)


def cloud_message(header: Header, cloud: np.ndarray) -> PointCloud2:
    """cloud: (N,) POINT records."""
    message = PointCloud2(
        header=header, height=1, width=len(cloud), fields=_CLOUD_FIELDS, is_dense=True
    )
    message.point_step, message.row_step = cloud.itemsize, cloud.nbytes
    message.data.frombytes(_bytes(cloud))
    return message


def camera_info_message(header: Header, camera: Pinhole) -> CameraInfo:
    """K equals P's left block and D is zero, since consumers differ in which they read."""
    p = np.array([[camera.fx, 0, camera.cx, 0], [0, camera.fy, camera.cy, 0], [0, 0, 1, 0]], float)
    message = CameraInfo(header=header, width=camera.width, height=camera.height)
    message.distortion_model, message.d = "plumb_bob", [0.0] * 5
    message.k, message.r, message.p = p[:, :3].ravel(), np.eye(3).ravel(), p.ravel()
    return message


def _bytes(array: np.ndarray) -> memoryview:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8).data
