"""Calibrations as ROS describes them, in a CameraInfo or in a YAML file."""

import os
from collections.abc import Sequence
from pathlib import Path

import yaml

from depthmaster_core.cameras.lens import Equidistant, Lens, RadialTangential
from depthmaster_core.cameras.pinhole import Pinhole
from depthmaster_core.errors import DepthMasterError

_LENSES: dict[str, type[Lens]] = {
    "plumb_bob": RadialTangential,
    "rational_polynomial": RadialTangential,
    "equidistant": Equidistant,
}


def calibrated_camera(
    width: int, height: int, k: Sequence[float], model: str, d: Sequence[float]
) -> Pinhole:
    """The camera of a raw image, from its 3×3 matrix in row order and its distortion."""
    if len(k) != 9:
        raise DepthMasterError(f"a camera matrix has 9 numbers, not {len(k)}")
    kind = _LENSES.get(model.strip().lower())
    if kind is None and any(d):
        raise DepthMasterError(f"distortion model {model!r} is not one of {', '.join(_LENSES)}")
    # An equidistant lens bends rays even when all its coefficients are zero.
    lens = kind(tuple(d)) if kind and (any(d) or kind is Equidistant) else None
    return Pinhole(float(k[0]), float(k[4]), float(k[2]), float(k[5]), width, height, lens)


def load_camera(path: str | os.PathLike[str]) -> Pinhole:
    """Read the YAML file that ROS's `camera_calibration` writes."""
    try:
        # All is read as text: YAML's own rules would take 0640 for octal and 1e-3 for a word.
        file = yaml.load(Path(path).expanduser().read_bytes(), yaml.BaseLoader)
        width, height = (int(float(file[key])) for key in ("image_width", "image_height"))
        k, d = (
            [float(n) for n in file[key]["data"]]
            for key in ("camera_matrix", "distortion_coefficients")
        )
        model = file.get("distortion_model") or file.get("camera_model") or "plumb_bob"
        return calibrated_camera(width, height, k, str(model), d)
    except KeyError as error:
        raise DepthMasterError(
            f"{path} is not a ROS calibration file: it has no {error}"
        ) from error
    except (
        OSError,
        TypeError,
        ValueError,
        OverflowError,
        yaml.YAMLError,
        DepthMasterError,
    ) as error:
        raise DepthMasterError(f"cannot read {path} as a ROS calibration file: {error}") from error


def fitted(camera: Pinhole, width: int, height: int) -> Pinhole:
    """The calibration for an image that was scaled, but not cropped, since it was made."""
    if abs(width * camera.height - height * camera.width) > max(camera.width, camera.height):
        raise DepthMasterError(
            f"image is {width}x{height}, but the calibration has another shape, "
            f"{camera.width}x{camera.height}; calibrate the camera in the mode that you use"
        )
    return camera.resized(width, height)
