"""Calibrations as ROS describes them, in a CameraInfo or in a YAML file."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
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


@dataclass(frozen=True)
class Calibration:
    """K and D describe the raw image, and P the rectified one. Matrices are in row order."""

    width: int
    height: int
    k: Sequence[float]
    model: str
    d: Sequence[float]
    p: Sequence[float]

    def camera(self, rectified: bool) -> Pinhole:
        for name, numbers, sizes in (("camera", self.k, (9,)), ("projection", self.p, (12, 0))):
            if len(numbers) not in sizes:
                raise DepthMasterError(
                    f"a {name} matrix has {sizes[0]} numbers, not {len(numbers)}"
                )
        matrix, columns = (self.p, 4) if rectified and any(self.p) else (self.k, 3)
        fx, fy, cx, cy = (float(matrix[i]) for i in (0, columns + 1, 2, columns + 2))
        return Pinhole(fx, fy, cx, cy, self.width, self.height, None if rectified else self._lens())

    def _lens(self) -> Lens | None:
        kind = _LENSES.get(self.model.strip().lower())
        if kind is None and any(self.d):
            raise DepthMasterError(
                f"distortion model {self.model!r} is not one of {', '.join(_LENSES)}"
            )
        # An equidistant lens bends rays even when all its coefficients are zero.
        return kind(tuple(self.d)) if kind and (any(self.d) or kind is Equidistant) else None


def load_camera(path: str | os.PathLike[str], rectified: bool = False) -> Pinhole:
    """Read the YAML file that ROS's `camera_calibration` writes, for the raw or rectified image."""
    try:
        # All is read as text: YAML's own rules would take 0640 for octal and 1e-3 for a word.
        file = yaml.load(Path(path).expanduser().read_bytes(), yaml.BaseLoader) or {}
        width, height = (int(float(file[key])) for key in ("image_width", "image_height"))
        file.setdefault("projection_matrix", {"data": []})
        matrices = "camera_matrix", "distortion_coefficients", "projection_matrix"
        k, d, p = ([float(n) for n in file[key]["data"]] for key in matrices)
        model = file.get("distortion_model") or file.get("camera_model") or "plumb_bob"
        return Calibration(width, height, k, str(model), d, p).camera(rectified)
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
