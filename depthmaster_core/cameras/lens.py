"""Lens distortion, in the models that CameraInfo names."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import cv2
import numpy as np

from depthmaster_core.errors import DepthMasterError

_CONVERGED = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 100, 1e-9)


@dataclass(frozen=True)
class Lens(ABC):
    """Moves (..., 2) points on the plane z = 1. Coefficients are in OpenCV's order."""

    coefficients: tuple[float, ...]
    counts: ClassVar[tuple[int, ...]]

    def __post_init__(self) -> None:
        object.__setattr__(self, "coefficients", tuple(map(float, self.coefficients)))
        if len(self.coefficients) not in self.counts or not np.isfinite(self.coefficients).all():
            counts = " or ".join(map(str, self.counts))
            raise DepthMasterError(f"{self} needs {counts} finite distortion coefficients")

    def distort(self, plane: np.ndarray) -> np.ndarray:
        """Where ideal points are imaged. NaN past the radius at which the polynomial turns back."""
        imaged = self._distort(plane.reshape(-1, 1, 2).astype(np.float64)).reshape(plane.shape)
        imaged[np.hypot(plane[..., 0], plane[..., 1]) > self._valid_radius()] = np.nan
        return imaged.astype(plane.dtype)

    def undistort(self, plane: np.ndarray) -> np.ndarray:
        """The inverse of `distort`."""
        ideal = self._undistort(plane.reshape(-1, 1, 2).astype(np.float64))
        return ideal.reshape(plane.shape).astype(plane.dtype)

    def _valid_radius(self) -> float:
        radii = np.tan(np.linspace(0, 1.55, 1024))
        imaged = self._distort(np.stack([radii, 0 * radii], axis=-1)[:, None])[:, 0, 0]
        return float(radii[:-1][np.diff(imaged) <= 0].min(initial=np.inf))

    @abstractmethod
    def _distort(self, plane: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def _undistort(self, plane: np.ndarray) -> np.ndarray: ...


class RadialTangential(Lens):
    """`plumb_bob` and `rational_polynomial`: k1, k2, p1, p2[, k3[, k4, k5, k6[, ...]]]."""

    counts = (4, 5, 8, 12, 14)

    def _distort(self, plane: np.ndarray) -> np.ndarray:
        # projectPoints also builds a Jacobian some twenty times the size of its input.
        rays = np.concatenate([plane, np.ones_like(plane[..., :1])], axis=-1)
        still, coefficients = np.zeros(3), np.array(self.coefficients)
        return np.concatenate(
            [
                cv2.projectPoints(part, still, still, np.eye(3), coefficients)[0]
                for part in np.array_split(rays, len(rays) // 4096 + 1)
            ]
        )

    def _undistort(self, plane: np.ndarray) -> np.ndarray:
        # OpenCV 5 merged undistortPointsIter into undistortPoints.
        solve = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)
        eye, coefficients = np.eye(3), np.array(self.coefficients)
        return solve(plane, eye, coefficients, R=eye, P=eye, criteria=_CONVERGED)


class Equidistant(Lens):
    """`equidistant`, OpenCV's fisheye: k1 to k4."""

    counts = (4,)

    def _distort(self, plane: np.ndarray) -> np.ndarray:
        return cv2.fisheye.distortPoints(plane, np.eye(3), np.array(self.coefficients))

    def _undistort(self, plane: np.ndarray) -> np.ndarray:
        return cv2.fisheye.undistortPoints(plane, np.eye(3), np.array(self.coefficients))
