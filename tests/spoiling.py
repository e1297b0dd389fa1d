"""True depth, made to look as if a sensor had measured it, or a sharp model had guessed it."""

import cv2
import numpy as np

from depthmaster_core.products.edges import flying_pixels


def measured(distance, rng):
    """Blurred, noisy, with holes, and with pixels that fly between near and far."""
    finite = np.isfinite(distance)
    filled = np.where(finite, distance, 0)
    blur = [cv2.GaussianBlur(field, (0, 0), 2) for field in (filled, finite.astype(np.float32))]
    spoilt = np.where(finite, blur[0] / np.maximum(blur[1], 1e-6), np.nan)
    spoilt *= rng.normal(1, 0.003, distance.shape)
    flying = near_edges(distance) & (rng.random(distance.shape) < 0.1)
    spoilt[flying] *= rng.uniform(0.7, 1.4, flying.sum())
    spoilt[smooth_noise(distance.shape, 24, rng) > 1.3] = np.nan
    return spoilt.astype(np.float32)


def guessed(distance, rng):
    """Sharp, but at another scale and shift, and bent by about 10%."""
    return (0.37 * distance * np.exp(0.1 * smooth_noise(distance.shape, 5, rng)) + 0.2).astype(
        np.float32
    )


def near_edges(distance):
    """Within three pixels of a jump of 10%."""
    jumps = flying_pixels(np.where(np.isfinite(distance), distance, np.nan), 0.1)
    return cv2.dilate(jumps.view(np.uint8), np.ones((7, 7))) > 0


def smooth_noise(shape, cells, rng):
    return cv2.resize(rng.normal(size=(cells, cells)), shape[::-1], interpolation=cv2.INTER_CUBIC)
