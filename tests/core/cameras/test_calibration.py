import json
import re

import numpy as np
import pytest

from depthmaster_core import (
    DepthMasterError,
    Equidistant,
    Fisheye,
    Pinhole,
    RadialTangential,
    load_camera,
)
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


def test_basalt(tmp_path):
    values = {
        "fx": 300,
        "fy": 310,
        "cx": 480.5,
        "cy": 320,
        "k1": -0.04,
        "k2": 0.003,
        "k3": 0,
        "k4": 0,
    }
    lenses = [{"camera_type": kind, "intrinsics": values} for kind in ("kb4", "ds")]
    path = tmp_path / "rig.JSON"
    path.write_text(json.dumps({"value0": {"intrinsics": lenses, "resolution": [[960, 640]] * 2}}))
    assert load_camera(f"{path}#cam0") == FISHEYE
    with pytest.raises(DepthMasterError, match="no 'xi'"):
        load_camera(f"{path}#cam1")


def test_files_as_users_have_them(real_data):
    paths = sorted((real_data / "calibrations").iterdir())
    assert paths
    for path in paths:
        camera = load_camera(path)
        middle = np.array([[0.4 * camera.width, 0.6 * camera.height]])
        np.testing.assert_allclose(camera.project(camera.unproject(middle)), middle, atol=0.01)
        assert isinstance(camera.lens, Equidistant) == bool(re.search("fish|equi|tumvi", path.name))
