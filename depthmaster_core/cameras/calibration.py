"""A calibration as ROS describes it, in a CameraInfo message or in a file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from depthmaster_core.cameras.lens import Equidistant, Lens, RadialTangential
from depthmaster_core.cameras.pinhole import Pinhole
from depthmaster_core.errors import DepthMasterError

_LENSES: dict[str, type[Lens]] = {
    "plumb_bob": RadialTangential,
    "rational_polynomial": RadialTangential,
    "radtan": RadialTangential,
    "equidistant": Equidistant,
    "equi": Equidistant,
    "fisheye": Equidistant,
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
        if any(self.k[6:8]):
            raise DepthMasterError("the camera matrix is transposed; its last row must be 0, 0, 1")
        matrix, columns = (self.p, 4) if rectified and any(self.p) else (self.k, 3)
        fx, fy, cx, cy = (matrix[i] for i in (0, columns + 1, 2, columns + 2))
        lens = None if rectified else named_lens(self.model, self.d)
        return Pinhole(fx, fy, cx, cy, self.width, self.height, lens)


def named_lens(model: str, coefficients: Sequence[float]) -> Lens | None:
    kind = _LENSES.get(model.strip().lower())
    if kind is None and any(coefficients):
        raise DepthMasterError(f"distortion model {model!r} is not one of {', '.join(_LENSES)}")
    if kind is Equidistant:  # which bends rays even when all its coefficients are zero
        # Some drivers always send five, and some send none.
        padding = len(coefficients) not in (1, 2, 3) and not any(coefficients[4:])
        return kind((*coefficients, 0, 0, 0, 0)[:4] if padding else tuple(coefficients))
    return kind(tuple(coefficients)) if kind and any(coefficients) else None


def from_camera_info(info: Any, rectified: bool) -> Pinhole | None:
    """Of a ROS 1 or ROS 2 message. None if the driver says that it is uncalibrated.

    Binning is left to the image's size.
    """
    k, d, p = (
        tuple(map(float, getattr(info, n if hasattr(info, n) else n.upper()))) for n in "kdp"
    )
    if k[0] == 0:
        return None
    camera = _camera(
        Calibration(info.width, info.height, k, info.distortion_model, d, p), rectified
    )
    roi = info.roi
    if roi.width and roi.height:
        cx, cy = camera.cx - roi.x_offset, camera.cy - roi.y_offset
        return replace(camera, cx=cx, cy=cy, width=roi.width, height=roi.height)
    return camera


_camera = lru_cache(maxsize=32)(Calibration.camera)  # a lens is measured when it is made
