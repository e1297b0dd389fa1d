"""The one entry point: a frame and its camera in, metric depth out."""

import logging
import os
import threading
from collections import deque
from weakref import WeakValueDictionary

import numpy as np
import torch

from depthmaster_core.arrays import Array
from depthmaster_core.backends.backend import Engine, EngineError
from depthmaster_core.backends.selection import select_backends
from depthmaster_core.cameras.camera import Camera
from depthmaster_core.errors import DepthMasterError
from depthmaster_core.model.loading import load_model
from depthmaster_core.mount import Mount
from depthmaster_core.result import DepthResult
from depthmaster_core.scale.anchors import Anchors
from depthmaster_core.scale.settings import Scale
from depthmaster_core.stream import BodyMask, Stream
from depthmaster_core.turns import Turns
from depthmaster_core.views import MAX_TOKENS, Layout, Prediction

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
        if torch.__version__ < "2.6":  # On ARM, pip leaves any installed version alone.
            raise DepthMasterError(
                f"PyTorch {torch.__version__} can be made to run code by a model file; "
                "install 2.6 or later, in a build for this machine's GPU"
            )
        if tokens is not None and not 1 <= tokens <= MAX_TOKENS:
            raise DepthMasterError(f"tokens is {tokens}, but must be from 1 to {MAX_TOKENS}")
        self.backend, *self._fallbacks = select_backends(backend, device, precision, threads)
        self.model = load_model(model)
        self.tokens = tokens or self.model.network.config.tokens
        self.normals = normals
        # An engine lives while a stream holds it, or while it is among the newest.
        self._engines: WeakValueDictionary[Layout, Engine] = WeakValueDictionary()
        self._recent: deque[Engine] = deque(maxlen=4)
        self._building, self._turns = threading.Lock(), Turns()
        log.info("running %s", self)

    def __str__(self) -> str:
        return f"{self.model.name} at {self.tokens} tokens with {self.backend}"

    def __call__(
        self,
        rgb: np.ndarray,
        camera: Camera | None = None,
        anchors: Anchors | np.ndarray | None = None,
    ) -> DepthResult:
        """rgb: (H, W, 3) uint8. Without a camera it is a photo whose focal length is estimated.

        anchors: (N, 3) metres in the camera's frame, from a range sensor, which set the scale.
        """
        return self.stream(camera)(rgb, anchors=anchors)

    def stream(
        self,
        camera: Camera | None = None,
        mount: Mount | None = None,
        body_mask: BodyMask | None = None,
        size: tuple[int, int] | None = None,
        scale: Scale | None = None,
    ) -> Stream:
        """What one live camera calls with each frame.

        body_mask: an (H, W) picture or its file, light where the frame shows the robot itself.
        size: the width and height of the results, if not the frame's.
        scale: how the metres are anchored and smoothed.
        """
        return Stream(self, camera, mount, body_mask, size, scale)

    def engine(self, layout: Layout) -> Engine:
        """Engines are built one at a time and run one at a time, but a build delays no run."""
        if (engine := self._engines.get(layout)) is None:
            with self._building:
                if (engine := self._engines.get(layout)) is None:
                    engine = self._engines[layout] = self._in_turn(self._sound_engine(layout))
                    self._recent.append(engine)
        return engine

    def _in_turn(self, engine: Engine) -> Engine:
        turns = self._turns

        def run(views: Array) -> Prediction:
            with turns.take():
                return engine(views)

        return run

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
