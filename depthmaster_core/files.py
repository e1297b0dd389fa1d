"""Files that appear whole or not at all, and images read as the user sees them."""

import io
import shutil
import struct
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import imagecodecs
import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from depthmaster_core.errors import DepthMasterError
from depthmaster_core.limits import MAX_PIXELS, check_size

PARTIAL = ".partial-"  # starts the name of a scratch folder
IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm"}
)
_FORMATS = "JPEG", "PNG", "BMP", "TIFF", "WEBP", "PPM"
_JPEG_END, _JPEG_FILL = b"\xff\xd9", 128  # libjpeg paints that grey where it is short of bytes
_DAMAGE = OSError, SyntaxError, ValueError, TypeError, LookupError, struct.error  # from Pillow
_CAUSES = {
    UnidentifiedImageError: f"it is not an image, or none of {', '.join(_FORMATS)}",
    Image.DecompressionBombError: f"it is past the limit of {MAX_PIXELS // 10**6} million pixels",
}


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """A scratch path for a file or folder, which becomes `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=PARTIAL, dir=path.parent))
    try:
        yield scratch / path.name
        (scratch / path.name).replace(path)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def images_in(folder: Path) -> list[Path]:
    """The image files directly in a folder, by name."""
    return sorted(
        path
        for path in folder.iterdir()
        if path.suffix.lower() in IMAGE_SUFFIXES and not path.name.startswith(".")
    )


def read_image(source: Path | bytes, upright: bool = True) -> np.ndarray:
    """A file, or its contents, as (H, W, 3) uint8 RGB. `upright` turns it as its EXIF tag says."""
    file, name = (source, source) if isinstance(source, Path) else (io.BytesIO(source), "the frame")
    try:
        with Image.open(file, formats=_FORMATS) as image:
            check_size(*image.size, name="it")  # So far only the header has been read.
            if not upright and (rgb := _plain_frame(image, source)) is not None:
                return rgb
            if image.format in ("JPEG", "MPO") and _ends_early(image, source):
                raise DepthMasterError("it is truncated, though it has its end marker")
            if upright:
                ImageOps.exif_transpose(image, in_place=True)
            if image.mode.startswith("I"):  # 16-bit grey, which convert() would clip to white
                return np.dstack([(np.asarray(image) >> 8).astype(np.uint8)] * 3)
            return np.array(image if image.mode == "RGB" else image.convert("RGB"))
    except (*_DAMAGE, Image.DecompressionBombError, DepthMasterError) as error:
        cause = _CAUSES.get(type(error), error)
        raise DepthMasterError(f"cannot read {name}: {cause}") from error


def _plain_frame(header: Image.Image, source: Path | bytes) -> np.ndarray | None:
    """Pillow's pixels in much less time, for an 8-bit RGB frame that shows no sign of damage."""
    if not isinstance(source, bytes) or header.mode != "RGB":
        return None
    with suppress(RuntimeError, ValueError):
        if header.format == "PNG":
            rgb = imagecodecs.png_decode(source)
            return rgb if rgb.dtype == np.uint8 and rgb.shape[2] == 3 else None
        if source.endswith(_JPEG_END) and "progressive" not in header.info:
            rgb = imagecodecs.jpeg8_decode(source, outcolorspace="RGB")
            return rgb if (rgb[-1, -1] != _JPEG_FILL).any() else None
    return None


def _ends_early(jpeg: Image.Image, source: Path | bytes) -> bool:
    """As from a USB camera that lost packets.

    Bytes added before the end marker change the picture only if the decoder was short of them.
    """
    if jpeg.getpixel((jpeg.width - 1, jpeg.height - 1)) not in (_JPEG_FILL, (_JPEG_FILL,) * 3):
        return False
    data = source.read_bytes() if isinstance(source, Path) else source
    body, end, rest = data.rpartition(_JPEG_END)
    with Image.open(io.BytesIO(body + bytes(range(255)) + end + rest if end else data)) as padded:
        return padded.tobytes() != jpeg.tobytes()


def write_image(path: Path, image: np.ndarray) -> None:
    """Save RGB, grey or 16-bit grey in the format that the suffix names."""
    with atomic(path) as scratch:
        Image.fromarray(image).save(scratch, quality=92, compress_level=1)
