"""Stand-ins for the network that know the scene, written without the geometry under test."""

from dataclasses import replace

import numpy as np

from depthmaster_core import DepthEstimator
from depthmaster_core.scene import Box, Scene
from depthmaster_core.views import Prediction

GREY = (0.5, 0.5, 0.5)
# A bare room, off centre along every axis, so that a mirror image is wrong everywhere.
BARE = Scene(
    [
        *(Box(x, (-9, 9), (-9, 9), GREY) for x in ((-3, -1.5), (2.5, 3))),
        *(Box((-9, 9), up, (-9, 9), GREY) for up in ((-1, 0), (3.2, 4))),
        *(Box((-9, 9), (-9, 9), z, GREY) for z in ((-3, -2), (4, 5))),
    ]
)


def cube_rays(size):
    steps = np.linspace(-1, 1, size) * np.tan(np.radians(47.5))
    a, b = np.meshgrid(steps, steps)
    one = np.ones_like(a)
    faces = [(a, b, one), (one, b, -a), (-a, b, -one), (-one, b, a), (a, -one, b), (a, one, -b)]
    return unit(np.moveaxis(np.array(faces), 1, -1))


def equirect_rays(width):
    turn = (np.arange(width) + 0.5) * 2 * np.pi / width - np.pi
    right, down = np.meshgrid(turn, turn[: width // 2] + np.pi / 2)
    return unit(
        np.stack([np.cos(down) * np.sin(right), np.sin(down), np.cos(down) * np.cos(right)], -1)
    )


def pinhole_rays(camera, width, height):
    """Through the pixels of the camera's image when that is resized to width × height."""
    x = ((np.arange(width) + 0.5) * camera.width / width - 0.5 - camera.cx) / camera.fx
    y = ((np.arange(height) + 0.5) * camera.height / height - 0.5 - camera.cy) / camera.fy
    return unit(np.stack([*np.meshgrid(x, y), np.ones((height, width))], -1))


def unit(vectors):
    return (vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)).astype(np.float32)


def perfect(scene, rays):
    distance = scene.range(rays)
    finite = np.isfinite(distance)
    return Prediction(rays * np.where(finite, distance, 5)[..., None], finite.astype(np.float32))


def painted(rays):
    """A frame whose colour is the direction in which it was seen. Black outside the lens."""
    return np.rint(np.nan_to_num(127.5 + 127 * rays)).astype(np.uint8)


class Reader:
    """A network that knows nothing of the camera, and reads from `painted` views where they look.

    Like the real one, it takes a photo's principal point for centred, and loses a shift along z.
    """

    def __init__(self, scene):
        self.scene = scene

    def __call__(self, views):
        self.views, seen = views, (views - np.float32(127.5)) / 127
        return self._cube(seen) if len(views) > 1 else self._photo(seen[0])

    def _cube(self, seen):
        rays = cube_rays(seen.shape[1])
        some, seen = (each[:, ::4, ::4].reshape(-1, 3) for each in (rays, seen))
        true = some[:, 2] > 0.98
        for _ in range(2):  # from straight ahead, to all that is not filled in
            u, _, vt = np.linalg.svd(some[true].T @ seen[true])
            axes = u @ vt
            true = np.linalg.norm(some @ axes - seen, axis=-1) < 0.02
        assert np.linalg.det(axes) > 0
        self.right, truth = axes[0], perfect(self.scene, rays @ axes)
        return replace(truth, points=truth.points @ axes.T)

    def _photo(self, seen):
        height, width, _ = seen.shape
        a, b = np.meshgrid(*((np.arange(n) - (n - 1) / 2) / width for n in (width, height)))
        plane, middle = np.stack([a, b, np.ones_like(a)], -1), np.hypot(a, b) < 0.25
        # The matrix that takes each pixel to its direction makes their cross product zero.
        crossing = np.cross(seen[middle][:, None], np.eye(3))
        equations = np.einsum("nij,nk->nijk", crossing, plane[middle]).reshape(-1, 9)
        matrix = np.linalg.eigh(equations.T @ equations)[1][:, 0].reshape(3, 3)
        matrix *= np.sign(matrix[:, 2] @ seen[middle].mean(axis=0))
        self.right, forward = unit(matrix[:, 0]), unit(np.cross(*matrix.T[:2]))
        truth = perfect(self.scene, unit(plane @ matrix.T)[None])
        centred = plane * (*np.linalg.norm(matrix, axis=0)[:2] / (matrix[:, 2] @ forward), 1)
        points = centred * (truth.points @ forward)[..., None] - (0, 0, 0.7)
        return replace(truth, points=points.astype(np.float32))


def with_network(model, network, **options):
    """An estimator whose network is the function `network`, from views to a Prediction."""
    estimator = DepthEstimator(model, backend="torch", device="cpu", **options)
    estimator.backend.engine = lambda *_: network
    return estimator
