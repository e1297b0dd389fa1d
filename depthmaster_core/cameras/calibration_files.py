"""Calibration files: finding the camera in one, and deciding how its lens is used."""

import json
import logging
import math
import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from depthmaster_core.cameras.camera import Camera
from depthmaster_core.cameras.dual_fisheye import DualFisheye
from depthmaster_core.cameras.fisheye import USUAL_FOV, Fisheye, check_fov
from depthmaster_core.cameras.layouts import Size, numbers, read_camera
from depthmaster_core.cameras.lens import RadialTangential
from depthmaster_core.cameras.pinhole import Pinhole
from depthmaster_core.errors import DepthMasterError
from depthmaster_core.limits import LimitedLoader, read_limited
from depthmaster_core.mount import Mount

log = logging.getLogger(__name__)

WIDE = 120  # degrees across an image, beyond which rectifying a fisheye would lose too much of it
_CURE = "add resolution: [WIDTH, HEIGHT] to it"
_FAULTS = (
    OSError,
    TypeError,
    ValueError,
    AttributeError,
    IndexError,
    OverflowError,
    RecursionError,
    yaml.YAMLError,
)


class NoSizeError(DepthMasterError):
    """The file is sound, but does not say how large its images are."""

    def __init__(self, path: Path, is_wide: bool) -> None:
        super().__init__(f"{path} states no image size; {_CURE}, or pass size=(width, height)")
        self.is_wide = is_wide


def load_camera(
    path: str | os.PathLike[str], rectified: bool = False, size: Size | None = None
) -> Camera:
    """The camera of the raw or the rectified image. `FILE#cam1` chooses among several.

    A fisheye lens that spans over 120° gives a `Fisheye`, and any other a `Pinhole`.
    size: the images' width and height, for a file that does not state them.
    """
    path, name = split_choice(path)
    try:
        entry = _chosen(_cameras(_parsed(path)), name, path)
        if "front" in entry and "back" in entry:
            return _dual_fisheye(entry, _size(entry) or size)
        camera = _camera(entry, size, rectified)
        is_wide = _is_wide(camera, entry)
        if size or _size(entry):
            return _whole(camera, entry) if is_wide else camera
    except KeyError as error:
        raise DepthMasterError(f"{path} is not a calibration file: it has no {error}") from error
    except (*_FAULTS, DepthMasterError) as error:
        raise DepthMasterError(f"cannot read {path} as a calibration file: {error}") from error
    raise NoSizeError(path, is_wide)


def split_choice(path: str | os.PathLike[str]) -> tuple[Path, str]:
    """The file, and the camera that is named after it, if any."""
    file, name = re.fullmatch(r"(.*?)(?:#(cam\d+))?", os.fspath(path), re.DOTALL).groups("")  # type: ignore[union-attr]
    return Path(file).expanduser(), name


class _TextLoader(LimitedLoader):
    """All is read as text, or 0640 would be octal and 1e-3 a word."""

    def construct_mapping(self, node: Any, deep: bool = False) -> dict[Any, Any]:
        return _keyed(self.construct_pairs(node, deep))


def _keyed(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping: dict[str, Any] = {}
    for key, value in pairs:
        name = key.strip().lower()
        if name in mapping and mapping[name] != value:
            raise ValueError(f"it gives {key} twice, with different values")
        mapping[name] = value
    return mapping


def _parsed(path: Path) -> Any:
    text = read_limited(path)
    if path.suffix.lower() == ".json":
        return json.loads(text, object_pairs_hook=_keyed, parse_float=str, parse_int=str)
    # OpenCV's first line is not YAML.
    return yaml.load(text.replace(b"%YAML:", b"#YAML:"), _TextLoader) or {}


def _cameras(file: Any) -> dict[str, Any]:
    """Each camera's part of the file, by name."""
    if "value0" in file:
        rig = zip(file["value0"]["intrinsics"], file["value0"]["resolution"], strict=True)
        return {f"cam{n}": {**entry, "resolution": size} for n, (entry, size) in enumerate(rig)}
    chain = {name: file[name] for name in file if re.fullmatch(r"cam\d+", name)}
    return chain or {"cam0": file}


def _chosen(cameras: dict[str, Any], name: str, path: Path) -> Any:
    names = ", ".join(cameras)
    if not cameras or (name and name not in cameras):
        raise DepthMasterError(f"it has no {name or 'camera'}, only {names or 'an empty list'}")
    first = min(cameras, key=lambda name: int(name[3:]))
    if not name and len(cameras) > 1:
        log.warning("%s holds %s; using %s, or write FILE#NAME to choose", path, names, first)
    return cameras[name or first]


def _size(entry: Any) -> Size | None:
    if "resolution" in entry:
        sides = numbers(entry["resolution"])
    elif "image_width" in entry or "image_height" in entry:
        sides = numbers([entry["image_width"], entry["image_height"]])
    else:
        return None
    if len(sides) != 2 or not all(side.is_integer() for side in sides):
        raise DepthMasterError(f"its image size is {sides}, not two whole numbers")
    return int(sides[0]), int(sides[1])


def _camera(entry: Any, size: Size | None, rectified: bool) -> Pinhole:
    stated = _size(entry)
    camera = read_camera(entry, stated or size or (1, 1), rectified)
    if stated:
        return camera
    if not size:  # enough to tell whether the lens is wide
        return replace(camera, width=round(2 * camera.cx), height=round(2 * camera.cy))
    if max(abs(camera.cx / size[0] - 0.5), abs(camera.cy / size[1] - 0.5)) > 0.05:
        raise DepthMasterError(
            f"it states no image size, and its centre is not that of {size[0]}x{size[1]}; {_CURE}"
        )
    return camera


def _is_wide(camera: Pinhole, entry: Any) -> bool:
    if camera.lens is None or isinstance(camera.lens, RadialTangential):
        return False
    if "fov" in entry:
        return check_fov(float(entry["fov"])) > WIDE
    right, bottom = camera.width - 1, camera.height - 1
    edges = [[(0, camera.cy), (right, camera.cy)], [(camera.cx, 0), (camera.cx, bottom)]]
    spans = np.arccos(camera.unproject(np.array(edges))[..., 2]).sum(axis=1)
    return not (spans <= math.radians(WIDE)).all()  # an edge beyond the lens is NaN


def _whole(camera: Pinhole, entry: Any) -> Fisheye:
    return camera.seen_as(Fisheye, fov=float(entry.get("fov", USUAL_FOV)))


def _dual_fisheye(file: Any, size: Size | None) -> DualFisheye:
    if size is None:
        raise KeyError("resolution")
    entries = file["front"], file["back"]
    front, back = (_whole(read_camera(entry, size, False), entry) for entry in entries)
    mounts = (
        _mount(entry.get("mount", {}), yaw) for entry, yaw in zip(entries, (0, 180), strict=True)
    )
    return DualFisheye(front, back, *mounts)


def _mount(angles: Any, yaw: float) -> Mount:
    return Mount(**{"yaw": yaw} | {name: float(angle) for name, angle in angles.items()})
