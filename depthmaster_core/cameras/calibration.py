"""A calibration as ROS describes it, to which every file layout is brought."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from depthmaster_core.cameras.lens import Equidistant, Lens, RadialTangential
from depthmaster_core.cameras.pinhole import Pinhole
from depthmaster_core.errors import DepthMasterError

_LENSES: dict[str, type[Lens]] = {
    "plumb_bob": RadialTangential,
    "rational_polynomial": RadialTangential,
    "radtan": RadialTangential,
    "equidistant": Equidistant,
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


def from_camera_info(info: Any, rectified: bool) -> Pinhole | None:
    """Of a ROS 1 or ROS 2 message. None if the driver says that it is uncalibrated.

    Binning is left to the image's size.
    """
    k, d, p = (tuple(getattr(info, n if hasattr(info, n) else n.upper())) for n in "kdp")
    if k[0] == 0:
        return None
    camera = Calibration(info.width, info.height, k, info.distortion_model, d, p).camera(rectified)
    roi = info.roi
    if roi.width and roi.height:
        cx, cy = camera.cx - roi.x_offset, camera.cy - roi.y_offset
        return replace(camera, cx=cx, cy=cy, width=roi.width, height=roi.height)
    return camera
