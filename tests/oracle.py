"""Stand-ins for the network that know the scene, written without the geometry under test."""

import numpy as np

from depthmaster_core import DepthEstimator
from depthmaster_core.views import Prediction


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


def with_network(model, network, **options):
    """An estimator whose network is the function `network`, from views to a Prediction."""
    estimator = DepthEstimator(model, backend="torch", device="cpu", **options)
    estimator.backend.engine = lambda *_: network
    return estimator
