"""What a pinhole and a fisheye share: a camera matrix behind a lens."""

import math
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from depthmaster_core.cameras.camera import Camera, normalized
from depthmaster_core.cameras.lens import Lens
from depthmaster_core.errors import DepthMasterError

Same = TypeVar("Same", bound="Intrinsics")

# In focal lengths: an undistorted view of 0.5° to 170°, centred within 75° of the lens's axis.
_LEAST_SPAN, _MOST_SPAN, _MOST_OFFSET = 0.0087, 22.9, 3.73
_MOST_STRETCH = 4  # of a pixel


@dataclass(frozen=True)
class Intrinsics(Camera):
    """Focal lengths and principal point are in pixels. Without a `lens` there is no distortion."""

    fx: float
    fy: float
    cx: float
    cy: float
    width: int
    height: int
    lens: Lens | None = None

    def __post_init__(self) -> None:
        sizes = (self.fx, self.fy, self.width, self.height)
        if not all(0 < n < math.inf for n in sizes) or not math.isfinite(self.cx + self.cy):
            raise DepthMasterError(
                f"a calibration needs positive focal lengths and size and a finite centre: {self}"
            )
        for name in ("fx", "fy", "cx", "cy"):  # a NumPy scalar would make every table float64
            object.__setattr__(self, name, float(getattr(self, name)))

    def check(self) -> None:
        super().check()
        span = max(self.width / self.fx, self.height / self.fy)
        offset = (self.cx - self.width / 2) / self.fx, (self.cy - self.height / 2) / self.fy
        if not _LEAST_SPAN <= span <= _MOST_SPAN:
            fault = f"its view spans {math.degrees(2 * math.atan(span / 2)):.3g}°"
        elif max(self.fx, self.fy) > _MOST_STRETCH * min(self.fx, self.fy):
            fault = f"fx and fy differ over {_MOST_STRETCH} times"
        elif math.hypot(*offset) > _MOST_OFFSET:
            fault = "its centre is far outside the image"
        else:
            return
        raise DepthMasterError(
            f"the calibration is absurd, since {fault}; give fx, fy, cx and cy in pixels: {self}"
        )

    @property
    def pixels_per_radian(self) -> float:
        return min(self.fx, self.fy) * (self.lens.magnification if self.lens else 1)

    def unproject(self, pixels: np.ndarray) -> np.ndarray:
        x, y = (pixels[..., 0] - self.cx) / self.fx, (pixels[..., 1] - self.cy) / self.fy
        if self.lens:
            return self.lens.unproject(np.stack([x, y], axis=-1))
        return normalized(np.stack([x, y, np.ones_like(x)], axis=-1))

    def project(self, rays: np.ndarray) -> np.ndarray:
        if self.lens:
            plane = self.lens.project(rays)
        else:
            plane = rays[..., :2] / np.where(rays[..., 2:] > 0, rays[..., 2:], np.nan)
        u, v = plane[..., 0] * self.fx + self.cx, plane[..., 1] * self.fy + self.cy
        return np.stack([u, v], axis=-1)

    def resized(self: Same, width: int, height: int) -> Same:
        if (width, height) == (self.width, self.height):
            return self
        sx, sy = width / self.width, height / self.height
        cx, cy = (self.cx + 0.5) * sx - 0.5, (self.cy + 0.5) * sy - 0.5
        return replace(
            self, fx=self.fx * sx, fy=self.fy * sy, cx=cx, cy=cy, width=width, height=height
        )

    def seen_as(self, kind: type[Same], **extra: float) -> Same:
        """The same calibration as a `Pinhole`, which is rectified, or a whole `Fisheye`."""
        return kind(self.fx, self.fy, self.cx, self.cy, self.width, self.height, self.lens, **extra)
