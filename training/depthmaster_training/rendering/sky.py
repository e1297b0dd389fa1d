"""Skies: procedural ones with clouds and a sun, or the top of a real panorama."""

import math

import numpy as np

from depthmaster_core.resampling import remap
from depthmaster_training.rendering.stage import Stage
from depthmaster_training.rendering.textures import noise

# Zenith and horizon in linear RGB: noon, haze, overcast, white-out, dusk, twilight, night.
_COLOURS = [
    ((0.08, 0.2, 0.6), (0.55, 0.7, 0.9)),
    ((0.25, 0.4, 0.7), (0.8, 0.85, 0.9)),
    ((0.4, 0.42, 0.47), (0.6, 0.6, 0.63)),
    ((1.5, 1.6, 1.8), (2.0, 2.0, 2.0)),
    ((0.1, 0.17, 0.35), (0.9, 0.55, 0.35)),
    ((0.14, 0.12, 0.3), (0.6, 0.4, 0.5)),
    ((0.01, 0.013, 0.025), (0.1, 0.08, 0.07)),
]
_CLEAR_ABOVE = math.radians(40)  # a sky photo shows nothing but sky above this elevation


def sky_light(s: Stage, rays: np.ndarray) -> np.ndarray:
    """(H, W, 3) linear RGB of a random sky, along (H, W, 3) unit world rays."""
    x, y, up = rays[..., 0], rays[..., 1], np.clip(rays[..., 2], 0, 1)
    if s.textures.skies and s.chance(0.4):
        photo = s.pick(s.textures.skies)
        column = ((np.arctan2(x, y) / math.tau + s.rng.random()) % 1) * (photo.shape[1] - 1)
        row = np.arccos(up) * (1 - _CLEAR_ABOVE / (math.pi / 2)) / math.pi * photo.shape[0]
        haze = 1 + s.between(0, 1.5) * (1 - up[..., None]) ** 4
        return remap(photo, np.stack([column, row], axis=-1).astype(np.float32)) * haze

    zenith, horizon = (np.array(s.pick(_COLOURS)) * s.rng.normal(1, 0.08, (2, 3))).astype(
        np.float32
    )
    light = zenith + (horizon - zenith) * (1 - up[..., None]) ** s.between(2, 6)
    overhead = np.stack([x, y], axis=-1) / (up[..., None] + 0.2) * 50 + 256
    density = remap(noise(s.rng, 512, 512, s.between(0.5, 0.9)), overhead)
    cover = np.clip((density - s.between(-1, 2.5)) * s.between(0.5, 2), 0, 1)[..., None]
    cloud = float(horizon.mean()) * (s.between(1, 1.6) - 0.2 * np.clip(density, 0, 3))[..., None]
    light += (cloud - light) * cover
    sun = np.array(s.lights[0].position, np.float32)
    glare = s.lights[0].power * 0.002 / (1.0005 - rays @ (sun / np.linalg.norm(sun)))
    return light + glare[..., None]
