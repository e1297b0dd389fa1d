"""What lets the geometry be written once, for NumPy arrays on a CPU and for tensors on a GPU.

Most calls are spelt alike in both libraries, and go through `namespace`. The rest are here.
"""

import sys
import weakref
from collections.abc import Callable, Hashable
from typing import Any

import cv2
import numpy as np

Array = Any  # a NumPy array or a PyTorch tensor

_derived: dict[tuple[int, Hashable], Array] = {}


class Table:
    """An array that never changes, as the key of a cache: it equals only itself."""

    def __init__(self, array: np.ndarray) -> None:
        self.array = array

    def __hash__(self) -> int:
        return id(self.array)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Table) and other.array is self.array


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
    return derived(table, array.device, lambda: to_device(table, array.device))


def derived(table: np.ndarray, name: Hashable, make: Callable[[], Array]) -> Array:
    """What is made once, under that name, from a table that never changes, and freed with it."""
    key = id(table), name
    if key not in _derived:
        _derived[key] = make()
        weakref.finalize(table, _derived.pop, key, None)
    return _derived[key]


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
