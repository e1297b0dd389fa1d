"""The ordinary camera, with or without lens distortion."""

import math
from dataclasses import dataclass, replace

import numpy as np

from depthmaster_core.arrays import Array, namespace
from depthmaster_core.cameras.camera import Camera, normalized
from depthmaster_core.cameras.lens import Lens
from depthmaster_core.errors import DepthMasterError


@dataclass(frozen=True)
class Pinhole(Camera):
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

    @classmethod
    def centred(cls, focal: float, width: int, height: int) -> "Pinhole":
        """Square pixels, no distortion, and the principal point in the middle."""
        return cls(focal, focal, (width - 1) / 2, (height - 1) / 2, width, height)

    def rectified(self) -> "Pinhole":
        """The same camera with its distortion removed."""
        return replace(self, lens=None)

    def unproject(self, pixels: np.ndarray) -> np.ndarray:
        x, y = (pixels[..., 0] - self.cx) / self.fx, (pixels[..., 1] - self.cy) / self.fy
        if self.lens:
            x, y = np.moveaxis(self.lens.undistort(np.stack([x, y], axis=-1)), -1, 0)
        return normalized(np.stack([x, y, np.ones_like(x)], axis=-1))

    def project(self, rays: np.ndarray) -> np.ndarray:
        plane = rays[..., :2] / np.where(rays[..., 2:] > 0, rays[..., 2:], np.nan)
        if self.lens:
            plane = self.lens.distort(plane)
        u, v = plane[..., 0] * self.fx + self.cx, plane[..., 1] * self.fy + self.cy
        return np.stack([u, v], axis=-1)

    def plane(self, like: Array, stride: int = 1) -> tuple[Array, Array]:
        """(w,) x and (h, 1) y of every `stride`th pixel at z = 1, with no regard to the lens."""
        xp = namespace(like)
        where = {} if xp is np else {"device": like.device}
        u, v = (
            xp.arange(0, n, stride, dtype=xp.float32, **where) for n in (self.width, self.height)
        )
        return (u - float(self.cx)) / float(self.fx), (v[:, None] - float(self.cy)) / float(self.fy)

    def lift(self, distance: Array, stride: int = 1) -> list[Array]:
        x, y = self.plane(distance, stride)
        return [distance * x, distance * y, distance]

    def resized(self, width: int, height: int) -> "Pinhole":
        if (width, height) == (self.width, self.height):
            return self
        sx, sy = width / self.width, height / self.height
        cx, cy = (self.cx + 0.5) * sx - 0.5, (self.cy + 0.5) * sy - 0.5
        return Pinhole(self.fx * sx, self.fy * sy, cx, cy, width, height, self.lens)
