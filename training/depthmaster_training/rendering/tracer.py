"""From a stage to a picture and its exact range, with Embree.

Surfaces are found at every pixel. Shadows, ambient light and reflections are smooth, so they are
traced on a coarser grid and blurred.
"""

from typing import NamedTuple

import cv2
import numpy as np
from embreex.mesh_construction import TriangleMesh
from embreex.rtcore_scene import EmbreeScene

from depthmaster_core.cameras.camera import Camera, normalized, rotation
from depthmaster_core.cameras.equirect import Equirect
from depthmaster_core.cameras.pinhole import Pinhole
from depthmaster_core.resampling import remap
from depthmaster_training.data.sample import Sample
from depthmaster_training.rendering.mesh import turn_about_z
from depthmaster_training.rendering.sky import sky_light
from depthmaster_training.rendering.stage import Light, Stage
from depthmaster_training.rendering.textures import noise

_LEVEL = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])  # camera axes to world axes, looking along +y
_AMBIENT_RAYS = 8


class Traced(NamedTuple):
    """Outside the lens, these are black and NaN."""

    rgb: np.ndarray  # (H, W, 3) uint8
    range: np.ndarray  # (H, W) metres; sky is +Inf
    normals: np.ndarray  # (H, W, 3) in the camera's frame, facing it; NaN in the sky


