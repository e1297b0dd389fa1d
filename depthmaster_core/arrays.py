"""What lets the geometry be written once, for NumPy arrays on a CPU and for tensors on a GPU.

Most calls are spelt alike in both libraries, and go through `namespace`. The rest are here.
"""

import sys
import weakref
from typing import Any

import cv2
import numpy as np

Array = Any  # a NumPy array or a PyTorch tensor

_copies: dict[tuple[int, object], Array] = {}


def namespace(array: Array) -> Any:
    return np if isinstance(array, np.ndarray) else sys.modules["torch"]


def to_device(array: np.ndarray, device: object) -> Array:
    return sys.modules["torch"].tensor(np.ascontiguousarray(array), device=device)


def to_host(array: Array) -> np.ndarray:
    if isinstance(array, np.ndarray):
        return array
    pinned = namespace(array).empty(
        array.shape, dtype=array.dtype, device="cpu", pin_memory=array.is_cuda
    )
    return pinned.copy_(array).numpy()


def beside(array: Array, table: np.ndarray) -> Array:
    """A table that never changes, where `array` is. It is uploaded once, and freed with it."""
    if isinstance(array, np.ndarray):
        return table
    key = id(table), array.device
    if key not in _copies:
        _copies[key] = to_device(table, array.device)
        weakref.finalize(table, _copies.pop, key, None)
    return _copies[key]


def empty(like: Array, shape: tuple[int, ...]) -> Array:
    return np.empty(shape, like.dtype) if isinstance(like, np.ndarray) else like.new_empty(shape)


def copied(array: Array) -> Array:
    """A contiguous copy."""
    copy = empty(array, array.shape)
    copy[...] = array
    return copy


def as_float(array: Array) -> Array:
    return array.astype(np.float32) if isinstance(array, np.ndarray) else array.float()


def fill(array: Array, where: Array, value: float) -> Array:
    """Write the value in place, and return the array."""
    if isinstance(array, np.ndarray):
        np.copyto(array, value, where=where)
        return array
    return array.masked_fill_(where, value)


def rows_where(array: Array, keep: Array) -> Array:
    return array.compress(keep, axis=0) if isinstance(array, np.ndarray) else array[keep]


def lengths(vectors: Array) -> Array:
    """Of (..., 3) vectors."""
    if not isinstance(vectors, np.ndarray):
        return vectors.norm(dim=-1)
    if vectors.ndim < 3 or vectors.dtype != np.float32 or not vectors.size:
        return np.sqrt(np.einsum("...i,...i", vectors, vectors))
    image = vectors.reshape(-1, *vectors.shape[-2:])  # OpenCV is four times as fast on these
    squares = cv2.transform(cv2.multiply(image, image), np.ones((1, 3)))
    return np.sqrt(squares, out=squares).reshape(vectors.shape[:-1])


def gradient(array: Array, axis: int) -> Array:
    if isinstance(array, np.ndarray):
        return np.gradient(array, axis=axis)
    return namespace(array).gradient(array, dim=axis)[0]


def cross(a: Array, b: Array) -> Array:
    return np.cross(a, b) if isinstance(a, np.ndarray) else a.cross(b, dim=-1)
