import pytest

from depthmaster_core import DepthMasterError, Equidistant, Pinhole, RadialTangential, load_camera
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
    with pytest.raises(DepthMasterError, match="not pinhole, equirect or a calibration file"):
        CameraSetting("fisheye")
