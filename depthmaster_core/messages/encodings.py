"""The pixels of ROS image messages as RGB, with no need of ROS."""

import re
from typing import NamedTuple, cast

import cv2
import numpy as np

from depthmaster_core.errors import DepthMasterError
from depthmaster_core.files import read_image
from depthmaster_core.limits import check_size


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
_OPENCV_ORDERS = {1: "mono", 3: "bgr", 4: "bgra"}
ENCODINGS = {
    **{
        f"{name}{8 * size}": Encoding(n, size, code)
        for name, (n, code) in _BOTH_DEPTHS.items()
        for size in (1, 2)
    },
    **dict.fromkeys(("yuv422", "uyvy"), Encoding(2, 1, cv2.COLOR_YUV2RGB_UYVY)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), Encoding(2, 1, cv2.COLOR_YUV2RGB_YUY2)),
    # What cv_bridge calls an OpenCV image that it was told nothing about.
    **{f"8uc{n}": Encoding(n, 1, _BOTH_DEPTHS[name][1]) for n, name in _OPENCV_ORDERS.items()},
}
# A plane of brightness, then one of colour: its bytes for each of the first's, and its conversion.
SEMI_PLANAR = {
    "nv12": (0.5, cv2.COLOR_YUV2RGB_NV12),
    "nv21": (0.5, cv2.COLOR_YUV2RGB_NV21),
    "nv24": (2, None),
}
DEPTH_FORMAT = re.compile(r"16UC1|32FC1|.*compressedDepth", re.IGNORECASE)
_VIDEO_STARTS = (b"\0\0\1", b"\0\0\0\1")
# BT.601 in studio range, as OpenCV reads the other YUV forms.
_RGB_FROM_YUV = np.array(
    [[1.164, 0, 1.596, -222.9], [1.164, -0.391, -0.813, 135.5], [1.164, 2.018, 0, -276.9]]
)


def decode_raw(
    data: memoryview, encoding: str, width: int, height: int, step: int, big_endian: bool
) -> np.ndarray:
    """The fields of a sensor_msgs/Image to (H, W, 3) uint8 RGB."""
    name = encoding.strip().lower()
    if name not in ENCODINGS and name not in SEMI_PLANAR:
        raise DepthMasterError(
            f"encoding {encoding!r} is not supported; have the driver publish rgb8, bgr8, "
            "their alpha or 16-bit forms, mono, Bayer or YUV"
        )
    check_size(width, height, "the frame")
    channels, size, to_rgb = ENCODINGS.get(name, ENCODINGS["mono8"])
    colour_rows, to_rgb = SEMI_PLANAR.get(name, (0, to_rgb))
    row, subsampled = width * channels * size, colour_rows == 0.5
    if (
        not row * height
        or step < row
        or len(data) != step * height * (1 + colour_rows)
        or ((channels == 2 or subsampled) and width % 2)
        or (subsampled and height % 2)
    ):
        raise DepthMasterError(
            f"the frame is inconsistent: {width}x{height} {encoding} "
            f"with a step of {step} came with {len(data)} bytes"
        )
    rows = np.frombuffer(data, np.uint8).reshape(-1, step)
    if name == "nv24":
        colour = rows[height:].reshape(height, step, 2)[:, :width]
        return cv2.transform(cv2.merge([rows[:height, :width], colour]), _RGB_FROM_YUV)
    pixels = rows[:, :row].reshape(-1, width, channels, size)[..., 0 if big_endian else -1]
    return np.ascontiguousarray(pixels) if to_rgb is None else cv2.cvtColor(pixels, to_rgb)


def decode_compressed(data: memoryview, format: str) -> np.ndarray:
    """The fields of a sensor_msgs/CompressedImage to (H, W, 3) uint8 RGB."""
    stated = format.lower()
    if re.search(r"h\.?26[45]|hevc|\bavc", stated) or bytes(data[:4]).startswith(_VIDEO_STARTS):
        raise DepthMasterError(
            f"the frames are H.264 or H.265 video (format {format!r}), not JPEG or PNG; read the "
            "driver's decoded topic, which for an Insta360 is /dual_fisheye/image"
        )
    if DEPTH_FORMAT.match(stated):
        raise DepthMasterError(f"format {format!r} is a depth image; name the camera's own topic")
    rgb = read_image(bytes(data), upright=False)
    if mosaic := re.fullmatch(r"(bayer_\w{4})\d+; \w+ compressed ?(bayer\w+|mono\d+)?", stated):
        if mosaic[1] not in _BOTH_DEPTHS:
            raise DepthMasterError(f"format {format!r} names no Bayer pattern")
        return cv2.cvtColor(rgb[..., 0], cast(int, _BOTH_DEPTHS[mosaic[1]][1]))
    # "compressed rgb8" means that RGB was handed to an encoder that expects BGR.
    return cv2.cvtColor(rgb, cv2.COLOR_BGR2RGB) if "compressed rgb" in stated else rgb
