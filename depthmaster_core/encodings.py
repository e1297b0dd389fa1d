"""The pixels of ROS image messages as RGB, with no need of ROS."""

import re
from typing import NamedTuple

import cv2
import numpy as np

from depthmaster_core.errors import DepthMasterError
from depthmaster_core.files import read_image


class Encoding(NamedTuple):
    channels: int
    bytes_per_channel: int
    to_rgb: int | None  # OpenCV's conversion


_BOTH_DEPTHS = {
    "rgb": (3, None),
    "bgr": (3, cv2.COLOR_BGR2RGB),
    "rgba": (4, cv2.COLOR_RGBA2RGB),
    "bgra": (4, cv2.COLOR_BGRA2RGB),
    "mono": (1, cv2.COLOR_GRAY2RGB),
    # OpenCV names a Bayer pattern by its second row.
    "bayer_rggb": (1, cv2.COLOR_BayerBG2RGB),
    "bayer_bggr": (1, cv2.COLOR_BayerRG2RGB),
    "bayer_gbrg": (1, cv2.COLOR_BayerGR2RGB),
    "bayer_grbg": (1, cv2.COLOR_BayerGB2RGB),
}
ENCODINGS = {
    **{
        f"{name}{8 * size}": Encoding(n, size, code)
        for name, (n, code) in _BOTH_DEPTHS.items()
        for size in (1, 2)
    },
    **dict.fromkeys(("yuv422", "uyvy"), Encoding(2, 1, cv2.COLOR_YUV2RGB_UYVY)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), Encoding(2, 1, cv2.COLOR_YUV2RGB_YUY2)),
}


def decode_raw(
    data: memoryview, encoding: str, width: int, height: int, step: int, big_endian: bool
) -> np.ndarray:
    """The fields of a sensor_msgs/Image to (H, W, 3) uint8 RGB."""
    if encoding.lower() not in ENCODINGS:
        raise DepthMasterError(
            f"encoding {encoding!r} is not supported; have the driver publish rgb8, bgr8, "
            "their alpha or 16-bit forms, mono, Bayer or packed YUV"
        )
    channels, size, to_rgb = ENCODINGS[encoding.lower()]
    row = width * channels * size
    if (
        not row * height
        or step < row
        or len(data) != step * height
        or (channels == 2 and width % 2)
    ):
        raise DepthMasterError(
            f"the frame is inconsistent: {width}x{height} {encoding} "
            f"with a step of {step} came with {len(data)} bytes"
        )
    rows = np.frombuffer(data, np.uint8).reshape(height, step)[:, :row]
    pixels = rows.reshape(height, width, channels, size)[..., 0 if big_endian else -1]
    return pixels if to_rgb is None else cv2.cvtColor(pixels, to_rgb)


def decode_compressed(data: memoryview, format: str) -> np.ndarray:
    """The fields of a sensor_msgs/CompressedImage to (H, W, 3) uint8 RGB."""
    if re.search(r"h\.?26[45]|hevc", format.lower()):
        raise DepthMasterError(f"format {format!r} is video; use the driver's decoded image topic")
    rgb = read_image(bytes(data), upright=False)
    # "compressed rgb8" means that RGB was handed to an encoder that expects BGR.
    return cv2.cvtColor(rgb, cv2.COLOR_BGR2RGB) if "compressed rgb" in format.lower() else rgb
