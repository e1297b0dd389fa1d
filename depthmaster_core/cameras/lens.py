"""Lenses. Each says where it images a ray, and the way back is solved from that."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from depthmaster_core.cameras.camera import normalized, rotation
from depthmaster_core.errors import DepthMasterError

Plane = tuple[np.ndarray, np.ndarray]  # x and y in the image, in focal lengths from its centre


@dataclass(frozen=True)
class Lens(ABC):
    coefficients: tuple[float, ...]
    counts: ClassVar[tuple[int, ...]]

    def __post_init__(self) -> None:
        object.__setattr__(self, "coefficients", tuple(map(float, self.coefficients)))
        if len(self.coefficients) not in self.counts or not np.isfinite(self.coefficients).all():
            counts = " or ".join(map(str, self.counts))
            raise DepthMasterError(f"{self} needs {counts} finite distortion coefficients")
        if len(self._profile[0]) < 32:
            raise DepthMasterError(f"{self} forms no image; check the order of its coefficients")

    @abstractmethod
    def _image(self, x: np.ndarray, y: np.ndarray, z: np.ndarray) -> Plane:
        """The model's formula, for unit rays."""

    def project(self, rays: np.ndarray) -> np.ndarray:
        """(..., 3) rays to (..., 2) on the plane. NaN past the angle where the model turns back."""
        with np.errstate(all="ignore"):
            x, y, z = np.moveaxis(normalized(rays), -1, 0)
            z = np.where(z >= math.cos(self._profile[0][-1]), z, np.nan)
            return np.stack(self._image(x, y, z), axis=-1)

    def unproject(self, plane: np.ndarray) -> np.ndarray:
        """(..., 2) on the plane to (..., 3) unit rays. NaN where no ray is imaged.

        The radial profile is inverted from a table. What is not radial is then corrected for.
        """
        wanted = (plane[..., 0] + 1j * plane[..., 1]).ravel()
        rays = np.full((len(wanted), 3), np.nan, wanted.real.dtype)
        tolerance = 1e-5 if rays.dtype == np.float32 else 1e-8
        guess, pending = wanted, np.arange(len(wanted))
        for _ in range(100):
            with np.errstate(all="ignore"):
                trial = self._radial_rays(guess)
                x, y = self._image(*trial)
            miss = wanted - (x + 1j * y)
            found, left = abs(miss) <= tolerance, abs(miss) > tolerance  # NaN is neither
            rays[pending[found]] = np.stack([axis[found] for axis in trial], axis=-1)
            if not left.any():
                break
            wanted, guess, pending = wanted[left], (guess + miss)[left], pending[left]
        return rays.reshape(*plane.shape[:-1], 3)

    @property
    def magnification(self) -> float:
        """The focal length at the centre of the image, over the model's nominal one."""
        angles, radii = self._profile
        return round(float(radii[1] / angles[1]), 4)

    def _radial_rays(self, plane: np.ndarray) -> tuple[np.ndarray, ...]:
        angles, radii = self._profile
        radius = abs(plane)
        angle = np.interp(radius, radii, angles, right=np.nan).astype(radius.dtype)
        across = plane * (np.sin(angle) / np.maximum(radius, 1e-12))
        return across.real, across.imag, np.cos(angle)

    @cached_property
    def _profile(self) -> tuple[np.ndarray, np.ndarray]:
        """Angles off the axis and their radii, for as long as these grow."""
        angles = np.linspace(0, math.pi, 8192, endpoint=False)
        x, z = np.sin(angles), np.cos(angles)
        with np.errstate(all="ignore"):
            # Between opposite sides, tangential distortion cancels.
            radii = (self._image(x, 0 * x, z)[0] - self._image(-x, 0 * x, z)[0]) / 2
            count = 1 + int(np.logical_and.accumulate(np.diff(radii) > 0).sum())
        return angles[:count], radii[:count]


class RadialTangential(Lens):
    """`plumb_bob` and `rational_polynomial`, in OpenCV's order: k1, k2, p1, p2[, k3[, ...]]."""

    counts = (4, 5, 8, 12, 14)

    def _image(self, x: np.ndarray, y: np.ndarray, z: np.ndarray) -> Plane:
        return _distorted(x / z, y / z, *self.coefficients)


class Equidistant(Lens):
    """`equidistant`, which is OpenCV's fisheye and Kannala and Brandt's model: k1 to k4."""

    counts = (4,)

    def _image(self, x: np.ndarray, y: np.ndarray, z: np.ndarray) -> Plane:
        off_axis = np.sqrt(x * x + y * y)
        angle = np.arctan2(off_axis, z)
        factor = angle * _series(angle * angle, *self.coefficients) / np.maximum(off_axis, 1e-12)
        return x * factor, y * factor


class DoubleSphere(Lens):
    """Usenko, Demmel and Cremers's model: xi, alpha."""

    counts = (2,)

    def _image(self, x: np.ndarray, y: np.ndarray, z: np.ndarray) -> Plane:
        xi, alpha = self.coefficients
        return _unified(x, y, z + xi, alpha, 1)


class ExtendedUnified(Lens):
    """Khomutenko, Garcia and Martinet's model, `eucm`: alpha, beta."""

    counts = (2,)

    def _image(self, x: np.ndarray, y: np.ndarray, z: np.ndarray) -> Plane:
        return _unified(x, y, z, *self.coefficients)


class Mei(Lens):
    """Mei and Rives's model, Kalibr's `omni`: xi[, k1, k2, p1, p2]."""

    counts = (1, 5)

    def _image(self, x: np.ndarray, y: np.ndarray, z: np.ndarray) -> Plane:
        xi, *distortion = self.coefficients
        return _distorted(x / (z + xi), y / (z + xi), *distortion)


def _unified(x: np.ndarray, y: np.ndarray, z: np.ndarray, alpha: float, beta: float) -> Plane:
    depth = alpha * np.sqrt(beta * (x * x + y * y) + z * z) + (1 - alpha) * z
    return x / depth, y / depth


def _distorted(x: np.ndarray, y: np.ndarray, *coefficients: float) -> Plane:
    """OpenCV's own function also builds a Jacobian, and takes seconds on a large image."""
    k1, k2, p1, p2, k3, k4, k5, k6, s1, s2, s3, s4, tilt_x, tilt_y = (*coefficients, *[0] * 14)[:14]
    square = x * x + y * y
    factor = _series(square, k1, k2, k3) / _series(square, k4, k5, k6) + 2 * (p1 * y + p2 * x)
    x, y = (
        x * factor + square * (p2 + s1 + s2 * square),
        y * factor + square * (p1 + s3 + s4 * square),
    )
    if not (tilt_x or tilt_y):
        return x, y
    tilt = rotation(-tilt_y, -tilt_x, 0).tolist()
    a, b, c = (row[0] * x + row[1] * y + row[2] for row in tilt)
    return tilt[2][2] * a / c - tilt[0][2], tilt[2][2] * b / c - tilt[1][2]


def _series(square: np.ndarray, *coefficients: float) -> np.ndarray:
    """1 + k1·square + k2·square² + ..."""
    total = np.zeros_like(square)
    for coefficient in reversed(coefficients):
        total = (total + coefficient) * square
    return total + 1
