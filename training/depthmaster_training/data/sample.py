"""A picture with its true range."""

from dataclasses import dataclass

import numpy as np

from depthmaster_core.cameras.equirect import Equirect
from depthmaster_core.cameras.pinhole import Pinhole

NO_SEGMENT = -1


@dataclass(frozen=True)
class Sample:
    rgb: np.ndarray  # (H, W, 3) uint8
    range: np.ndarray  # (H, W) metres along the ray; sky is +Inf and unknown is NaN
    camera: Pinhole | Equirect
    segments: np.ndarray | None = None  # (H, W) int32 ids of objects

    def __post_init__(self) -> None:
        if self.range.shape != self.rgb.shape[:2]:
            raise ValueError(
                f"its depth has shape {self.range.shape}, but its picture {self.rgb.shape[:2]}"
            )

    @classmethod
    def from_distance(
        cls,
        rgb: np.ndarray,
        distance: np.ndarray,
        camera: Pinhole | Equirect,
        segments: np.ndarray | None = None,
    ) -> "Sample":
        sample = cls(rgb, distance, camera, segments)
        return cls(rgb, distance / sample._distance_per_range(), camera, segments)

    @property
    def distance(self) -> np.ndarray:
        """The camera's own measure: depth along z for a photo, and range for a panorama."""
        return self.range * self._distance_per_range()

    def _distance_per_range(self) -> np.ndarray | float:
        camera = self.camera
        if not isinstance(camera, Pinhole):
            return 1.0
        if camera.lens:
            return camera.rays()[..., 2]
        x, y = camera.plane(self.range)  # much faster, for a set whose every camera differs
        return 1 / np.sqrt(x * x + (y * y + 1))
