import json
import re
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import yaml

from depthmaster_core import (
    DepthMasterError,
    DoubleSphere,
    DualFisheye,
    Equidistant,
    Equirect,
    ExtendedUnified,
    Fisheye,
    Mei,
    Mount,
    Pinhole,
    RadialTangential,
    load_camera,
)
from depthmaster_core.cameras.calibration import from_camera_info
from depthmaster_core.cameras.setting import CameraSetting

FILE = """image_width: 640
image_height: 480
camera_matrix: {rows: 3, cols: 3, data: [500, 0, 310.5, 0, 490, 250, 0, 0, 1]}
distortion_model: plumb_bob
distortion_coefficients: {rows: 1, cols: 5, data: [-0.2, 0.05, 0.001, 0, 0]}
"""
CAMERA = Pinhole(500, 490, 310.5, 250, 640, 480, RadialTangential((-0.2, 0.05, 0.001, 0, 0)))


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        (tmp_path / "camera.yaml").write_bytes(text.encode(encoding))
        return str(tmp_path / "camera.yaml")

    return save


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "change",
    [
        ("", ""),
        ("\n", "\r\n"),
        ("0.001", "1e-3"),
        ("640", "0640"),
        ("480", "480.0"),
        ("plumb_bob", "Plumb_Bob"),
    ],
)
def test_every_spelling_gives_the_same_camera(saved, change, encoding):
    assert load_camera(saved(FILE.replace(*change), encoding)) == CAMERA


def test_a_rectified_image_has_the_projection_matrix_and_no_lens(saved):
    text = FILE + "projection_matrix: {data: [450, 0, 300, 0, 0, 440, 240, 0, 0, 0, 1, 0]}"
    assert load_camera(saved(text), rectified=True) == Pinhole(450, 440, 300, 240, 640, 480)
    assert load_camera(saved(FILE), rectified=True) == CAMERA.rectified()


def test_an_equidistant_lens_is_kept_when_its_coefficients_are_zero(saved):
    text = FILE.replace("plumb_bob", "equidistant").replace("-0.2, 0.05, 0.001", "0, 0")
    assert load_camera(saved(text)).lens == Equidistant((0, 0, 0, 0))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (("310.5", "310,5"), "9 numbers, not 10"),
        (("plumb_bob", "wobbly"), "wobbly"),
        (("0, 310.5, 0, 490, 250, 0, 0", "0, 0, 0, 490, 0, 310.5, 250"), "transposed"),
        (("image_height: 480", "image_height: 480\nimage_height: 360"), "image_height twice"),
        (("640", "1.280"), "whole numbers"),
        (("image_width", "wide"), "no 'image_width'"),
        ((FILE, "just words"), "cannot read"),
    ],
)
def test_a_bad_file_names_its_fault(saved, change, message):
    with pytest.raises(DepthMasterError, match=message):
        load_camera(saved(FILE.replace(*change)))


def test_a_calibration_follows_a_scaled_image_but_not_a_cropped_one(saved):
    setting = CameraSetting(saved(FILE))
    assert setting.camera(320, 240).fx == 250
    with pytest.raises(DepthMasterError, match="another shape"):
        setting.camera(640, 360)


def test_the_projection_is_never_guessed():
    assert CameraSetting("pinhole").camera(2048, 1024) is None
    with pytest.raises(DepthMasterError, match="which is not pinhole, "):
        CameraSetting("panorama")


FISHEYE = Fisheye(300, 310, 480.5, 320, 960, 640, Equidistant((-0.04, 0.003, 0, 0)))
OPENCV = """%YAML:1.0
---
camera_matrix: !!opencv-matrix
   {rows: 3, cols: 3, dt: d, data: [3.0e+02, 0., 480.5, 0., 310., 320., 0., 0., 1.]}
dist_coeffs: !!opencv-matrix
   {rows: 4, cols: 1, dt: d, data: [-4.e-02, 3.e-03, 0., 0.]}
resolution: !!opencv-matrix
   {rows: 2, cols: 1, dt: i, data: [960, 640]}
"""
KALIBR = """%YAML:1.0 # a remark
cam0:
  camera_model: pinhole
  intrinsics: [500, 490, 310.5, 250]
  distortion_model: radtan
  distortion_coeffs: [-0.2, 0.05, 0.001, 0, 0]
  resolution: [640, 480]
cam1:
  camera_model: pinhole
  intrinsics: [300, 310, 480.5, 320]
  distortion_model: equidistant
  distortion_coeffs: [-0.04, 0.003, 0, 0]
  resolution: [960, 640]
"""


def test_four_coefficients_from_opencv_are_a_fisheyes_unless_it_says_otherwise(saved):
    assert load_camera(saved(OPENCV)) == FISHEYE
    for text in (OPENCV + "fisheye_model: 0", OPENCV.replace("0., 0.]}\nres", "0., 0., 0.]}\nres")):
        assert isinstance(load_camera(saved(text)).lens, RadialTangential)
    ros = FILE.replace("distortion_model: plumb_bob", "").replace("0.001, 0, 0", "0.001, 0")
    assert isinstance(load_camera(saved(ros)).lens, RadialTangential)


