"""Random views of a sample, and random changes of colour."""

import math

import cv2
import numpy as np

from depthmaster_core.cameras.camera import rotation
from depthmaster_core.cameras.equirect import Equirect
from depthmaster_core.cameras.pinhole import Pinhole
from depthmaster_core.canonical.sampler import Sampler, remap
from depthmaster_core.views import Layout
from depthmaster_training.data.sample import Sample


def random_photo(
    source: Pinhole | Equirect, layout: Layout, rng: np.random.Generator
) -> tuple[Pinhole, np.ndarray]:
    """A centred camera that sees part of the source, and its rotation into the source's frame."""
    if isinstance(source, Equirect):
        focal = (
            math.hypot(layout.width, layout.height)
            / 2
            / math.tan(math.radians(rng.uniform(30, 58)))
        )
        turn = rotation(rng.uniform(0, math.tau), rng.normal(-0.05, 0.2), rng.normal(0, 0.04))
    else:
        across, down = source.width / source.fx, source.height / source.fy
        focal = max(layout.width / across, layout.height / down) * math.exp(
            max(0, rng.uniform(-0.2, 0.4))
        )
        spare_yaw = math.atan(across / 2) - math.atan(layout.width / focal / 2)
        spare_pitch = math.atan(down / 2) - math.atan(layout.height / focal / 2)
        turn = rotation(
            spare_yaw * rng.uniform(-1, 1), spare_pitch * rng.uniform(-1, 1), rng.normal(0, 0.02)
        )
    return Pinhole.centred(focal, layout.width, layout.height), turn


def random_heading(rng: np.random.Generator) -> np.ndarray:
    """Any yaw, with the degree or two of tilt that a real mounting has."""
    return rotation(rng.uniform(0, math.tau), *rng.normal(0, 0.02, 2))


def look(
    sample: Sample, rays: np.ndarray, turn: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Colour and range along (V, H, W, 3) rays, mirrored half of the time and then turned."""
    mirror = np.diag(np.array([rng.choice((-1, 1)), 1, 1], np.float32))
    rays = rays @ (turn @ mirror).T
    sampler = Sampler(sample.camera, rays)
    pixels = sample.camera.project(rays).reshape(-1, rays.shape[-2], 2)
    # Interpolating is exact on a surface, but invents distances across an edge.
    nearest, smooth = (
        remap(sample.range, pixels, nearest=n).reshape(rays.shape[:-1]) for n in (True, False)
    )
    with np.errstate(invalid="ignore"):
        distance = np.where(np.abs(smooth - nearest) < 0.03 * nearest, smooth, nearest)
    return recolour(sampler(sample.rgb), rng), np.where(sampler.seen, distance, np.nan)


def recolour(views: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One exposure, white balance, saturation, blur, noise and JPEG loss for (V, H, W, 3) views."""
    image = views.reshape(-1, *views.shape[-2:])
    saturation = rng.uniform(0.6, 1.3) if rng.random() < 0.95 else 0.0
    image = cv2.transform(
        image, saturation * np.eye(3) + (1 - saturation) * np.array([0.3, 0.59, 0.11])
    )
    gain, gamma = rng.uniform(0.75, 1.2) * rng.normal(1, 0.04, 3), math.exp(rng.normal(0, 0.15))
    curve = gain * np.linspace(rng.uniform(0, 0.05), 1, 256)[:, None, None] ** gamma
    image = cv2.LUT(image, np.clip(255 * curve, 0, 255).astype(np.uint8))
    if rng.random() < 0.2:
        image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.4, 1.0))
    if rng.random() < 0.3:
        grain = rng.standard_normal(image.shape, np.float32) * rng.uniform(1, 6)
        image = np.clip(image + grain, 0, 255).astype(np.uint8)
    if rng.random() < 0.3:
        _, jpeg = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(40, 96))])
        image = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))
    return image.reshape(views.shape)
