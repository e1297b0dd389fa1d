"""PyTorch, on a CPU or a CUDA device."""

import logging
import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from depthmaster_core.arrays import Array
from depthmaster_core.backends.backend import Backend, Engine
from depthmaster_core.backends.cache import cache_folder
from depthmaster_core.backends.verification import verify
from depthmaster_core.errors import DepthMasterError
from depthmaster_core.model.backbone import Block
from depthmaster_core.model.head import DenseHead
from depthmaster_core.model.loading import Model
from depthmaster_core.model.network import Inference
from depthmaster_core.model.precision import DTYPES, converted
from depthmaster_core.views import Layout, Prediction

log = logging.getLogger(__name__)
Forward = Callable[[Tensor], Sequence[Tensor]]


class TorchBackend(Backend):
    name = "torch"

    def __init__(self, device: str, precision: str) -> None:
        if precision == "auto" and device == "cpu":
            precision = "fp32"
        elif precision == "auto":
            # The authors trained in bf16, which GPUs have had since Ampere.
            precision = "bf16" if torch.cuda.get_device_capability(device)[0] >= 8 else "fp16"
        if precision not in DTYPES:
            raise DepthMasterError(f"the torch back end has no {precision}; use openvino")
        self.device, self.precision = device, precision
        dtype = DTYPES[precision]
        self._network = lru_cache(1)(lambda model: converted(model.network, device, dtype, dtype))

    def engine(self, model: Model, layout: Layout, normals: bool) -> Engine:
        inference = Inference(self._network(model), layout, normals)
        forward: Forward = inference
        if self.device != "cpu":
            example = torch.zeros(layout.shape, dtype=torch.uint8, device=self.device)
            # fp32 is the last resort and the yardstick, so it stays as plain as it can be.
            forward = (CudaGraph if self.precision == "fp32" else _fused_graph)(inference, example)

        @torch.no_grad()
        def run(views: Array) -> Prediction:
            if isinstance(views, np.ndarray):
                return Prediction(*(f.contiguous().numpy() for f in forward(torch.tensor(views))))
            return Prediction(*forward(views))

        if (self.device, self.precision) != ("cpu", "fp32"):
            verify(self, run, model, layout, normals)
        return run


def _fused_graph(inference: Inference, example: Tensor) -> "CudaGraph":
    """With the many small steps between matrix products compiled into few, where Triton can.

    Blocks are compiled one by one, since most are alike, and that takes a fraction of the time.
    """
    os.environ.setdefault("TORCHINDUCTOR_CACHE_DIR", str(cache_folder() / "inductor"))
    log.info("compiling for %s; the first time, this may take a minute", inference.layout)
    parts = [part for part in inference.modules() if isinstance(part, Block | DenseHead)]
    try:
        with ExitStack() as undo, torch._dynamo.config.patch(cache_size_limit=256):
            for part in parts:
                vars(part)["forward"] = torch.compile(part.forward, dynamic=False, fullgraph=True)
                undo.callback(vars(part).pop, "forward")
            return CudaGraph(inference, example)
    except torch._dynamo.exc.ShortenTraceback as error:
        log.warning("running more slowly, since PyTorch cannot compile here: %s", error)
        return CudaGraph(inference, example)


class CudaGraph:
    """Replays a thousand kernels in one launch."""

    @torch.no_grad()
    def __init__(self, forward: Forward, example: Tensor) -> None:
        self._forward, self._input = forward, example  # the graph reads both in place
        with torch.cuda.device(example.device):
            stream = torch.cuda.Stream()
            stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(stream):  # libraries choose their kernels on the first calls
                for _ in range(2):
                    forward(example)
            torch.cuda.current_stream().wait_stream(stream)
            self._graph = torch.cuda.CUDAGraph()
            # Another thread may be fetching an earlier result meanwhile.
            with torch.cuda.graph(self._graph, stream=stream, capture_error_mode="thread_local"):
                self._outputs = forward(example)

    def __call__(self, views: Tensor) -> list[Tensor]:
        with torch.cuda.device(views.device):
            self._input.copy_(views)
            self._graph.replay()
            return [output.clone(memory_format=torch.contiguous_format) for output in self._outputs]
