"""Seeded properties of the image decoder: it gives the picture, or says why it cannot."""

import io
from contextlib import suppress

import numpy as np
import pytest
from PIL import Image

from depthmaster_core import DepthMasterError
from depthmaster_core.files import read_image
from depthmaster_core.messages.encodings import (
    ENCODINGS,
    SEMI_PLANAR,
    decode_compressed,
    decode_raw,
)

FORMATS = ["JPEG", "PNG", "BMP", "TIFF", "WEBP", "PPM"]
pytestmark = pytest.mark.filterwarnings("ignore:::PIL")


def picture(rng, channels=3):
    return rng.integers(0, 256, (*rng.integers(2, 40, 2), channels), np.uint8)


def saved(rgb, format, **options):
    file = io.BytesIO()
    Image.fromarray(rgb).save(file, format, **options)
    return file.getvalue()


def is_rgb(rgb):
    return rgb.dtype == np.uint8 and rgb.shape[2:] == (3,) and rgb.size and rgb.flags.c_contiguous


def test_any_picture_survives_any_channel_order_depth_padding_and_byte_order():
    rng = np.random.default_rng(1)
    for _ in range(300):
        order, kind = rng.choice(["rgb", "bgr", "rgba", "bgra"]), rng.choice(["u1", "<u2", ">u2"])
        rgba, bits = picture(rng, 4), 8 * np.dtype(kind).itemsize
        pixels = rgba[..., ["rgba".index(channel) for channel in order]].astype(int) << (bits - 8)
        pixels = (pixels + rng.integers(0, 1 << (bits - 8), pixels.shape)).astype(kind, order="C")
        height, width = pixels.shape[:2]
        rows = np.pad(pixels.reshape(height, -1).view(np.uint8), ((0, 0), (0, rng.integers(9))))
        data, step = memoryview(rows.tobytes()), rows.shape[1]
        rgb = decode_raw(data, f"{order}{bits}", width, height, step, kind == ">u2")
        assert np.array_equal(rgb, rgba[..., :3])


def test_any_raw_fields_give_a_picture_of_their_size_or_a_reason():
    rng, decoded = np.random.default_rng(2), set()
    names = [*ENCODINGS, *SEMI_PLANAR]
    for _ in range(12_000):
        name = rng.choice(names)
        width, height = map(int, rng.choice([0, 1, 2, 3, 4, 6, 8, 2**32 - 1], 2))
        step = width * int(rng.choice([1, 2, 3, 4, 6, 8])) + int(rng.choice([-1, 0, 0, 1]))
        length = step * height * int(rng.choice([2, 2, 3, 6])) // 2 + int(rng.choice([0, 0, 0, -1]))
        data = memoryview(rng.bytes(min(max(length, 0), 2000)))
        with suppress(DepthMasterError):
            rgb = decode_raw(data, name, width, height, max(step, 0), bool(rng.integers(2)))
            assert is_rgb(rgb) and rgb.shape[:2] == (height, width)
            decoded.add(name)
    assert decoded == set(names)


@pytest.mark.parametrize("format", FORMATS)
def test_a_file_cut_anywhere_is_refused_or_whole(format):
    rng = np.random.default_rng(3)
    for _ in range(60):
        data = saved(picture(rng), format, progressive=bool(rng.integers(2)))
        whole = decode_compressed(memoryview(data), "")
        with suppress(DepthMasterError):
            cut = memoryview(data[: rng.integers(len(data))])
            assert np.array_equal(decode_compressed(cut, ""), whole)


@pytest.mark.parametrize("upright", [True, False])
def test_a_jpeg_that_is_cut_and_closed_is_refused_but_a_grey_corner_is_not(upright):
    rng = np.random.default_rng(4)
    for _ in range(60):
        rgb = rng.integers(0, 256, (*rng.integers(64, 99, 2), 3), np.uint8)
        data = saved(rgb if rng.integers(2) else rgb[..., 0], "JPEG")
        with pytest.raises(DepthMasterError, match="truncated"):
            read_image(data[: rng.integers(700, len(data) * 3 // 4)] + data[-2:], upright)
        rgb[32:] = 128
        for trailer in (b"", b"trailer"):
            assert (read_image(saved(rgb, "JPEG") + trailer, upright)[-1] == 128).all()


def test_a_jpeg_frame_has_the_pixels_of_its_file_and_prints_nothing(capfd):
    rng = np.random.default_rng(6)
    for _ in range(30):
        rgb = rng.integers(0, 256, (*rng.integers(8, 99, 2), 3), np.uint8)
        data = saved(rgb, "JPEG", subsampling=int(rng.integers(3)))
        padded = data[:-2] + bytes(40) + data[-2:]
        sampling = data.index(b"\xff\xc0") + 11
        unusual = padded[:sampling] + b"\x31" + padded[sampling + 1 : -2] + bytes(9999) + data[-2:]
        for frame in (data, padded, data + bytes(7), unusual):
            assert np.array_equal(decode_compressed(memoryview(frame), "jpeg"), read_image(frame))
    assert not capfd.readouterr().err


@pytest.mark.parametrize("format", FORMATS)
def test_any_damage_gives_a_picture_or_a_reason(format):
    rng, exif = np.random.default_rng(5), Image.Exif()
    exif[0x0112], exif[0x010F] = 6, "maker"
    labels = [
        "",
        "rgb8; jpeg compressed rgb8",
        "bayer_grbg8; png compressed ",
        "bayer_abcd8; x compressed",
    ]
    for _ in range(200):
        data = np.frombuffer(saved(picture(rng), format, exif=exif), np.uint8).copy()
        places = rng.integers(min(len(data), rng.choice([100, 10**6])), size=rng.integers(1, 4))
        data[places] = rng.integers(0, 256, len(places))
        with suppress(DepthMasterError):
            assert is_rgb(read_image(data.tobytes()))
        with suppress(DepthMasterError):
            assert is_rgb(decode_compressed(data.data, rng.choice(labels)))
