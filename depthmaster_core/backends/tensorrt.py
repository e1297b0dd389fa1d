"""TensorRT 10.3 to 11, the fast path on a GPU. Only calls that all of those share are used."""

import platform
from functools import cache
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from depthmaster_core.backends.backend import Backend, Engine, EngineError
from depthmaster_core.backends.cache import cached_engine
from depthmaster_core.backends.export import export_onnx
from depthmaster_core.backends.verification import verify
from depthmaster_core.errors import DepthMasterError
from depthmaster_core.model.loading import Model
from depthmaster_core.model.network import Inference
from depthmaster_core.model.precision import DTYPES, converted
from depthmaster_core.views import Layout, Prediction

OLDEST = (10, 3)


class TensorRtBackend(Backend):
    """`trt` is the imported module."""

    name = "tensorrt"

    def __init__(self, trt: Any, device: str, precision: str) -> None:
        self._trt, self.device = trt, device
        self.precision = "fp16" if precision == "auto" else precision
        if self.precision not in DTYPES:
            raise DepthMasterError(f"the tensorrt back end has no {precision}; use fp16 or bf16")

    def engine(self, model: Model, layout: Layout, normals: bool) -> Engine:
        gpu = torch.cuda.get_device_name(self.device), torch.cuda.get_device_capability(self.device)
        key = (
            model.digest,
            normals and model.network.predicts_normals(layout),
            self._trt.__version__,
            gpu,
            torch.version.cuda,
            platform.machine(),
        )
        with torch.cuda.device(self.device):
            return cached_engine(
                f"tensorrt-{layout}-{self.precision}",
                key,
                lambda path: self.build(model, layout, normals, path),
                lambda path: _Runner(self._trt, path, self.device),
                lambda engine: verify(self, engine, model, layout, normals),
            )

    def build(self, model: Model, layout: Layout, normals: bool, path: Path) -> None:
        trt, graph, dtype = self._trt, path.with_suffix(".onnx"), DTYPES[self.precision]
        # TensorRT cannot build a transposed convolution in bf16.
        convolution = torch.float16 if dtype == torch.bfloat16 else dtype
        export_onnx(
            Inference(converted(model.network, "cpu", dtype, convolution), layout, normals), graph
        )

        builder = trt.Builder(logger(trt))
        network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
        parser = trt.OnnxParser(network, logger(trt))
        if not parser.parse_from_file(str(graph)):
            causes = "; ".join(str(parser.get_error(i)) for i in range(parser.num_errors))
            raise EngineError(f"TensorRT {trt.__version__} cannot read the network: {causes}")
        config = builder.create_builder_config()
        config.profiling_verbosity = trt.ProfilingVerbosity.DETAILED  # names layers for profilers
        plan = builder.build_serialized_network(network, config)
        if plan is None:
            raise EngineError(
                f"TensorRT {trt.__version__} could not build the engine; its own messages say why"
            )
        path.write_bytes(plan)


class _Runner:
    def __init__(self, trt: Any, path: Path, device: str) -> None:
        self._runtime = trt.Runtime(logger(trt))  # must outlive the engine, and that its context
        self._engine = self._runtime.deserialize_cuda_engine(path.read_bytes())
        if self._engine is None:
            raise RuntimeError("TensorRT cannot load it")
        self._context = self._engine.create_execution_context()
        if self._context is None:
            raise EngineError("TensorRT has too little GPU memory to run the engine; lower tokens")
        names = [self._engine.get_tensor_name(i) for i in range(self._engine.num_io_tensors)]
        self._shapes = {n: tuple(self._engine.get_tensor_shape(n)) for n in names if n != "views"}
        self._device = device
        self._stream = torch.cuda.Stream(device)  # on the default one, TensorRT adds its own waits

    def __call__(self, views: Tensor) -> Prediction:
        # Fresh tensors are aligned as TensorRT needs, and leave earlier results untouched.
        outputs = {
            n: torch.empty(s, dtype=torch.float32, device=self._device)
            for n, s in self._shapes.items()
        }
        tensors = outputs | {"views": views.clone(memory_format=torch.contiguous_format)}
        with torch.cuda.device(self._device):
            bound = [self._context.set_tensor_address(n, t.data_ptr()) for n, t in tensors.items()]
            self._stream.wait_stream(torch.cuda.current_stream())
            if not (all(bound) and self._context.execute_async_v3(self._stream.cuda_stream)):
                raise EngineError("TensorRT could not run the engine; its own messages say why")
            torch.cuda.current_stream().wait_stream(self._stream)
        return Prediction(**outputs)


@cache
def logger(trt: Any) -> Any:
    """TensorRT keeps the first one that it is given, for the life of the process."""
    return trt.Logger(trt.Logger.WARNING)


def import_tensorrt() -> Any:
    try:
        import tensorrt
    except (ImportError, OSError) as error:
        raise EngineError(
            f"TensorRT cannot be imported ({error}); pip install tensorrt, or on a Jetson use "
            "JetPack's, in a virtual environment made with --system-site-packages"
        ) from error
    if tuple(map(int, tensorrt.__version__.split(".")[:2])) < OLDEST:
        raise EngineError(f"TensorRT {tensorrt.__version__} is too old; 10.3 or later is needed")
    return tensorrt
