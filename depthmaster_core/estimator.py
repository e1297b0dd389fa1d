"""The one entry point: a frame and its camera in, metric depth out."""

import logging
import os
import threading
from functools import lru_cache

import numpy as np

from depthmaster_core.backends.selection import select_backend
from depthmaster_core.cameras.equirect import Equirect
from depthmaster_core.cameras.pinhole import Pinhole
from depthmaster_core.canonical.canonicalizer import Canonicalizer
from depthmaster_core.canonical.cube import CubeCanonicalizer
from depthmaster_core.canonical.photo import PhotoCanonicalizer
from depthmaster_core.canonical.whole import WholeCanonicalizer
from depthmaster_core.errors import DepthMasterError
from depthmaster_core.model.config import ModelConfig
from depthmaster_core.model.loading import load_model
from depthmaster_core.result import DepthResult
from depthmaster_core.views import MAX_TOKENS

log = logging.getLogger(__name__)


class DepthEstimator:
    """Runs one model. A call keeps no state, so one estimator can serve many cameras.

    model: `large`, `small`, or the path of a model file.
    backend: `auto`, `torch` or `openvino`.
    device: `auto`, `cpu`, `cuda` or `cuda:N`.
    precision: `auto`, `fp32`, `bf16` or `fp16`.
    tokens: patches per view, which sets the speed. The default is the model's own.
    normals: whether results have normals.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] = "large",
        backend: str = "auto",
        device: str = "auto",
        precision: str = "auto",
        tokens: int | None = None,
        normals: bool = False,
    ) -> None:
        if tokens is not None and not 1 <= tokens <= MAX_TOKENS:
            raise DepthMasterError(f"tokens is {tokens}, but must be from 1 to {MAX_TOKENS}")
        self.backend = select_backend(backend, device, precision)
        self.model = load_model(model)
        self.tokens = tokens or self.model.network.config.tokens
        self.normals = normals
        self._engine = lru_cache(maxsize=4)(
            lambda layout: self.backend.engine(self.model, layout, normals)
        )
        self._running = threading.Lock()
        log.info("running %s", self)

    def __str__(self) -> str:
        return f"{self.model.name} at {self.tokens} tokens with {self.backend}"

    def __call__(self, rgb: np.ndarray, camera: Pinhole | Equirect | None = None) -> DepthResult:
        """rgb: (H, W, 3) uint8. Without a camera it is a photo whose focal length is estimated."""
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
        color = canonicalizer.rectify(rgb)
        views = canonicalizer.sample(color)
        with self._running:
            prediction = self._engine(canonicalizer.layout)(views)
        surface = canonicalizer.restore(prediction.without_faults())
        return DepthResult(color, surface, canonicalizer, self.normals)


@lru_cache(maxsize=4)
def _canonicalizer(
    camera: Pinhole | Equirect, tokens: int, calibrated: bool, config: ModelConfig
) -> Canonicalizer:
    if isinstance(camera, Equirect):
        kind = CubeCanonicalizer if config.panorama == "cube" else WholeCanonicalizer
        return kind(camera, tokens)
    return PhotoCanonicalizer(camera, tokens, calibrated, shifted=config.output == "points")
