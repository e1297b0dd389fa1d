"""Calibration files, as ROS, OpenCV, Kalibr and Basalt write them."""

import json
import logging
import os
import re
from pathlib import Path
from typing import Any

import yaml

from depthmaster_core.cameras.calibration import Calibration
from depthmaster_core.cameras.pinhole import Pinhole
from depthmaster_core.errors import DepthMasterError

log = logging.getLogger(__name__)

_BASALT_LENSES = {
    "pinhole": ("plumb_bob", ()),
    "kb4": ("equidistant", ("k1", "k2", "k3", "k4")),
    "pinhole-radtan8": ("rational_polynomial", ("k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6")),
}
_FAULTS = (
    OSError,
    TypeError,
    ValueError,
    AttributeError,
    IndexError,
    OverflowError,
    yaml.YAMLError,
)


def load_camera(path: str | os.PathLike[str], rectified: bool = False) -> Pinhole:
    """The camera of the raw or the rectified image. `FILE#cam1` chooses among several."""
    path, name = split_choice(path)
    try:
        cameras = _cameras(_parsed(path))
        if name and name not in cameras:
            raise DepthMasterError(f"it has no {name}, only {', '.join(cameras)}")
        first = next(iter(cameras))
        if not name and len(cameras) > 1:
            others = ", ".join(cameras)
            log.warning("%s holds %s; using %s, or write FILE#NAME to choose", path, others, first)
        read, entry = cameras[name or first]
        return read(entry).camera(rectified)
    except KeyError as error:
        raise DepthMasterError(f"{path} is not a calibration file: it has no {error}") from error
    except (*_FAULTS, DepthMasterError) as error:
        raise DepthMasterError(f"cannot read {path} as a calibration file: {error}") from error


def split_choice(path: str | os.PathLike[str]) -> tuple[Path, str]:
    """The file, and the camera that is named after it, if any."""
    file, name = re.fullmatch(r"(.*?)(?:#(cam\d+))?", os.fspath(path), re.DOTALL).groups("")  # type: ignore[union-attr]
    return Path(file).expanduser(), name


def _parsed(path: Path) -> Any:
    if path.suffix.lower() == ".json":
        return json.loads(path.read_bytes())
    # OpenCV's first line is not YAML. All is read as text, or 0640 would be octal and 1e-3 a word.
    return yaml.load(path.read_bytes().replace(b"%YAML:", b"#YAML:"), yaml.BaseLoader) or {}


def _cameras(file: Any) -> dict[str, tuple[Any, Any]]:
    """By name: each camera's reader, and its part of the file."""
    if "value0" in file:
        rig = zip(file["value0"]["intrinsics"], file["value0"]["resolution"], strict=True)
        return {f"cam{n}": (_basalt, entry) for n, entry in enumerate(rig)}
    if chain := [name for name in file if re.fullmatch(r"cam\d+", name)]:
        return {name: (_kalibr, file[name]) for name in chain}
    return {"cam0": (_matrices, file)}


def _matrices(file: Any) -> Calibration:
    """ROS's layout, and OpenCV's, which has no fixed names."""
    size = (
        file["resolution"] if "resolution" in file else [file["image_width"], file["image_height"]]
    )
    k = _numbers(file["camera_matrix"])
    coefficients = file["dist_coeffs" if "dist_coeffs" in file else "distortion_coefficients"]
    d, model = _numbers(coefficients), file.get("distortion_model") or file.get("camera_model")
    if not model:
        # OpenCV's matrices state their type. Only its fisheye calibration gives four coefficients.
        from_opencv = isinstance(coefficients, dict) and "dt" in coefficients
        is_fisheye = float(file.get("fisheye_model", from_opencv and len(d) == 4))
        model = "equidistant" if is_fisheye else "plumb_bob"
    return _calibration(size, k, model, d, _numbers(file.get("projection_matrix", [])))


def _kalibr(camera: Any) -> Calibration:
    if (kind := camera["camera_model"].lower()) != "pinhole":
        raise DepthMasterError(f"its camera model {kind} is not supported, only pinhole")
    fx, fy, cx, cy = _numbers(camera["intrinsics"])
    k, d = [fx, 0, cx, 0, fy, cy, 0, 0, 1], _numbers(camera["distortion_coeffs"])
    return _calibration(camera["resolution"], k, camera["distortion_model"], d, [])


def _basalt(entry: Any) -> Calibration:
    camera, size = entry
    if (kind := camera["camera_type"].lower()) not in _BASALT_LENSES:
        raise DepthMasterError(f"its camera type {kind} is not one of {', '.join(_BASALT_LENSES)}")
    (model, names), values = _BASALT_LENSES[kind], camera["intrinsics"]
    fx, fy, cx, cy, *d = (float(values[name]) for name in ("fx", "fy", "cx", "cy", *names))
    return _calibration(size, [fx, 0, cx, 0, fy, cy, 0, 0, 1], model, d, [])


def _calibration(
    size: Any, k: list[float], model: Any, d: list[float], p: list[float]
) -> Calibration:
    width, height = map(int, _numbers(size))
    return Calibration(width, height, k, str(model), d, p)


def _numbers(matrix: Any) -> list[float]:
    """Of a list, or of a matrix that keeps one under `data`."""
    values = matrix["data"] if isinstance(matrix, dict) else matrix
    if not isinstance(values, list):
        raise ValueError(f"{values!r} should be a list of numbers")
    return [float(value) for value in values]
