"""The ordinary camera, with or without lens distortion."""

from dataclasses import dataclass, replace

import numpy as np

from depthmaster_core.arrays import Array, namespace
from depthmaster_core.cameras.intrinsics import Intrinsics


@dataclass(frozen=True)
class Pinhole(Intrinsics):
    """The network sees it as one view, and its results are rectified depth."""

    @classmethod
    def centred(cls, focal: float, width: int, height: int) -> "Pinhole":
        """Square pixels, no distortion, and the principal point in the middle."""
        return cls(focal, focal, (width - 1) / 2, (height - 1) / 2, width, height)

    def rectified(self) -> "Pinhole":
        """The same camera with its distortion removed, and the middle of its image as it was."""
        zoom = self.lens.magnification if self.lens else 1
        return replace(self, fx=self.fx * zoom, fy=self.fy * zoom, lens=None)

    def plane(self, like: Array, stride: int = 1) -> tuple[Array, Array]:
        """(w,) x and (h, 1) y of every `stride`th pixel at z = 1, with no regard to the lens."""
        xp = namespace(like)
        where = {} if xp is np else {"device": like.device}
        u, v = (
            xp.arange(0, n, stride, dtype=xp.float32, **where) for n in (self.width, self.height)
        )
        return (u - self.cx) / self.fx, (v[:, None] - self.cy) / self.fy

    def lift(self, distance: Array, stride: int = 1) -> list[Array]:
        x, y = self.plane(distance, stride)
        return [distance * x, distance * y, distance]
