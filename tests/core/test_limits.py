"""Past a limit, an input is refused before anything of its size is made."""

import tracemalloc
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import robot
from depthmaster_core import DepthEstimator, DepthMasterError, Equirect, Pinhole, load_camera
from depthmaster_core.cameras.setting import CameraSetting
from depthmaster_core.files import read_image
from depthmaster_core.limits import MAX_ASPECT, MAX_FILE_BYTES, MAX_PIXELS, MAX_SIDE
from depthmaster_core.messages.depth_images import to_depth
from depthmaster_core.messages.encodings import decode_compressed
from depthmaster_core.recordings.video import Video, new_video
from depthmaster_core.sensor.declared import EACH_CAMERA
from depthmaster_core.sensor.parameter_files import read_parameters
from depthmaster_core.sensor.parameters import Parameters
from depthmaster_core.sensor.sensor import Sensor
from depthmaster_core.sensor.settings import Settings
from depthmaster_core.views import MAX_TOKENS
from lying import claiming

pytestmark = pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")


@pytest.fixture(scope="module")
def estimator(tiny):
    return robot.shrinking_estimator(tiny)


@contextmanager
def refused(reason="past the limit", most=4e6):
    tracemalloc.start()
    try:
        with pytest.raises(DepthMasterError, match=reason):
            yield
        assert tracemalloc.get_traced_memory()[1] < most
    finally:
        tracemalloc.stop()


def test_a_12k_panorama_works(estimator):
    rgb = np.full((6144, 12288, 3), 128, np.uint8)
    distance = estimator(rgb, Equirect(12288, 6144)).thinned(12288 * 6144 // 64**2).range
    assert distance[48, 96] == pytest.approx(robot.SHRUNK * robot.AHEAD, rel=0.01)


@pytest.mark.parametrize("size", [(16385, 600), (16384, 8193), (3300, 100), (65000, 65000)])
def test_a_larger_image_is_refused_wherever_it_comes_in(estimator, size):
    for suffix in (".jpg", ".png"):
        with refused():
            read_image(claiming(suffix, *size))
        with refused():
            decode_compressed(memoryview(claiming(suffix, *size)), "")
    with refused():
        to_depth(SimpleNamespace(format="16UC1; png", data=claiming(".png", *size, np.uint16)))
    with refused():
        estimator(np.broadcast_to(np.uint8(1), (*size[::-1], 3)))
    with refused():
        estimator.stream().prepare(*size)
    with refused():
        estimator.stream(size=size)
    with refused():
        Settings(Parameters({"size": "{}x{}".format(*size)}))


def test_a_video_is_judged_by_its_header(tmp_path):
    with new_video(tmp_path / "a.mp4", 10) as add:
        add(np.zeros((16, 640, 3), np.uint8))
    with refused(), Video(tmp_path / "a.mp4"):
        pass


def test_too_many_tokens_are_refused_before_the_model_is_read():
    with refused("tokens is 10001"):
        DepthEstimator("nowhere.pt", tokens=MAX_TOKENS + 1)
    with refused("from 0 to 10000"):
        Parameters({"tokens": MAX_TOKENS + 1})


@pytest.mark.parametrize("read", [load_camera, read_parameters])
def test_a_file_that_is_or_stands_for_too_much_is_refused(tmp_path, read):
    path = tmp_path / "a.yaml"
    with path.open("wb") as file:
        file.truncate(1 << 32)
    with refused():
        read(path)
    lines = [f"a{n}: &a{n} [{', '.join(9 * [f'*a{n - 1}' if n else '1'])}]" for n in range(12)]
    for text in ("\n".join(lines), "a: &a [*a, *a]", "[" * 600):
        path.write_text(text)
        with pytest.raises(DepthMasterError, match=r"aliases|recursion"):
            read(path)


def test_an_absurd_calibration_is_refused_before_any_table(estimator, tmp_path):
    with refused("fx and fy differ"):  # Its view would be millions of patches wide.
        estimator.stream(Pinhole(500, 1e15, 320, 240, 640, 480)).prepare(640, 480)
    (tmp_path / "mm.yaml").write_text(
        "{camera_model: pinhole, intrinsics: [3.6, 3.6, 320, 240], resolution: [640, 480],"
        " distortion_model: radtan, distortion_coeffs: [0, 0, 0, 0]}"
    )
    with refused("absurd.* in pixels"):
        CameraSetting(str(tmp_path / "mm.yaml"))


@pytest.mark.parametrize(
    "name", [n for n, d in EACH_CAMERA.items() if type(d.default) in (int, float)]
)
def test_an_extreme_value_is_refused_or_gives_every_topic(estimator, name):
    stamp = SimpleNamespace(stamp=SimpleNamespace(sec=1_700_000_000, nanosec=0), frame_id="lens")
    frame = SimpleNamespace(**robot.grey(stamp).fields, is_bigendian=False)
    for value in (1e-300, 1e-9, 0.01, 100, 2e9, -2e9, 1e300):
        try:
            settings = Settings(Parameters({name: value}))
        except DepthMasterError as error:
            assert name.rpartition(".")[2] in str(error)
            continue
        sensor = Sensor(estimator, settings, settings.camera(), lookup=None)
        if name == "stamp_offset" and value == 2e9:
            with pytest.raises(DepthMasterError, match="past the last that ROS can hold"):
                sensor.measure(frame)
            continue
        measurement = sensor.measure(frame)
        assert all(topic.make(measurement).type == topic.type for topic in sensor.topics.values())
        assert (measurement.result.depth > 0).any()


def test_the_manual_states_the_limits():
    manual = (Path(__file__).parents[2] / "docs/limits.md").read_text()
    sizes = f"{MAX_SIDE:,}", f"{MAX_PIXELS // 10**6} million", f"{MAX_ASPECT} times"
    assert all(n in manual for n in (*sizes, f"{MAX_TOKENS:,}", f"{MAX_FILE_BYTES >> 20} MiB"))