def test_one_camera_of_a_kalibr_chain_is_chosen_by_name(saved, caplog):
    path = saved(KALIBR)
    assert CameraSetting(f"{path}#cam1").calibration == FISHEYE and not caplog.text
    assert load_camera(path) == CAMERA and "using cam0" in caplog.text
    with pytest.raises(DepthMasterError, match="no cam2, only cam0, cam1"):
        load_camera(f"{path}#cam2")
    with pytest.raises(DepthMasterError, match="omni camera has 5 intrinsics"):
        load_camera(saved(KALIBR.replace("pinhole", "omni")))


def kalibr(model, intrinsics, distortion="none", coefficients=()):
    return {
        "camera_model": model,
        "intrinsics": intrinsics,
        "distortion_model": distortion,
        "distortion_coeffs": list(coefficients),
        "resolution": [960, 640],
    }


def basalt(kind, **values):
    lens = {"camera_type": kind, "intrinsics": values}
    return {"value0": {"intrinsics": [lens], "resolution": [[960, 640]]}}


def layouts(rng):
    """Files in every layout and model, each with the lens that it means."""
    matrix = [float(n) for n in rng.uniform((250, 250, 470, 310), (300, 300, 490, 330))]
    k = [float(n) for n in rng.uniform(-1, 1, 4) * (0.03, 0.003, 1e-4, 1e-5)]
    xi, alpha, beta = (float(n) for n in rng.uniform((0.1, 0.5, 0.9), (0.9, 0.6, 1.1)))

    def named(names, values):
        return dict(zip(names.split(), values, strict=True))

    four, radtan = named("fx fy cx cy", matrix), named("k1 k2 p1 p2", k)
    size = {"image_width": 960, "image_height": 640}
    opencv = size | {
        "camera_matrix": {"data": [matrix[0], 0, matrix[2], 0, matrix[1], matrix[3], 0, 0, 1]},
        "distortion_coefficients": {"dt": "d", "data": k},
    }
    return matrix, [
        (opencv | {"distortion_model": "plumb_bob"}, RadialTangential(k)),
        (opencv, Equidistant(k)),
        (opencv | {"xi": xi}, Mei((xi, *k))),
        ({"cam0": kalibr("pinhole", matrix)}, None),
        ({"cam0": kalibr("pinhole", matrix, "equi", k)}, Equidistant(k)),
        ({"cam0": kalibr("omni", [xi, *matrix])}, Mei((xi,))),
        ({"cam0": kalibr("omni", [xi, *matrix], "radtan", k)}, Mei((xi, *k))),
        ({"cam0": kalibr("ds", [-xi / 3, alpha, *matrix])}, DoubleSphere((-xi / 3, alpha))),
        ({"cam0": kalibr("eucm", [alpha, beta, *matrix])}, ExtendedUnified((alpha, beta))),
        (basalt("pinhole", **four), None),
        (basalt("kb4", **four, **named("k1 k2 k3 k4", k)), Equidistant(k)),
        (basalt("ds", **four, xi=xi, alpha=alpha), DoubleSphere((xi, alpha))),
        (basalt("ucm", **four, alpha=alpha), ExtendedUnified((alpha, 1))),
        (size | {"cam_params": {"camera_model": "MEI", "xi": xi} | four | radtan}, Mei((xi, *k))),
        (
            size
            | {
                "model_type": "MEI",
                "mirror_parameters": {"xi": xi},
                "distortion_parameters": radtan,
                "projection_parameters": named("gamma1 gamma2 u0 v0", matrix),
            },
            Mei((xi, *k)),
        ),
        (
            size
            | {
                "model_type": "KANNALA_BRANDT",
                "projection_parameters": named("k2 k3 k4 k5 mu mv u0 v0", k + matrix),
            },
            Equidistant(k),
        ),
    ]


@pytest.mark.parametrize("seed", range(4))
def test_every_layout_and_model_in_any_dress(seed, tmp_path):
    rng = np.random.default_rng(seed)
    matrix, files = layouts(rng)
    for content, lens in files:
        suffix, write = [(".JSON", json.dumps), (".yaml", yaml.safe_dump)][rng.integers(2)]
        text = rng.choice([str, str.upper])(write(content | {"rms": np.nan})).replace("NAN", "NaN")
        path = (tmp_path / "camera").with_suffix(suffix)
        path.write_text(
            text, rng.choice(["utf-8", "utf-8-sig"]), newline=rng.choice(["\n", "\r\n"])
        )
        camera = load_camera(path)
        assert camera.seen_as(Pinhole) == Pinhole(*matrix, 960, 640, lens)
        assert isinstance(camera, Pinhole) == (lens is None or isinstance(lens, RadialTangential))


