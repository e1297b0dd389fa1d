"""Small picture files whose headers claim another size."""

import struct
import zlib

import cv2
import numpy as np


def claiming(suffix, width, height, kind=np.uint8):
    noise = np.random.default_rng(0).integers(0, 256, (16, 16)).astype(kind)
    data = bytearray(cv2.imencode(suffix, noise)[1])
    if suffix == ".png":
        struct.pack_into(">II", data, 16, width, height)
        struct.pack_into(">I", data, 29, zlib.crc32(data[12:29]))
    else:
        struct.pack_into(">HH", data, data.index(b"\xff\xc0") + 5, height, width)
    return bytes(data)
