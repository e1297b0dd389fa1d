"""The installed node in its own process, over real DDS."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from lifecycle_msgs.msg import Transition
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, PointCloud2

from bench import BEST_EFFORT, RELIABLE, camera_info_message, header, pixels
from depthmaster_core import DepthEstimator, Equirect, Pinhole, RadialTangential
from depthmaster_core.scene import room
from depthmaster_ros.messages import image_message
from depthmaster_training.rendering.panoramas import render_panorama
from depthmaster_training.rendering.textures import Textures

QUICK = {"backend": "torch", "tokens": 36}
PANORAMA, _ = room().render(Equirect(128, 64))


def frame(seconds):
    return image_message(header(seconds), PANORAMA, "rgb8")


def test_panoramas_give_range_cloud_and_sky_with_their_stamp(bench):
    street = render_panorama(seed=3, index=1, width=2048, textures=Textures())
    rgb, camera = street.rgb, street.camera
    bench.start("pano")
    images = bench.node.create_publisher(Image, "image", RELIABLE)
    bench.listen(Image, "range/image", "sky_mask")
    bench.listen(PointCloud2, "points")
    sent = image_message(header(7), rgb, "rgb8")
    distance, sky, cloud = bench.answer(images, sent, "range/image", "sky_mask", "points")

    assert distance.header == sky.header == cloud.header == sent.header
    assert (distance.encoding, sky.encoding) == ("32FC1", "mono8")
    distance, expected = pixels(distance, np.float32), DepthEstimator("small")(rgb, camera)
    assert np.array_equal(pixels(sky, np.uint8) == 255, np.isposinf(distance))
    true_sky, called_sky = np.isinf(street.range), np.isinf(distance)
    assert (true_sky & called_sky).sum() / (true_sky | called_sky).sum() > 0.9
    assert np.isfinite(distance[540:]).all()
    assert np.median(np.abs(distance[540:] / expected.range[540:] - 1)) < 0.001

    assert [(f.name, f.offset) for f in cloud.fields] == [("x", 0), ("y", 4), ("z", 8), ("rgb", 12)]
    assert 10_000 < cloud.width <= 30_000 and len(cloud.data) == cloud.row_step == 16 * cloud.width
    points = np.frombuffer(cloud.data, np.float32).reshape(-1, 4)[:, :3]
    u, v = np.rint(camera.project(points)).astype(int).T
    np.testing.assert_allclose(np.linalg.norm(points, axis=1), distance[v, u], rtol=1e-4)
    assert np.array_equal(
        np.frombuffer(cloud.data, np.uint8).reshape(-1, 16)[:, 14:11:-1], rgb[v, u]
    )

    sent.header = header(8)
    bench.answer(images, sent, "range/image")
    status = bench.status("publishing", lambda: images.publish(sent))
    assert (
        status.level == DiagnosticStatus.OK
        and float({v.key: v.value for v in status.values}["rate (Hz)"]) > 0
    )
    assert bench.interrupt() == 0 and "Traceback" not in bench.log


def test_a_compressed_best_effort_camera_is_rectified(bench, small):
    camera = Pinhole(280, 280, 161, 118, 320, 240, RadialTangential((-0.2, 0.05, 0, 0, 0)))
    rgb, _ = room().render(camera)
    bench.start("pinhole", "image:=front/image_raw", backend="torch", device="cpu", normals=True)
    info = camera_info_message(header(1), camera)
    info.d = list(camera.lens.coefficients)
    infos = bench.node.create_publisher(CameraInfo, "front/camera_info", BEST_EFFORT)
    bench.node.create_timer(0.1, lambda: infos.publish(info))
    images = bench.node.create_publisher(CompressedImage, "front/image_raw/compressed", BEST_EFFORT)
    topics = "depth/image", "color/image", "normals", "preview"
    bench.listen(Image, *topics)
    bench.listen(CameraInfo, "depth/camera_info")
    sent = CompressedImage(
        header=header(2), format="png", data=cv2.imencode(".png", rgb[..., ::-1])[1].tobytes()
    )
    depth, color, normals, preview, out = bench.answer(images, sent, *topics, "depth/camera_info")

    expected = small(rgb, camera)
    np.testing.assert_allclose(pixels(depth, np.float32), expected.depth, rtol=1e-4)
    np.testing.assert_allclose(pixels(normals, np.float32), expected.normals, atol=0.01)
    assert np.array_equal(pixels(color, np.uint8), expected.color) and preview.encoding == "rgb8"
    assert out == camera_info_message(header(2), replace(camera, lens=None))


def test_a_rectified_topic_uses_p_from_a_latched_camera_info(bench):
    info = camera_info_message(header(1), Pinhole.centred(100, 128, 64))
    info.d, info.p[0] = [-0.2, 0.0, 0.0, 0.0, 0.0], 90
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    bench.node.create_publisher(CameraInfo, "camera_info", latched).publish(info)
    bench.start("pinhole", "image:=image_rect_color", **QUICK)
    images = bench.node.create_publisher(Image, "image_rect_color", RELIABLE)
    bench.listen(CameraInfo, "color/camera_info")
    bench.listen(Image, "color/image")
    out, color = bench.answer(images, frame(2), "color/camera_info", "color/image")
    assert out.k[0] == 90 and np.array_equal(pixels(color, np.uint8), PANORAMA)


def test_lifecycle_and_parameter_changes(bench):
    change = bench.change
    bench.start("pano", autostart=False, model="nowhere.pt", **QUICK)
    assert not change(Transition.TRANSITION_CONFIGURE)
    assert bench.set("model", "small").successful
    assert change(Transition.TRANSITION_CONFIGURE) and change(Transition.TRANSITION_ACTIVATE)
    assert "clean up the node" in bench.set("tokens", 49).reason
    assert bench.set("max_points", 100).successful
    images = bench.node.create_publisher(Image, "image", RELIABLE)
    bench.status("idle", lambda: images.publish(frame(1)))
    bench.listen(PointCloud2, "points")
    bench.status("is 2:1", lambda: images.publish(image_message(header(4), PANORAMA[:50], "rgb8")))
    assert bench.answer(images, frame(1), "points")[0].width <= 100

    assert change(Transition.TRANSITION_DEACTIVATE)
    bench.status("inactive", lambda: images.publish(frame(2)))
    assert change(Transition.TRANSITION_CLEANUP) and bench.set("views", ["up"]).successful
    assert change(Transition.TRANSITION_CONFIGURE) and change(Transition.TRANSITION_ACTIVATE)
    bench.listen(CameraInfo, "views/up/depth/camera_info")
    bench.answer(images, frame(3), "points", "views/up/depth/camera_info")
    assert {m.header.stamp.sec for m in bench.heard["points"]} == {1, 3}


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"model": "nowhere.pt"}, "model nowhere.pt not found"),
        ({"tokens": 10**6}, "tokens is 1000000, but must be a whole number from 0 to 10000"),
        ({"camera_heigth": 1}, "did you mean camera_height?"),
    ],
)
def test_a_bad_start_is_one_message(bench, parameters, message):
    bench.start("pano", **parameters)
    assert bench.process.wait(60) == 1
    assert message in bench.log and len(bench.log.splitlines()) == 1
