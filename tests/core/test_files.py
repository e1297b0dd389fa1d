import numpy as np
import pytest
from PIL import Image

from depthmaster_core import DepthMasterError
from depthmaster_core.files import atomic, read_image


def test_a_failed_write_keeps_the_old_file(tmp_path):
    (tmp_path / "result").write_text("old")
    with pytest.raises(OSError, match="disk full"), atomic(tmp_path / "result") as scratch:
        scratch.write_text("half")
        raise OSError("disk full")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    "pixels",
    [
        np.full((4, 6), 100, np.uint8),
        np.full((4, 6), 100 << 8, np.uint16),
        np.full((4, 6, 4), 100, np.uint8),
    ],
)
def test_grey_deep_and_alpha_images_read_alike(tmp_path, pixels):
    Image.fromarray(pixels).save(tmp_path / "image.png")
    assert np.array_equal(read_image(tmp_path / "image.png"), np.full((4, 6, 3), 100))


def test_exif_rotation_is_applied(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (6, 4)).save(tmp_path / "image.jpg", exif=exif)
    assert read_image(tmp_path / "image.jpg").shape == (6, 4, 3)


NOISE = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)
FRAMES = [
    ("PNG", {}),
    ("PNG", {"transparency": (1, 2, 3)}),
    ("JPEG", {}),
    ("JPEG", {"progressive": True}),
    ("JPEG", {"subsampling": 0}),
]


@pytest.mark.parametrize(("kind", "options"), FRAMES)
def test_a_frame_has_the_pixels_of_its_file_and_is_refused_if_cut_short(tmp_path, kind, options):
    Image.fromarray(NOISE).save(path := tmp_path / "image", kind, **options)
    data = path.read_bytes()
    assert np.array_equal(read_image(data, upright=False), read_image(path))
    for length in range(1, len(data) - 40, 97):
        with pytest.raises(DepthMasterError, match="cannot read the frame"):
            read_image(data[:length], upright=False)
