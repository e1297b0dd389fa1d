"""OpenVINO, the fast path on a CPU."""

import importlib
import io
import sys
from pathlib import Path
from typing import Any

import numpy as np

from depthmaster_core.backends.backend import Backend, Engine
from depthmaster_core.backends.cache import cached_engine
from depthmaster_core.backends.export import export_onnx
from depthmaster_core.errors import DepthMasterError
from depthmaster_core.model.loading import Model
from depthmaster_core.model.network import Inference
from depthmaster_core.views import Layout, Prediction

_HINTS = {"fp32": "f32", "bf16": "bf16", "fp16": "f16"}


def import_openvino() -> Any:
    """The module, imported without the usage report that it otherwise sends.

    With its telemetry package hidden it binds a silent stub. The user's settings are untouched.
    """
    telemetry = sys.modules.get("openvino_telemetry")
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    try:
        return importlib.import_module("openvino")
    finally:
        del sys.modules["openvino_telemetry"]
        if telemetry:
            sys.modules["openvino_telemetry"] = telemetry


class OpenVinoBackend(Backend):
    name, device = "openvino", "cpu"

    def __init__(self, precision: str) -> None:
        self._openvino = import_openvino()
        self._core = self._openvino.Core()
        self._abilities = self._core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        if precision == "auto":
            precision = "bf16" if "BF16" in self._abilities else "fp32"
        if precision.upper() not in self._abilities:
            raise DepthMasterError(f"this processor has no {precision}; set the precision to auto")
        self.precision = precision

    def engine(self, model: Model, layout: Layout, normals: bool) -> Engine:
        inference = Inference(model.network, layout, normals)
        settings = {
            "INFERENCE_PRECISION_HINT": _HINTS[self.precision],
            "PERFORMANCE_HINT": "LATENCY",
        }

        def build(path: Path) -> None:
            graph = path.with_suffix(".onnx")
            export_onnx(inference, graph)
            path.write_bytes(
                self._core.compile_model(graph, "CPU", settings).export_model().getbuffer()
            )

        def load(path: Path) -> Any:
            return self._core.import_model(io.BytesIO(path.read_bytes()), "CPU", settings)

        processor = self._core.get_property("CPU", "FULL_DEVICE_NAME"), self._abilities
        key = model.digest, inference.output_names, self._openvino.__version__, processor
        request = cached_engine(
            f"openvino-{layout}-{self.precision}", key, build, load
        ).create_infer_request()

        def run(views: np.ndarray) -> Prediction:
            return Prediction(*request.infer([views], share_inputs=True).to_tuple())

        return run