class Tracer:
    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        corners, ids = stage.mesh.arrays()
        self._scene = EmbreeScene(robust=True)
        TriangleMesh(self._scene, corners)
        edges = corners[:, 1:] - corners[:, :1]
        self._normals = normalized(np.cross(edges[:, 0], edges[:, 1]) + np.float32(1e-12))
        materials = list(stage.mesh.materials)
        self._tile = np.array([m.tile for m in materials], np.int32)[ids]
        self._tint = np.array([m.tint for m in materials], np.float32)[ids]
        self._size, self._glow, self._gloss = np.array(
            [(m.size, m.glow, m.gloss) for m in materials], np.float32
        )[ids].T

    def range(self, camera: Pinhole | Equirect, heading: float = 0, pitch: float = 0) -> np.ndarray:
        """(H, W) metres that the camera sees, without the cost of a picture."""
        rays = camera.rays() @ _to_world(heading, pitch, 0).T
        triangle, distance = self._cast(np.broadcast_to(self._stage.eye, rays.shape), rays)
        return np.where(triangle < 0, np.inf, distance)

    def render(
        self, camera: Pinhole | Equirect, heading: float, pitch: float = 0, roll: float = 0
    ) -> Sample:
        rgb, distance, _ = self.trace(camera, heading, pitch, roll)
        return Sample(rgb, distance, camera)

    def trace(self, camera: Camera, heading: float, pitch: float = 0, roll: float = 0) -> Traced:
        """What the camera sees from the stage's eye, turned left and up by those radians."""
        s, turn = self._stage, _to_world(heading, pitch, roll)
        turn, outside = turn.astype(np.float32), np.isnan(camera.rays()[..., 0])
        rays = np.nan_to_num(camera.rays(), nan=3**-0.5) @ turn.T
        eye = np.array(s.eye, np.float32)
        triangle, distance = self._cast(np.broadcast_to(eye, rays.shape), rays)
        sky = triangle < 0
        reach = np.where(sky, 1, distance)
        normals = self._normals.take(triangle, axis=0)
        facing = _dot(normals, rays)
        normals *= -np.sign(facing)[..., None]
        points = eye + rays * (reach[..., None] - 0.002) + 0.002 * normals

        footprint = reach / camera.pixels_per_radian / np.sqrt(np.abs(facing) + 0.01)
        light = self._ambient(points, normals) + self._glow.take(triangle)
        for lamp in s.lights:
            light += self._direct(lamp, points, normals)
        colour = self._albedo(triangle, points, normals, footprint) * light[..., None]
        if self._gloss.any():
            fresnel = self._gloss.take(triangle) * (0.06 + 0.5 * (1 - np.abs(facing)) ** 4)
            colour += fresnel[..., None] * self._reflection(points, rays)
        if (metered := colour[::8, ::8][~sky[::8, ::8]]).size:
            colour *= s.between(0.12, 0.4) / max(float(np.minimum(metered, 1).mean()), 1e-4)
        if sky.any():
            colour *= s.between(0.25, 0.9)
            colour = np.where(sky[..., None], sky_light(s, rays), colour)
        traced = Traced(_develop(colour), np.where(sky, np.inf, distance), normals @ turn)
        traced.rgb[outside], traced.range[outside] = 0, np.nan
        traced.normals[outside | sky] = np.nan
        return traced

    def _cast(self, origins: np.ndarray, rays: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The triangle that each (..., 3) ray hits, or -1, and the distance to it."""
        flat = (np.ascontiguousarray(a, np.float32).reshape(-1, 3) for a in (origins, rays))
        hits = self._scene.run(*flat, output=1)
        return hits["primID"].reshape(rays.shape[:-1]), hits["tfar"].reshape(rays.shape[:-1])

    def _albedo(
        self, triangle: np.ndarray, points: np.ndarray, normals: np.ndarray, footprint: np.ndarray
    ) -> np.ndarray:
        s = self._stage
        (x, y, z), (nx, ny, nz) = np.moveaxis(points, -1, 0), np.moveaxis(np.abs(normals), -1, 0)
        level = nz > 0.7
        uv = np.stack([np.where(level | (ny > nx), x, y), np.where(level, y, z)], axis=-1)
        uv += s.rng.uniform(0, 8, 2).astype(np.float32)
        size = self._size.take(triangle)
        texture = s.textures.lookup(
            self._tile.take(triangle), uv / size[..., None], footprint / size
        )
        stains = remap(noise(s.rng, 256, 256, 0.7), np.abs(uv * s.between(4, 16)) % 255)
        return (
            texture
            * self._tint.take(triangle, axis=0)
            * np.exp(s.between(0, 0.2) * stains)[..., None]
        )

    def _ambient(self, points: np.ndarray, normals: np.ndarray) -> np.ndarray:
        s = self._stage
        origins, around = points[1::4, 1::4], normals[1::4, 1::4]
        scatter = normalized(s.rng.standard_normal((_AMBIENT_RAYS, *around.shape), np.float32))
        rays = normalized(around + 0.99 * scatter)
        _, distance = self._cast(np.broadcast_to(origins, rays.shape), rays)
        openness = np.minimum(distance / s.between(0.6, 1.6), 1).mean(axis=0)
        lean = normals @ s.rng.normal(0, 0.12, 3).astype(np.float32)
        return s.between(0.3, 0.7) * (0.15 + _smooth(openness, points, 1.2)) * (1 + lean)

    def _direct(self, lamp: Light, points: np.ndarray, normals: np.ndarray) -> np.ndarray:
        towards = np.array(lamp.position, np.float32) - points
        squared = _dot(towards, towards)
        rays = towards[::2, ::2]
        rays = rays + lamp.radius * (self._stage.rng.random(rays.shape, np.float32) - 0.5)
        _, distance = self._cast(points[::2, ::2], normalized(rays))
        lit = _smooth((distance > np.sqrt(_dot(rays, rays))).astype(np.float32), points, 1.0)
        cosine = np.maximum(_dot(towards, normals), 0) / np.sqrt(squared)
        return lamp.power * lit * cosine / (1 + squared / lamp.reach**2)

    def _reflection(self, points: np.ndarray, rays: np.ndarray) -> np.ndarray:
        """What a level floor mirrors, roughly: mostly lamps and windows."""
        triangle, _ = self._cast(points[1::4, 1::4], rays[1::4, 1::4] * (1, 1, -1))
        seen = self._tint[triangle] * (0.4 + np.minimum(self._glow[triangle], 4))[..., None]
        seen[triangle < 0] = 1
        return _smooth(seen, points, self._stage.between(0.7, 2.5))


def _to_world(heading: float, pitch: float, roll: float) -> np.ndarray:
    return turn_about_z(heading) @ _LEVEL @ rotation(0, pitch, roll)


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("...i,...i", a, b)


def _smooth(coarse: np.ndarray, like: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.resize(cv2.GaussianBlur(coarse, (0, 0), sigma), (like.shape[1], like.shape[0]))


def _develop(light: np.ndarray) -> np.ndarray:
    """Linear light to 8 bits, with a soft shoulder and a lens's slight blur."""
    light = cv2.GaussianBlur(np.clip(light, 0, 4).astype(np.float32), (3, 3), 0.55)
    return cv2.convertScaleAbs(np.sqrt(np.tanh(light)), alpha=255)
