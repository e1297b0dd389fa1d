"""`depthmaster infer` on bags and videos. The network sees a known room."""

import tracemalloc

import cv2
import numpy as np
import pytest

import robot
from depthmaster_core import Pinhole
from depthmaster_core.files import write_image
from depthmaster_core.messages import packing
from depthmaster_core.messages.depth_images import to_depth
from depthmaster_core.messages.packing import Message, header
from depthmaster_core.messages.reading import COMPRESSED_IMAGE, nanoseconds, to_points, to_rgb
from depthmaster_core.messages.transforms import pose
from depthmaster_core.mount import Mount
from depthmaster_core.recordings.bag import Bag
from depthmaster_core.recordings.frames import FrameTree
from depthmaster_core.recordings.recording import Record
from depthmaster_core.recordings.video import Video, new_video
from depthmaster_core.recordings.writer import new_bag
from lying import claiming
from robot import AHEAD, FRONT, HEIGHT, LEFT, SHRUNK, grey, speck

SECOND = 10**9
START = 1_700_000_000 * SECOND + 123


def record(path, records, storage="sqlite3"):
    """records: (topic, seconds from the start, a function of a header to a message, its frame)."""
    with new_bag(path, storage) as bag:
        for topic, seconds, make, *frame in records:
            stamp = START + round(seconds * SECOND)
            bag.write(topic, stamp + 5, make(header(stamp, *frame or ["/lens"])))
    return path


def played(path):
    topics = {}
    with Bag(path) as bag:
        for topic, _, message in bag.records(bag.types):
            topics.setdefault(topic.removeprefix("/depthmaster/"), []).append(message)
    return topics


def compressed(format, suffix=".jpg", kind=np.uint8):
    data = cv2.imencode(suffix, speck().astype(kind))[1].ravel()
    return lambda header: Message(COMPRESSED_IMAGE, header=header, format=format, data=data)


def info(camera):
    return lambda header: packing.camera_info(header, camera)