@pytest.mark.parametrize("seed", range(4))
def test_a_damaged_file_is_read_or_explained(seed, saved):
    rng = np.random.default_rng(seed)
    for content, _ in layouts(rng)[1]:
        words = re.split(r"([\s,\[\]])", yaml.safe_dump(content, default_flow_style=None))
        for place in rng.choice([n for n, word in enumerate(words) if word.strip()], 3):
            damage = rng.choice(["", "nan", "-1", "0", "1e999", "[]", "{}", "word", "1, 1"])
            try:
                camera = load_camera(saved("".join([*words[:place], damage, *words[place + 1 :]])))
            except DepthMasterError as error:
                assert "camera.yaml" in str(error)
            else:
                assert (camera.width, camera.height) == (960, 640) and camera.fx > 0


def test_the_user_says_whether_a_lens_is_rectified_or_whole(saved):
    path, rectified = saved(OPENCV), FISHEYE.seen_as(Pinhole)
    for words, expected in {
        path: FISHEYE,
        f"pinhole:{path}": rectified,
        f"Fisheye:195:{path}": replace(FISHEYE, fov=195),
        "pinhole": rectified,
        "fisheye": FISHEYE,
        "fisheye:200": replace(FISHEYE, fov=200),
    }.items():
        setting = CameraSetting(words)
        assert setting.camera(960, 640, rectified) == expected
        assert setting.gives_range == isinstance(expected, Fisheye)
        assert setting.needs_info == (path not in words)
    assert load_camera(saved(OPENCV + "fov: 190")).fov == 190
    narrow = OPENCV.replace("3.0e+02", "600").replace("310.", "600")
    assert isinstance(load_camera(saved(narrow)), Pinhole)
    with pytest.raises(DepthMasterError, match="has no CameraInfo"):
        CameraSetting("fisheye").camera(960, 640)


def test_panoramas_in_words():
    assert CameraSetting("equirect:60:-45").camera(720, 210) == Equirect(720, 210, 60, -45)
    assert CameraSetting("Theta").camera(1280, 720) == DualFisheye.theta(1280, 720)
    for words in ("equirect:60", "equirect:-45:60", "fisheye:0", "insta360:x", ""):
        with pytest.raises(DepthMasterError):
            CameraSetting(words)


def test_a_dual_fisheye_file(saved):
    front, back = (kalibr("pinhole", [140, 140, cx, 240], "equi", [0] * 4) for cx in (720, 240))
    file = {
        "resolution": [960, 480],
        "front": front,
        "back": back | {"fov": 190, "mount": {"roll": 2}},
    }
    camera = load_camera(saved(yaml.safe_dump(file)))
    assert (camera.front.fov, camera.back.fov, camera.back_mount) == (180, 190, Mount(2, 0, 180))
    np.testing.assert_allclose(camera.unproject(np.array([240.0, 240])), (0, 0, -1), atol=1e-6)


def test_the_manuals_dual_fisheye_is_the_insta360_preset(saved):
    manual = (Path(__file__).parents[3] / "docs/cameras.md").read_text()
    camera = load_camera(saved(re.search("```yaml(.*?)```", manual, re.S)[1]))
    rays = np.array([[0.3, -0.5, 1], [0, 0, -1]])
    preset = DualFisheye.insta360(1920, 960)
    np.testing.assert_allclose(camera.project(rays), preset.project(rays), atol=0.1)


def test_a_file_without_a_size_takes_the_images_if_that_fits(saved):
    path = saved(OPENCV[: OPENCV.index("resolution")])
    with pytest.raises(DepthMasterError, match="states no image size"):
        load_camera(path)
    setting = CameraSetting(path)
    assert setting.gives_range and setting.camera(960, 640) == FISHEYE
    with pytest.raises(DepthMasterError, match="centre is not that of 480x320"):
        setting.camera(480, 320)


def test_camera_info_with_a_region_binning_or_no_calibration():
    k, roi = (
        [500, 0, 310.5, 0, 490, 250, 0, 0, 1],
        {"x_offset": 100, "y_offset": 40, "width": 400, "height": 300},
    )
    info = SimpleNamespace(
        width=640,
        height=480,
        K=k,
        D=[0] * 5,
        P=[0] * 12,
        distortion_model="equidistant",
        roi=SimpleNamespace(**roi),
    )
    camera = CameraSetting("pinhole").camera(200, 150, from_camera_info(info, False))
    assert camera == Pinhole(250, 245, 105, 104.75, 200, 150, Equidistant((0, 0, 0, 0)))
    info.K = [0] * 9
    assert from_camera_info(info, False) is None


def test_files_as_users_have_them(real_data):
    paths = [*(real_data / "calibrations").iterdir(), *real_data.glob("fisheye/*/calibration.*")]
    assert paths
    for path in paths:
        camera = load_camera(path, size=(1400, 1400))
        middle = np.array([[0.4 * camera.width, 0.6 * camera.height]])
        np.testing.assert_allclose(camera.project(camera.unproject(middle)), middle, atol=0.01)
        assert isinstance(camera, Fisheye) == bool(re.search("fisheye|tumvi", str(path)))
