"""Random views of a sample, and what is seen in them."""

import math

import cv2
import numpy as np

from depthmaster_core.arrays import fill
from depthmaster_core.cameras.camera import Camera, normalized, rotation
from depthmaster_core.cameras.fisheye import Fisheye
from depthmaster_core.cameras.lens import Equidistant
from depthmaster_core.cameras.pinhole import Pinhole
from depthmaster_core.canonical.sampler import Sampler
from depthmaster_core.canonical.unseen import Sight
from depthmaster_core.mount import Mount
from depthmaster_core.views import Layout
from depthmaster_training.data.sample import Sample

View = tuple[float, np.ndarray]  # a focal length in pixels, and a rotation into the source's frame
_FINE = 1e-9  # radians between rays, so that nothing is averaged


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


def random_tilt(rng: np.random.Generator) -> np.ndarray:
    """The degree or two that a mounting has, or at times a slope's."""
    return rotation(0, *rng.normal(0, 0.02 if rng.random() < 0.8 else 0.12, 2))


def spun(panorama: Sample, rng: np.random.Generator) -> Sample:
    """At any yaw, and mirrored half of the time."""
    shift, mirrored = rng.integers(panorama.camera.width), rng.random() < 0.5
    rgb, distance = (
        np.roll(cv2.flip(field, 1) if mirrored else field, shift, axis=1)
        for field in (panorama.rgb, panorama.range)
    )
    return Sample(rgb, distance, panorama.camera)


def through_a_fisheye(rays: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """What a cube's rays show when one wide lens fills them, and where that is a possible place.

    The lens spans 150° to 210°, often looks down, and its sensor may crop it above and below.
    """
    fov = rng.uniform(150, 210)
    width, height = round(fov), round(fov * min(1, rng.uniform(0.5, 1.2)))  # a pixel is a degree
    focal, ideal = math.degrees(1), Equidistant((0, 0, 0, 0))
    lens = Fisheye(focal, focal, (width - 1) / 2, (height - 1) / 2, width, height, ideal, fov)
    sight = Sight(lens, Mount(pitch=max(0, rng.uniform(-20, 35))))
    shown = sight.shown(rays) @ sight.turn
    return shown, np.abs(shown[..., 1] - rays[..., 1]) < 1e-4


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


class Lookout:
    """Colour and range along (V, H, W, 3) rays, in any sample of one camera.

    known: where the range found is that of the view.
    """

    def __init__(self, camera: Camera, rays: np.ndarray, known: np.ndarray | bool = True) -> None:
        self._colour = Sampler(camera, rays)
        self._exact = Sampler(camera, rays, _FINE) if self._colour.averages else self._colour
        self._unknown = ~(self._colour.seen & known)

    def __call__(self, sample: Sample) -> tuple[np.ndarray, np.ndarray]:
        # Interpolating is exact on a surface, but invents distances across an edge.
        nearest, smooth = (self._exact(sample.range, nearest=n) for n in (True, False))
        with np.errstate(invalid="ignore"):
            np.copyto(nearest, smooth, where=np.abs(smooth - nearest) < 0.03 * nearest)
        return self._colour(sample.rgb), fill(nearest, self._unknown, np.nan)


def look(sample: Sample, rays: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return Lookout(sample.camera, rays)(sample)


def _spare(source: Pinhole, layout: Layout, focal: float) -> np.ndarray:
    """The yaw and pitch by which a view may turn each way before it leaves the source."""
    whole = np.arctan([source.width / source.fx / 2, source.height / source.fy / 2])
    return np.maximum(whole - np.arctan([layout.width / focal / 2, layout.height / focal / 2]), 0)
