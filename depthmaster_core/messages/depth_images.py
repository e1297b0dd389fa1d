"""A depth camera's images (REP 118), raw or as image_transport compresses them."""

from typing import Any

import cv2
import numpy as np

from depthmaster_core.errors import DepthMasterError
from depthmaster_core.limits import check_size

_PNG = b"\x89PNG"
_TYPES = {"16uc1": "u2", "mono16": "u2", "32fc1": "f4"}


def to_depth(image: Any) -> np.ndarray:
    """An Image or CompressedImage as (H, W) float32 metres, with NaN for no reading."""
    depth = _decompressed(image) if hasattr(image, "format") else _raw(image)
    metres = depth / 1000 if depth.dtype.kind == "u" else depth
    return np.where(metres > 0, metres, np.nan).astype(np.float32)


def _raw(image: Any) -> np.ndarray:
    check_size(image.width, image.height, "the depth")
    try:
        kind = np.dtype((">" if image.is_bigendian else "<") + _TYPES[image.encoding.lower()])
        shape, strides = (image.height, image.width), (image.step, kind.itemsize)
        return np.ndarray(shape, kind, memoryview(image.data), 0, strides)
    except (KeyError, TypeError, ValueError) as error:
        raise DepthMasterError(
            f"{image.width}x{image.height} {image.encoding} in {len(image.data)} bytes "
            "is not a depth image, which is 16UC1 millimetres or 32FC1 metres"
        ) from error


def _decompressed(image: Any) -> np.ndarray:
    prefix, signature, rest = bytes(image.data).partition(_PNG)
    width, height = (int.from_bytes(rest[at : at + 4], "big") for at in (12, 16))  # of its header
    check_size(width, height, "the depth")
    stored = signature and cv2.imdecode(np.frombuffer(_PNG + rest, np.uint8), cv2.IMREAD_UNCHANGED)
    if not isinstance(stored, np.ndarray) or stored.dtype != np.uint16 or stored.ndim != 2:
        raise DepthMasterError(f"format {image.format!r} does not hold depth as a 16-bit PNG")
    if len(prefix) == 12 and image.format.lower().startswith("32fc1"):
        # compressedDepth stores inverse depth, behind the two numbers that quantised it.
        a, b = np.frombuffer(prefix, "<f4", offset=4)
        return np.where(stored > 0, a / (stored - b), np.nan)
    return stored