def middle(image):
    return to_depth(image)[image.height // 2, image.width // 2]


@pytest.mark.parametrize(
    ("storage", "name", "file"),
    [
        ("ros1", "a.bag", "a.depth.bag"),
        ("mcap", "a", "a.depth/*.mcap"),
        ("sqlite3", "a", "*/*.db3"),
    ],
)
def test_a_bag_gives_one_of_its_kind_with_the_stamps(infer, tmp_path, storage, name, file):
    """CameraInfo comes after the first frame, and again just after the frame that it changes."""
    image, other = "/pi/image/compressed", Pinhole.centred(60, 96, 72)
    records = [(image, 0, compressed("jpg")), ("/pi/camera_info", 1, info(FRONT))]
    records += [(image, 2, compressed("jpg")), (image, 2.1, compressed("jpg"))]
    bag = record(tmp_path / name, [*records, ("/pi/camera_info", 2.1, info(other))], storage)
    assert infer(bag, "--scale-factor", 1 / SHRUNK)[0] == 0

    (written,) = (tmp_path / "out").glob(file)
    out = played(written)
    pinhole = {f"{kind}/{part}" for kind in ("depth", "color") for part in ("image", "camera_info")}
    assert out.keys() == pinhole | {"points", "scan", "sky_mask", "preview", "/tf_static"}
    for topic in out.keys() - {"/tf_static"}:
        assert [nanoseconds(m.header) - START for m in out[topic]] == [0, 2e9, 2.1e9]
    focals = [(m.K if storage == "ros1" else m.k)[0] for m in out["depth/camera_info"]]
    assert focals == pytest.approx([50, 50, 60])
    assert middle(out["depth/image"][0]) == pytest.approx(AHEAD, rel=0.01)
    assert to_points(out["points"][0])[:, 2].max() == pytest.approx(AHEAD, rel=0.01)
    assert out["points"][0].header.frame_id == "lens"

    status, said = infer(bag)
    assert status == 1 and "exists; remove it" in said


def test_every_camera_is_found_and_depth_and_copies_are_left_out(infer, tmp_path):
    depth = np.ones((72, 96), np.uint16)
    records = [
        ("/dog/depth/image", 0, lambda header: packing.image(header, depth, "16UC1")),
        ("/dog/far/image/compressed", 0, compressed("16UC1; png compressed ", ".png", np.uint16)),
        ("/dog/hand/image", 1, grey, "hand"),
        ("/dog/hand/image/compressed", 1, compressed("jpeg")),
        ("/dog/left/image/compressed", 2, compressed("mono8; jpeg compressed "), ""),
    ]
    status, said = infer(record(tmp_path / "a", records), "--topics", "depth/image,left/scan")
    out = played(tmp_path / "out/a.depth")
    assert status == 0 and "the focal length is estimated" in said
    assert out.keys() == {"hand/depth/image", "left/depth/image", "left/scan", "/tf_static"}
    frames = [transform.child_frame_id for transform in out["/tf_static"][-1].transforms]
    assert frames == ["hand_level", "left_optical_frame_level"]


def test_the_bags_tf_mounts_the_camera_and_places_its_anchors(infer, tmp_path):
    def transforms(child, *place):
        return lambda header: packing.transforms(header, {child: pose(*place)})

    def panorama(header):
        return grey(header, (256, 128))

    records = [
        ("/image", 0, panorama),
        ("/scan", 0.05, lambda header: robot.scan(header, back=1), "laser"),
        ("/tf", 0.05, transforms("laser", np.eye(3), (-1, 0, 1)), "base"),
        ("/image", 9, panorama),  # by when the scan is stale
        ("/tf_static", 20, transforms("lens", Mount(90, 30, 45).rotation, (0, 0, 1)), "base"),
    ]
    (tmp_path / "robot.yaml").write_text(
        "/**: {ros__parameters: {camera: pinhole, anchors: scan, views: [left], stamp_offset: -.1}}"
    )
    options = "--params-file", "robot.yaml", "--camera", "equirect", "--base-frame", "base"
    status, said = infer(record(tmp_path / "a", records), *options)
    out = played(tmp_path / "out/a.depth")
    assert status == 0 and "not anchored in 1 of 2 frames" in said
    depths = out["views/left/depth/image"]
    assert [middle(m) for m in depths] == pytest.approx([LEFT, SHRUNK * LEFT], rel=0.01)
    assert nanoseconds(depths[0].header) == START - SECOND // 10

    with Bag(tmp_path / "a") as bag:
        tree = FrameTree(bag)
    for message in out["/tf_static"]:
        tree.add(Record("/tf_static", 0, message))
    level = tree.pose(out["scan"][0].header.frame_id, "base", 0)
    np.testing.assert_allclose(level, pose(np.eye(3), (0, 0, 1)), atol=1e-4)
    view = tree.pose(depths[0].header.frame_id, "base", 0)
    np.testing.assert_allclose(view[:3, 1:3].T, [(0, 0, -1), (0, 1, 0)], atol=1e-4)


def test_bad_frames_are_skipped_and_named_once(infer, tmp_path):
    def huge(header):
        data = np.frombuffer(claiming(".png", 20000, 4000), np.uint8)
        return Message(COMPRESSED_IMAGE, header=header, format="png", data=data)

    good, black = compressed("jpeg"), lambda header: grey(header, shade=0)
    frames = [good, *[compressed("h264")] * 2, huge, good]
    records = [("/a", n, make) for n, make in enumerate(frames)]
    status, said = infer(
        record(tmp_path / "a", records), record(tmp_path / "b", [("/b", 0, black)])
    )
    assert status == 1 and said.count("H.264") == 1 and "2 of 5 frames" in said
    assert len(played(tmp_path / "out/a.depth")["points"]) == 2
    assert (
        "20000x4000, past the limit" in said
        and "no surface" in said
        and [p.name for p in (tmp_path / "out").iterdir()] == ["a.depth"]
    )


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ("a.bag --image /b", "no Image or CompressedImage on /b, only on /a"),
        ("a.bag --anchors /a", "no LaserScan or PointCloud2 or Range on /a"),
        ("a.bag --topics range", "but they are scan, points"),
        ("a.bag --camera-height 1,3", "camera_height is '1,3', but must be a number"),
        ("a.bag --base-frame base", "TF does not join 'lens' to 'base'"),
        ("cut.bag", "cannot read the bag cut.bag"),
        ("cut.mcap", "cannot read the bag cut.mcap"),
        ("cut.mp4", "it is not a video"),
        ("missing.mp4", "missing.mp4"),
    ],
)
def test_mistakes_are_named(infer, tmp_path, arguments, reason):
    whole = record(tmp_path / "a.bag", [("/a", 0, grey)], "ros1").read_bytes()
    for suffix in ("bag", "mcap", "mp4"):
        (tmp_path / f"cut.{suffix}").write_bytes(whole[:5000])
    status, said = infer(*arguments.split())
    assert status == 1 and reason in said and not list(tmp_path.glob("out/*"))


