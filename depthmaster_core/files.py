"""Files that appear whole or not at all, and images read as the user sees them."""

import io
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from depthmaster_core.errors import DepthMasterError

PARTIAL = ".partial-"  # starts the name of a scratch folder
IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm"}
)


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
    try:
        with Image.open(source if isinstance(source, Path) else io.BytesIO(source)) as image:
            if upright:
                ImageOps.exif_transpose(image, in_place=True)
            if image.mode.startswith("I"):  # 16-bit grey, which convert() would clip to white
                return np.dstack([(np.asarray(image) >> 8).astype(np.uint8)] * 3)
            return np.array(image if image.mode == "RGB" else image.convert("RGB"))
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        name = source if isinstance(source, Path) else "the frame"
        cause = "it is not an image" if isinstance(error, UnidentifiedImageError) else error
        raise DepthMasterError(f"cannot read {name}: {cause}") from error


def write_image(path: Path, image: np.ndarray) -> None:
    """Save RGB, grey or 16-bit grey in the format that the suffix names."""
    with atomic(path) as scratch:
        Image.fromarray(image).save(scratch, quality=92, compress_level=1)
