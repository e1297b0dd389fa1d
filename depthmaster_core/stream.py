"""One live camera, and what is remembered between its frames."""

import os
from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from depthmaster_core.cameras.equirect import Equirect
from depthmaster_core.cameras.pinhole import Pinhole
from depthmaster_core.canonical.canonicalizer import Canonicalizer
from depthmaster_core.canonical.cube import CubeCanonicalizer
from depthmaster_core.canonical.photo import PhotoCanonicalizer
from depthmaster_core.canonical.whole import WholeCanonicalizer
from depthmaster_core.errors import DepthMasterError
from depthmaster_core.maps import Maps
from depthmaster_core.model.config import ModelConfig
from depthmaster_core.mount import Mount
from depthmaster_core.result import DepthResult

if TYPE_CHECKING:
    from depthmaster_core.estimator import DepthEstimator


class Stream:
    """`camera` and `mount` may be set between frames. One thread at a time may call a stream."""

    def __init__(
        self,
        estimator: "DepthEstimator",
        camera: Pinhole | Equirect | None,
        mount: Mount | None,
        body_mask: np.ndarray | str | os.PathLike[str] | None,
        size: tuple[int, int] | None,
    ) -> None:
        self.camera, self.mount = camera, mount or Mount()
        self.estimated_focal: float | None = None
        self._estimator = estimator

    def prepare(self, width: int, height: int) -> None:
        """Build the tables and the engine for frames of that size, ahead of the first."""
        self._estimator.engine(self._plan(width, height).layout)

    def __call__(
        self,
        rgb: np.ndarray,
        stamp: float | None = None,
        anchors: np.ndarray | None = None,
        done: Callable[[str], None] = lambda stage: None,
    ) -> DepthResult:
        """rgb: (H, W, 3) uint8. stamp: seconds. `done` is told of each stage as it ends."""
        canonicalizer, estimator = self._plan(*_size_of(rgb)), self._estimator
        engine = estimator.engine(canonicalizer.layout)
        frame = estimator.backend.upload(rgb)
        color = canonicalizer.rectify(frame)
        views = canonicalizer.sample(color)
        done("sample")
        prediction = engine(views)
        done("network")
        maps = Maps(color, canonicalizer.restore(prediction.without_faults()), canonicalizer)
        done("blend")
        return DepthResult(maps, rgb if color is frame else None, estimator.normals, self.mount)

    def _plan(self, width: int, height: int) -> Canonicalizer:
        camera, estimator = self.camera, self._estimator
        if camera and (camera.width, camera.height) != (width, height):
            raise DepthMasterError(
                f"image is {width}x{height}, but its camera is {camera.width}x{camera.height}; "
                "if the image was only scaled, pass camera.resized(width, height)"
            )
        return _canonicalizer(
            camera or Pinhole.centred(width, width, height),
            estimator.tokens,
            bool(camera),
            estimator.model.network.config,
        )


def _size_of(rgb: np.ndarray) -> tuple[int, int]:
    is_array = isinstance(rgb, np.ndarray)
    if not is_array or rgb.dtype != np.uint8 or rgb.shape[2:] != (3,) or not rgb.size:
        given = f"{rgb.dtype} of shape {rgb.shape}" if is_array else type(rgb).__name__
        raise DepthMasterError(f"the image must be an (H, W, 3) uint8 RGB array, not {given}")
    return rgb.shape[1], rgb.shape[0]


@lru_cache(maxsize=4)
def _canonicalizer(
    camera: Pinhole | Equirect, tokens: int, calibrated: bool, config: ModelConfig
) -> Canonicalizer:
    if isinstance(camera, Equirect):
        kind = CubeCanonicalizer if config.panorama == "cube" else WholeCanonicalizer
        return kind(camera, tokens)
    return PhotoCanonicalizer(camera, tokens, calibrated, shifted=config.output == "points")
