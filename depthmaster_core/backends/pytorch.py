"""PyTorch, on a CPU or a CUDA device."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from depthmaster_core.arrays import Array
from depthmaster_core.backends.backend import Backend, Engine
from depthmaster_core.backends.verification import verify
from depthmaster_core.errors import DepthMasterError
from depthmaster_core.model.loading import Model
from depthmaster_core.model.network import Inference
from depthmaster_core.model.precision import DTYPES, converted
from depthmaster_core.views import Layout, Prediction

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
        forward: Forward = Inference(self._network(model), layout, normals)
        if self.device != "cpu":
            example = torch.zeros(layout.shape, dtype=torch.uint8, device=self.device)
            forward = CudaGraph(forward, example)

        @torch.no_grad()
        def run(views: Array) -> Prediction:
            if isinstance(views, np.ndarray):
                return Prediction(*(f.contiguous().numpy() for f in forward(torch.tensor(views))))
            return Prediction(*forward(views))

        if (self.device, self.precision) != ("cpu", "fp32"):
            verify(self, run, model, layout, normals)
        return run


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
