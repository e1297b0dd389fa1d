"""Interpolating (H, W[, C]) images: with OpenCV on a CPU, and with PyTorch on a GPU."""

from collections.abc import Callable
from functools import lru_cache

import cv2
import numpy as np

from depthmaster_core.arrays import Array, beside, derived, namespace, to_device


def remap(image: Array, pixels: np.ndarray, nearest: bool = False) -> Array:
    """The image at a table of (h, w, 2) float32 pixels, with its border repeated."""
    if isinstance(image, np.ndarray):
        how = cv2.INTER_NEAREST if nearest else cv2.INTER_LINEAR
        return cv2.remap(image, pixels, None, how, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]
    torch, size = namespace(image), np.array([image.shape[1], image.shape[0]], np.float32)
    grid = derived(
        pixels,
        (image.device, *image.shape[:2]),
        lambda: to_device((2 * pixels[None] + 1) / size - 1, image.device),
    )
    mode = "nearest" if nearest else "bilinear"
    return _on_planes(
        image, lambda x: torch.nn.functional.grid_sample(x, grid, mode, "border", False)
    )


def resize(image: Array, width: int, height: int) -> Array:
    """Bilinear, which suits enlarging. Always a new array."""
    if isinstance(image, np.ndarray):
        return cv2.resize(image, (width, height))
    interpolate = namespace(image).nn.functional.interpolate
    return _on_planes(image, lambda x: interpolate(x, (height, width), mode="bilinear"))


def shrink(image: Array, width: int, height: int) -> Array:
    """Averages, so that nothing aliases. Halving is many times faster than any other factor."""
    if isinstance(image, np.ndarray):
        return cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)
    rows, columns = image.shape[:2]
    if (rows, columns) == (2 * height, 2 * width):
        return _on_planes(image, lambda x: namespace(x).nn.functional.avg_pool2d(x, 2))
    down, across = (
        beside(image, _coverage(*sizes)) for sizes in ((rows, height), (columns, width))
    )
    return _on_planes(image, lambda x: down @ x @ across.T)


def rescale(image: Array, width: int, height: int) -> Array:
    """A picture at any other size, without aliasing."""
    while image.shape[1] >= 2 * width and image.shape[0] >= 2 * height:
        image = shrink(image, image.shape[1] // 2, image.shape[0] // 2)
    if image.shape[:2] == (height, width):
        return image
    return (shrink if image.shape[1] > width else resize)(image, width, height)


@lru_cache(maxsize=16)
def _coverage(before: int, after: int) -> np.ndarray:
    """(after, before): the share of each new pixel that each old one covers."""
    edges = np.linspace(0, before, after + 1)[:, None]
    return (np.diff(np.clip(edges - np.arange(before), 0, 1), axis=0) * after / before).astype(
        np.float32
    )


def _on_planes(image: Array, operation: Callable[[Array], Array]) -> Array:
    """Applies an operation on (1, C, H, W) floats to a tensor that is laid out as an image."""
    planes = operation(image.reshape(*image.shape[:2], -1).permute(2, 0, 1)[None].float())[0]
    planes = planes if image.is_floating_point() else planes.round().to(image.dtype)
    return planes.permute(1, 2, 0).reshape(planes.shape[1:] + image.shape[2:])
