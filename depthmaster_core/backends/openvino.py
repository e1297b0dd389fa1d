"""OpenVINO, the fast path on a CPU."""

import contextlib
import importlib
import io
import logging
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from depthmaster_core.backends.backend import Backend, Engine
from depthmaster_core.backends.cache import cached_engine
from depthmaster_core.backends.export import export_onnx
from depthmaster_core.backends.quantization import quantized
from depthmaster_core.backends.verification import verify
from depthmaster_core.errors import DepthMasterError
from depthmaster_core.model.loading import Model
from depthmaster_core.model.network import Inference
from depthmaster_core.model.precision import DTYPES, converted
from depthmaster_core.views import Layout, Prediction

_HINTS = {"fp32": "f32", "bf16": "bf16", "fp16": "f16"}


def import_quietly(name: str) -> Any:
    """OpenVINO or NNCF, imported without the usage reports that they otherwise send.

    With their telemetry package hidden they bind a silent stub. The user's settings are untouched.
    """
    telemetry = sys.modules.get("openvino_telemetry")
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    try:
        return importlib.import_module(name)
    finally:
        del sys.modules["openvino_telemetry"]
        if telemetry:
            sys.modules["openvino_telemetry"] = telemetry


class OpenVinoBackend(Backend):
    name, device = "openvino", "cpu"

    def __init__(self, precision: str, threads: int | None = None) -> None:
        self._openvino = import_quietly("openvino")
        self._core = self._openvino.Core()
        self._abilities = self._core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        fastest = "bf16" if "BF16" in self._abilities else "fp32"
        precision = fastest if precision == "auto" else precision
        if precision == "int8" and find_spec("nncf") is None:
            raise DepthMasterError("int8 needs NNCF; pip install nncf")
        if precision.upper() not in self._abilities:
            raise DepthMasterError(f"this processor has no {precision}; set the precision to auto")
        self.precision = precision
        hint = _HINTS[fastest if precision == "int8" else precision]
        self._settings = {
            # A graph that is itself in bf16 is half the size, and keeps its sums in fp32.
            "INFERENCE_PRECISION_HINT": self._openvino.Type.dynamic
            if precision == "bf16"
            else hint,
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_NUM_THREADS": threads or 0,
            "ENABLE_CPU_PINNING": False,  # a robot's cores are shared
        }

    def engine(self, model: Model, layout: Layout, normals: bool) -> Engine:
        def build(path: Path) -> None:
            graph, dtype = (
                path.with_suffix(".onnx"),
                DTYPES["bf16" if self.precision == "bf16" else "fp32"],
            )
            export_onnx(
                Inference(converted(model.network, "cpu", dtype, dtype), layout, normals), graph
            )
            network = self._core.read_model(graph)
            if self.precision == "int8":
                nncf = import_quietly("nncf")
                with contextlib.redirect_stdout(io.StringIO()):  # its progress bars
                    nncf.set_log_level(logging.ERROR)
                    network = quantized(nncf, network, model.network.config, layout)
            compiled = self._core.compile_model(network, "CPU", self._settings)
            path.write_bytes(compiled.export_model().getbuffer())

        processor = self._core.get_property("CPU", "FULL_DEVICE_NAME"), self._abilities
        return cached_engine(
            f"openvino-{layout}-{self.precision}",
            (
                model.digest,
                normals and model.network.predicts_normals(layout),
                self._openvino.__version__,
                processor,
            ),
            build,
            self._load,
            lambda engine: verify(self, engine, model, layout, normals),
        )

    def _load(self, path: Path) -> Engine:
        # OpenVINO uses this memory in place. A mapped file could be paged out between frames.
        blob = self._openvino.Tensor(np.fromfile(path, np.uint8), shared_memory=True)
        request = self._core.import_model(blob, "CPU", self._settings).create_infer_request()

        def run(views: np.ndarray, _kept: object = blob) -> Prediction:
            return Prediction(*request.infer([views], share_inputs=True).to_tuple())

        return run
