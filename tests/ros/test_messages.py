import sqlite3
from contextlib import closing

import numpy as np
import pytest
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import CameraInfo, RegionOfInterest

import robot
from bench import camera_info_message, header, pixels
from depthmaster_core import Pinhole
from depthmaster_core.cameras.calibration import from_camera_info
from depthmaster_core.cameras.setting import CameraSetting
from depthmaster_core.messages import packing
from depthmaster_core.products.cloud import POINT
from depthmaster_core.recordings.writer import new_bag
from depthmaster_ros.messages import to_ros

CAMERA = Pinhole(500, 490, 320, 240, 640, 480)
DEPTH = np.float32([[1.2346, np.inf], [np.nan, 70]])


def depth_message(*arguments):
    return to_ros(packing.depth_image(*arguments))


def cloud_message(*arguments):
    return to_ros(packing.cloud(*arguments))


def test_millimetres_are_zero_where_they_cannot_be_told():
    assert pixels(depth_message(header(1), DEPTH, "16UC1"), np.uint16).tolist() == [
        [1235, 0],
        [0, 0],
    ]


def test_camera_info_raw_rectified_and_empty():
    info = camera_info_message(header(1), CAMERA)
    assert from_camera_info(info, rectified=False) == CAMERA
    info.d, info.p[0] = [-0.2, 0.0, 0.0, 0.0, 0.0], 450
    assert from_camera_info(info, rectified=False).lens.coefficients[0] == -0.2
    assert from_camera_info(info, rectified=True) == Pinhole(450, 490, 320, 240, 640, 480)
    assert from_camera_info(CameraInfo(), rectified=False) is None


def test_a_binned_region_of_interest():
    info = camera_info_message(header(1), CAMERA)
    info.roi = RegionOfInterest(x_offset=100, y_offset=40, width=400, height=400)
    camera = CameraSetting("pinhole").camera(200, 200, from_camera_info(info, rectified=False))
    assert camera == Pinhole(250, 245, 109.75, 99.75, 200, 200)


def test_an_empty_cloud_is_a_valid_message():
    message = cloud_message(header(1), np.zeros(0, POINT))
    assert (message.width, message.point_step, len(message.data)) == (0, 16, 0)


def test_ros_reads_from_a_bag_what_the_node_would_have_sent(tmp_path):
    stamp = packing.header(10**9 + 7, "lens")
    messages = [
        packing.depth_image(stamp, DEPTH, "16UC1"),
        packing.camera_info(stamp, CAMERA),
        packing.cloud(stamp, np.ones((2, 3), POINT)),
        robot.scan(stamp),
    ]
    with new_bag(tmp_path / "bag", "sqlite3") as bag:
        for time, message in enumerate(messages):
            bag.write(f"/topic{time}", time, message)
    with closing(sqlite3.connect(tmp_path / "bag/bag.db3")) as database:
        stored = database.execute("SELECT data FROM messages ORDER BY timestamp").fetchall()
    for (data,), sent in zip(stored, to_ros(messages), strict=True):
        assert deserialize_message(data, type(sent)) == deserialize_message(
            serialize_message(sent), type(sent)
        )


def test_sensor_msgs_py_reads_the_cloud():
    point_cloud2 = pytest.importorskip("sensor_msgs_py.point_cloud2")
    cloud = np.array([(1, 2, 3, 0x33, 0x22, 0x11, 0)], POINT)
    points = point_cloud2.read_points(cloud_message(header(1), cloud))
    assert (
        points[["x", "y", "z"]].tolist() == [(1, 2, 3)]
        and points["rgb"].view(np.uint32) == 0x112233
    )


def test_cv_bridge_reads_the_depth():
    bridge = pytest.importorskip("cv_bridge", exc_type=ImportError).CvBridge()
    np.testing.assert_array_equal(
        bridge.imgmsg_to_cv2(depth_message(header(1), DEPTH, "32FC1")), DEPTH
    )
