import cv2
import numpy as np
import pytest

from depthmaster_core import DepthMasterError
from depthmaster_core.messages.encodings import decode_compressed, decode_raw

ORANGE = {"r": 200, "g": 120, "b": 40, "a": 255}
RGB = np.full((6, 8, 3), (200, 120, 40), np.uint8)


def decoded(pixels, encoding, padding=0, big_endian=False):
    rows = np.pad(pixels.reshape(len(pixels), -1).view(np.uint8), ((0, 0), (0, padding)))
    return decode_raw(memoryview(rows.tobytes()), encoding, 8, 6, rows.shape[1], big_endian)


@pytest.mark.parametrize(
    "order", ["rgb", "bgr", "rgba", "bgra", "bayer_rggb", "bayer_bggr", "bayer_gbrg", "bayer_grbg"]
)
@pytest.mark.parametrize("kind", ["u1", "<u2", ">u2"])
@pytest.mark.parametrize("padding", [0, 3])
def test_colour_comes_out_as_rgb(order, kind, padding):
    values = np.array([ORANGE[channel] for channel in order.removeprefix("bayer_")])
    pixels = (
        np.tile(values.reshape(2, 2), (3, 4)) if "bayer" in order else np.tile(values, (6, 8, 1))
    )
    bits = 8 * np.dtype(kind).itemsize
    pixels = (pixels << (bits - 8)).astype(kind)
    assert np.array_equal(decoded(pixels, f"{order}{bits}", padding, kind == ">u2"), RGB)


@pytest.mark.parametrize(
    ("encoding", "order"),
    [("yuv422", "uyvy"), ("uyvy", "uyvy"), ("yuv422_yuy2", "yuyv"), ("yuyv", "yuyv")],
)
def test_packed_yuv(encoding, order):
    pixels = np.tile(np.uint8([{"y": 132, "u": 81, "v": 169}[c] for c in order]), (6, 4))
    np.testing.assert_allclose(decoded(pixels, encoding).astype(int), RGB, atol=2)


@pytest.mark.parametrize("encoding", ["nv12", "nv21", "NV24"])
@pytest.mark.parametrize("padding", [0, 4])
def test_semi_planar_yuv(encoding, padding):
    """The left half is orange, and the right half grey."""
    luma = np.pad(np.full((6, 8), 132, np.uint8), ((0, 0), (0, padding)))
    pair, rows, pairs = {"nv12": ([81, 169], 3, 2), "nv21": ([169, 81], 3, 2)}.get(
        encoding, ([81, 169], 6, 4)
    )
    colour = np.tile(
        np.uint8(pair * pairs + [128, 128] * pairs + [0] * (padding * pairs // 2)), rows
    )
    rgb = decode_raw(
        memoryview(luma.tobytes() + colour.tobytes()), encoding, 8, 6, 8 + padding, False
    )
    np.testing.assert_allclose(rgb[:, :4].astype(int), RGB[:, :4], atol=2)
    np.testing.assert_allclose(rgb[:, 4:].astype(int), 135, atol=1)
    with pytest.raises(DepthMasterError, match="inconsistent"):
        decoded(luma, encoding)


def test_untyped_bytes_are_in_opencvs_order():
    assert np.array_equal(decoded(RGB[..., ::-1].copy(), "8UC3"), RGB)
    assert np.array_equal(decoded(RGB[..., 0].copy(), "8UC1"), np.full_like(RGB, 200))


def test_grey():
    assert np.array_equal(decoded(RGB[..., 0].copy(), "mono8"), np.full_like(RGB, 200))


@pytest.mark.parametrize(
    ("format", "given"),
    [
        ("jpg", RGB[..., ::-1]),
        ("rgb8; png compressed bgr8", RGB[..., ::-1]),
        ("rgb8; png compressed rgb8", RGB),
        ("", RGB[..., ::-1]),
        ("image/PNG", RGB[..., ::-1]),
        ("bgr16; png compressed bgr16", RGB[..., ::-1].astype(np.uint16) << 8),
        ("bayer_rggb8; png compressed ", np.tile(np.uint8([[200, 120], [120, 40]]), (3, 4))),
    ],
)
def test_compressed(format, given):
    data = cv2.imencode(".jpg" if format == "jpg" else ".png", given)[1]
    np.testing.assert_allclose(decode_compressed(data.data, format).astype(int), RGB, atol=2)


def test_bad_frames_name_their_fault():
    with pytest.raises(DepthMasterError, match="'32FC1' is not supported"):
        decoded(RGB, "32FC1")
    with pytest.raises(DepthMasterError, match="inconsistent"):
        decoded(RGB[:5], "rgb8")
    with pytest.raises(DepthMasterError, match=r"decoded topic.* /dual_fisheye/image"):
        decode_compressed(memoryview(b"frame"), "H.264")
    with pytest.raises(DepthMasterError, match="decoded topic"):
        decode_compressed(memoryview(b"\0\0\0\1\x67"), "")
    with pytest.raises(DepthMasterError, match="is a depth image"):
        decode_compressed(cv2.imencode(".png", np.ones((2, 2), "u2"))[1].data, "16UC1; png")
    jpeg = cv2.imencode(".jpg", np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8))[1]
    with pytest.raises(DepthMasterError, match="truncated"):
        decode_compressed(jpeg[: len(jpeg) // 2].data, "jpeg")
