from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from depthmaster_core import DepthMasterError
from depthmaster_core.messages.depth_images import to_depth
from depthmaster_core.messages.reading import to_points


def cloud(names="xyz", kind=">f8", datatype=8, cut=0):
    """Two padded rows of two points, each after a byte of intensity."""
    points = np.zeros((2, 3), [("i", "u1"), ("xyz", kind, 3)])
    points["xyz"][:, :2] = [[(1, 2, 3), (np.nan, 0, 1)], [(0, 0, 0), (4, 5, 6)]]
    size = np.dtype(kind).itemsize
    return SimpleNamespace(
        fields=[
            SimpleNamespace(name=name, offset=1 + size * i, datatype=datatype)
            for i, name in enumerate(names)
        ],
        width=2,
        height=2,
        point_step=points.itemsize,
        row_step=3 * points.itemsize,
        is_bigendian=kind[0] == ">",
        data=points.tobytes()[cut:],
    )


@pytest.mark.parametrize(("kind", "datatype"), [("<f4", 7), (">f8", 8)])
def test_a_cloud_gives_its_returns(kind, datatype):
    points = to_points(cloud("xyz", kind, datatype))
    assert points.tolist() == [[1, 2, 3], [4, 5, 6]] and points.dtype == np.float32


@pytest.mark.parametrize("bad", [cloud("xyw"), cloud(cut=40), cloud(datatype=0)])
def test_a_bad_cloud_is_named(bad):
    with pytest.raises(DepthMasterError, match="cannot read x, y and z"):
        to_points(bad)


def test_a_scan_turns_anticlockwise_and_loses_what_is_no_return():
    ranges = [2, 3, np.inf, np.nan, 0, 10]
    scan = SimpleNamespace(
        ranges=ranges, range_min=0.0, range_max=10, angle_min=0, angle_increment=np.pi / 2
    )
    np.testing.assert_allclose(to_points(scan), [(2, 0, 0), (0, 3, 0)], atol=1e-6)


@pytest.mark.parametrize(("reading", "points"), [(2, [[2, 0, 0]]), (4, []), (-np.inf, [])])
def test_a_range_lies_along_x(reading, points):
    assert to_points(SimpleNamespace(range=reading, min_range=0.1, max_range=4)).tolist() == points


def raw(encoding, kind, value):
    data = np.array([value, 0, 9], kind).tobytes()  # with a padded row
    sizes = {"width": 2, "height": 1, "step": len(data)}
    return SimpleNamespace(encoding=encoding, data=data, is_bigendian=kind[0] == ">", **sizes)


def png(format, value, prefix=b""):
    data = prefix + cv2.imencode(".png", np.uint16([[value, 0]]))[1].tobytes()
    return SimpleNamespace(format=format, data=data)


@pytest.mark.parametrize(
    "image",
    [
        raw("16UC1", ">u2", 2000),
        raw("32FC1", "<f4", 2),
        png("16UC1; png compressed ", 2000),
        png("16UC1; compressedDepth", 2000, bytes(12)),
        png("32FC1; compressedDepth png", 4041, np.float32([0, 10100, -1009]).tobytes()),
    ],
)
def test_depth_images_come_out_in_metres(image):
    np.testing.assert_array_equal(to_depth(image), [[2, np.nan]])


@pytest.mark.parametrize("image", [raw("mono8", "u1", 2), SimpleNamespace(format="rvl", data=b"1")])
def test_other_images_are_not_depth(image):
    with pytest.raises(DepthMasterError, match="depth"):
        to_depth(image)
