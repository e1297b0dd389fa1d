"""Random changes to the look of (H, W, 3) uint8 RGB, which leave its geometry alone."""

import math

import cv2
import numpy as np

_GREY = np.array([0.3, 0.59, 0.11])


def jitter(
    image: np.ndarray, distance: np.ndarray, optics: bool, rng: np.random.Generator
) -> np.ndarray:
    """The authors' changes. `optics` adds defocus, by the (H, W) distance, and shot noise."""
    brightness, contrast, saturation, gamma = rng.uniform(0.9, 1.1, 4)
    middle = float(_GREY @ cv2.mean(image)[:3]) / 255
    image = _curved(image, brightness * (middle + contrast * (_levels(0) - middle)))
    hsv = cv2.cvtColor(_saturated(image, saturation), cv2.COLOR_RGB2HSV_FULL)
    hsv[..., 0] += np.uint8(round(256 * rng.uniform(-0.05, 0.05)) % 256)
    image = _curved(cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB_FULL), _levels(0) ** gamma)
    if optics and rng.random() < 0.5:
        image = _defocused(image, distance, int(rng.integers(12)), rng)
    if optics and rng.random() < 0.5:
        per_level = 10 ** rng.uniform(2, 4) / 255
        image = np.minimum(rng.poisson(image * per_level) / per_level + 0.5, 255).astype(np.uint8)
    if rng.random() < 0.5:
        factor = rng.uniform(0.25, 1)
        coarse = cv2.resize(image, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)
        image = cv2.resize(coarse, image.shape[1::-1])
    return _compressed(image, int(rng.integers(20, 100))) if rng.random() < 0.5 else image


def cheap_camera(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The exposure, white balance, blur, noise and JPEG loss of a robot's camera."""
    image = _saturated(image, rng.uniform(0.6, 1.3) if rng.random() < 0.95 else 0.0)
    gain, gamma = rng.uniform(0.75, 1.4) * rng.normal(1, 0.05, 3), math.exp(rng.normal(0, 0.2))
    image = _curved(image, gain * _levels(rng.uniform(-0.15, 0.05)).clip(min=0) ** gamma)
    if rng.random() < 0.2:
        image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.4, 1.0))
    if rng.random() < 0.3:
        grain, strength = np.frombuffer(rng.bytes(image.size), np.uint8), rng.uniform(2, 10) / 128
        image = cv2.addWeighted(image, 1, grain.reshape(image.shape), strength, -127.5 * strength)
    return _compressed(image, int(rng.integers(40, 96))) if rng.random() < 0.3 else image


def _levels(black: float) -> np.ndarray:
    return np.linspace(black, 1, 256)[:, None, None]


def _curved(image: np.ndarray, curve: np.ndarray) -> np.ndarray:
    return cv2.LUT(image, np.clip(np.rint(255 * curve), 0, 255).astype(np.uint8))


def _saturated(image: np.ndarray, factor: float) -> np.ndarray:
    return cv2.transform(image, factor * np.eye(3) + (1 - factor) * _GREY)


def _compressed(image: np.ndarray, quality: int) -> np.ndarray:
    _, jpeg = cv2.imencode(".jpg", image[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, quality])
    return np.ascontiguousarray(np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))[..., ::-1])


def _defocused(
    image: np.ndarray, distance: np.ndarray, radius: int, rng: np.random.Generator
) -> np.ndarray:
    """Sharp at one random distance, and blurred by up to `radius` pixels at the others."""
    nearness = np.nan_to_num(1 / distance)
    off_focus = np.abs(nearness - rng.choice(nearness.ravel()))
    radii, result = np.rint(radius * off_focus / max(off_focus.max(), 1e-6)), image.copy()
    for size in range(1, radius + 1):
        blurred = cv2.GaussianBlur(image, (2 * size + 1,) * 2, size / 2)
        np.copyto(result, blurred, where=(radii == size)[..., None])
    return result
