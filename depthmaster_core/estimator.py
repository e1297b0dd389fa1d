"""The one entry point: a frame and its camera in, metric depth out."""

import logging
import os
import threading
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from depthmaster_core.backends.backend import Engine, EngineError
from depthmaster_core.backends.selection import select_backends
from depthmaster_core.cameras.equirect import Equirect
from depthmaster_core.cameras.pinhole import Pinhole
from depthmaster_core.canonical.canonicalizer import Canonicalizer
from depthmaster_core.canonical.cube import CubeCanonicalizer
from depthmaster_core.canonical.photo import PhotoCanonicalizer
from depthmaster_core.canonical.whole import WholeCanonicalizer
from depthmaster_core.errors import DepthMasterError
from depthmaster_core.maps import Maps
from depthmaster_core.model.config import ModelConfig
from depthmaster_core.model.loading import load_model
from depthmaster_core.result import DepthResult
from depthmaster_core.views import MAX_TOKENS, Layout

log = logging.getLogger(__name__)


class DepthEstimator:
    """Runs one model. A call keeps no state, so one estimator can serve many cameras.

    model: `large`, `small`, or the path of a model file.
    backend: `auto`, `torch`, `openvino` or `tensorrt`.
    device: `auto`, `cpu`, `cuda` or `cuda:N`.
    precision: `auto`, `fp32`, `bf16`, `fp16` or `int8`.
    tokens: patches per view, which sets the speed. The default is the model's own.
    normals: whether results have normals.
    threads: the most that the whole process computes with. The default is one for each core.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] = "large",
        backend: str = "auto",
        device: str = "auto",
        precision: str = "auto",
        tokens: int | None = None,
        normals: bool = False,
        threads: int | None = None,
    ) -> None:
        if tokens is not None and not 1 <= tokens <= MAX_TOKENS:
            raise DepthMasterError(f"tokens is {tokens}, but must be from 1 to {MAX_TOKENS}")
        self.backend, *self._fallbacks = select_backends(backend, device, precision, threads)
        self.model = load_model(model)
        self.tokens = tokens or self.model.network.config.tokens
        self.normals = normals
        self._engine = lru_cache(maxsize=4)(self._sound_engine)
        self._running = threading.Lock()
        log.info("running %s", self)

    def __str__(self) -> str:
        return f"{self.model.name} at {self.tokens} tokens with {self.backend}"

    def __call__(self, rgb: np.ndarray, camera: Pinhole | Equirect | None = None) -> DepthResult:
        """rgb: (H, W, 3) uint8. Without a camera it is a photo whose focal length is estimated."""
        return self.run(rgb, camera, lambda stage: None)

    def run(
        self, rgb: np.ndarray, camera: Pinhole | Equirect | None, done: Callable[[str], None]
    ) -> DepthResult:
        """As a call, which tells `done` of each stage as it ends."""
        if (
            not isinstance(rgb, np.ndarray)
            or rgb.dtype != np.uint8
            or rgb.shape[2:] != (3,)
            or not rgb.size
        ):
            given = (
                f"{rgb.dtype} of shape {rgb.shape}"
                if isinstance(rgb, np.ndarray)
                else type(rgb).__name__
            )
            raise DepthMasterError(f"the image must be an (H, W, 3) uint8 RGB array, not {given}")
        height, width = rgb.shape[:2]
        if camera and (camera.width, camera.height) != (width, height):
            raise DepthMasterError(
                f"image is {width}x{height}, but its camera is {camera.width}x{camera.height}; "
                "if the image was only scaled, pass camera.resized(width, height)"
            )
        canonicalizer = _canonicalizer(
            camera or Pinhole.centred(width, width, height),
            self.tokens,
            bool(camera),
            self.model.network.config,
        )
        frame = self.backend.upload(rgb)
        color = canonicalizer.rectify(frame)
        views = canonicalizer.sample(color)
        done("sample")
        with self._running:
            prediction = self._engine(canonicalizer.layout)(views)
        done("network")
        maps = Maps(color, canonicalizer.restore(prediction.without_faults()), canonicalizer)
        done("blend")
        return DepthResult(maps, rgb if color is frame else None, self.normals)

    def _sound_engine(self, layout: Layout) -> Engine:
        """From the first back end that has one. All of them share a device."""
        while True:
            try:
                return self.backend.engine(self.model, layout, self.normals)
            except EngineError as error:
                if not self._fallbacks:
                    raise
                self.backend = self._fallbacks.pop(0)
                log.warning("%s; moving on to %s", error, self.backend)


@lru_cache(maxsize=4)
def _canonicalizer(
    camera: Pinhole | Equirect, tokens: int, calibrated: bool, config: ModelConfig
) -> Canonicalizer:
    if isinstance(camera, Equirect):
        kind = CubeCanonicalizer if config.panorama == "cube" else WholeCanonicalizer
        return kind(camera, tokens)
    return PhotoCanonicalizer(camera, tokens, calibrated, shifted=config.output == "points")