def test_a_video_gives_a_bag_and_a_preview(infer, tmp_path):
    with new_video(tmp_path / "walk.MP4", 10) as add:
        for red in range(50, 250, 40):
            add(np.tri(72, 96, 48, np.uint8)[..., None] * np.uint8([red, 90, 30]))
    assert infer("walk.MP4", "--every", 2)[0] == 0
    colours = played(tmp_path / "out/walk.depth")["color/image"]
    assert [nanoseconds(m.header) for m in colours] == [0, 2e8, 4e8]
    expected = [(red, 90, 30) for red in (50, 130, 210)]
    np.testing.assert_allclose([to_rgb(m)[9, 9].astype(int) for m in colours], expected, atol=8)
    with Video(tmp_path / "out/walk.preview.mp4") as preview:
        assert (preview.rate, len(list(preview.records(preview.types)))) == (5, 3)


def test_a_video_that_is_cut_short_is_done_and_fails(infer, tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (20, 72, 96, 3), np.uint8)
    with new_video(tmp_path / "a.avi", 10) as add:
        for rgb in noise:
            add(rgb)
    whole = (tmp_path / "a.avi").read_bytes()
    (tmp_path / "a.avi").write_bytes(whole[: len(whole) // 2])
    status, said = infer("a.avi", "--topics", "depth/image")
    read = len(played(tmp_path / "out/a.depth")["depth/image"])
    assert status == 1 and 0 < read < 18 and f"ends after {read} of its 20 frames" in said


def test_an_image_takes_the_mounting_the_height_and_views(infer, tmp_path):
    write_image(tmp_path / "a.png", speck((256, 128)))
    options = "--mount-roll", -90, "--camera-height", HEIGHT, "--views", "front", "--size", "128x64"
    assert infer("a.png", "--camera", "equirect", *options)[0] == 0
    assert np.load("out/a.range.npy")[32, 32] == pytest.approx(HEIGHT, rel=0.02)  # its left is down
    assert np.load("out/front/a.depth.npy")[240, 320] == pytest.approx(AHEAD, rel=0.02)


def test_memory_does_not_grow_with_the_bag(infer, tmp_path):
    def peak(frames):
        records = [("/a", n / 10, lambda header: grey(header, (320, 240))) for n in range(frames)]
        bag = record(tmp_path / f"a{frames}", records, "mcap")
        tracemalloc.start()
        assert infer(bag, "--topics", "color", "--scale-smoothing", 0)[0] == 0
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    few = peak(10)
    assert peak(40) < few + 1e6  # The 30 more frames hold 2 MB, and their results 7 MB.


def test_real_bags(infer, tmp_path, real_data):
    bags = sorted((real_data / "bags").iterdir())
    assert infer(*bags, "--topics", "color/image", "--size", "96x72")[0] == 0
    for bag in bags:
        out = played(next((tmp_path / "out").glob(f"{bag.stem}.depth*")))
        pictures = [to_rgb(each[0]) for topic, each in out.items() if topic != "/tf_static"]
        assert len(pictures) == (3 if "spot" in bag.name else 1)
        assert all(picture.std() > 20 for picture in pictures)
