"""Random views of a sample, and what is seen in them."""

import math

import numpy as np

from depthmaster_core.cameras.camera import normalized, rotation
from depthmaster_core.cameras.fisheye import Fisheye
from depthmaster_core.cameras.lens import Equidistant
from depthmaster_core.cameras.pinhole import Pinhole
from depthmaster_core.canonical.sampler import Sampler
from depthmaster_core.canonical.unseen import stand_ins
from depthmaster_core.mount import Mount
from depthmaster_core.resampling import remap
from depthmaster_core.views import Layout
from depthmaster_training.data.sample import Sample

View = tuple[float, np.ndarray]  # a focal length in pixels, and a rotation into the source's frame


def panorama_crop(layout: Layout, rng: np.random.Generator) -> View:
    """A roughly level photo, 60° to 116° across its diagonal."""
    focal = (
        math.hypot(layout.width, layout.height) / 2 / math.tan(math.radians(rng.uniform(30, 58)))
    )
    return focal, rotation(rng.uniform(0, math.tau), rng.normal(-0.05, 0.2), rng.normal(0, 0.04))


def gentle_crop(source: Pinhole, layout: Layout, rng: np.random.Generator) -> View:
    """The whole photo or most of it, a little rolled, as a robot's own camera would see it."""
    across, down = source.width / source.fx, source.height / source.fy
    zoom = math.exp(max(0, rng.uniform(-0.2, 0.4)))
    focal = max(layout.width / across, layout.height / down) * zoom
    yaw, pitch = _spare(source, layout, focal) * rng.uniform(-1, 1, 2)
    return focal, facing_middle(source) @ rotation(yaw, pitch, rng.normal(0, 0.02))


def any_crop(
    source: Pinhole, layout: Layout, fov: tuple[float, float], rng: np.random.Generator
) -> View:
    """The authors' view: between two fractions of the photo's field, and wholly inside it."""
    half_angle = math.atan(source.width / source.fx / 2) * rng.uniform(*fov)
    focal = layout.width / 2 / math.tan(max(half_angle, math.radians(0.5)))
    yaw, pitch = _spare(source, layout, focal) * rng.uniform(-0.5, 0.5, 2)
    turn = facing_middle(source) @ rotation(yaw, pitch, 0)
    return max(focal, least_focal(source, turn, layout.width, layout.height)), turn


def random_heading(rng: np.random.Generator) -> np.ndarray:
    """Any yaw, with the degree or two of tilt that a mounting has, or at times a slope's."""
    tilt = 0.02 if rng.random() < 0.8 else 0.12
    return rotation(rng.uniform(0, math.tau), *rng.normal(0, tilt, 2))


def through_a_fisheye(rays: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """What a cube's rays show when one wide lens fills them, and where that is a possible place.

    The lens spans 150° to 210°, often looks down, and its sensor may crop it above and below.
    """
    fov = rng.uniform(150, 210)
    width, height = round(fov), round(min(fov, rng.uniform(80, 300)))  # a pixel is a degree
    focal, ideal = math.degrees(1), Equidistant((0, 0, 0, 0))
    lens = Fisheye(focal, focal, (width - 1) / 2, (height - 1) / 2, width, height, ideal, fov)
    turn = Mount(pitch=max(0, rng.uniform(-20, 35))).turn
    shown = stand_ins(lens, rays, turn.T) @ turn.T
    return shown, np.abs(np.abs(shown) - np.abs(rays)).max(axis=-1) < 1e-3


def facing_middle(source: Pinhole) -> np.ndarray:
    """(3, 3): the least rotation that takes +z to the ray through the middle of the picture."""
    middle = source.unproject(np.array([source.width - 1, source.height - 1]) / 2)
    halfway = normalized(middle + np.array([0, 0, 1]))
    return ((np.eye(3) - 2 * np.outer(halfway, halfway)) * (1, 1, -1)).astype(np.float32)


def least_focal(source: Pinhole, turn: np.ndarray, width: int, height: int) -> float:
    """Of a centred view of that size and rotation whose corners lie inside the source."""
    clockwise = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
    outline = source.unproject(clockwise * (source.width, source.height) - 0.5) @ turn
    inward = np.cross(outline, np.roll(outline, -1, axis=0))
    return float((np.abs(inward[:, :2]) @ (width / 2, height / 2) / inward[:, 2]).max())


def look(sample: Sample, rays: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Colour and range along (V, H, W, 3) rays in the sample's frame."""
    sampler = Sampler(sample.camera, rays)
    pixels = sample.camera.project(rays).reshape(-1, rays.shape[-2], 2)
    # Interpolating is exact on a surface, but invents distances across an edge.
    nearest, smooth = (
        remap(sample.range, pixels, nearest=n).reshape(rays.shape[:-1]) for n in (True, False)
    )
    with np.errstate(invalid="ignore"):
        distance = np.where(np.abs(smooth - nearest) < 0.03 * nearest, smooth, nearest)
    return sampler(sample.rgb), np.where(sampler.seen, distance, np.nan)


def _spare(source: Pinhole, layout: Layout, focal: float) -> np.ndarray:
    """The yaw and pitch by which a view may turn each way before it leaves the source."""
    whole = np.arctan([source.width / source.fx / 2, source.height / source.fy / 2])
    return np.maximum(whole - np.arctan([layout.width / focal / 2, layout.height / focal / 2]), 0)
