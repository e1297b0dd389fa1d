"""PyTorch, on a CPU or a CUDA device."""

import numpy as np
import torch

from depthmaster_core.backends.backend import Backend, Engine
from depthmaster_core.model.loading import Model
from depthmaster_core.model.network import Inference
from depthmaster_core.views import Layout, Prediction

_HALVES = {"bf16": torch.bfloat16, "fp16": torch.float16}


class TorchBackend(Backend):
    name = "torch"

    def __init__(self, device: str, precision: str) -> None:
        if precision == "auto" and device == "cpu":
            precision = "fp32"
        elif precision == "auto":
            # The authors trained in bf16, which GPUs have had since Ampere.
            precision = "bf16" if torch.cuda.get_device_capability(device)[0] >= 8 else "fp16"
        self.device, self.precision = device, precision

    def engine(self, model: Model, layout: Layout, normals: bool) -> Engine:
        device, half = torch.device(self.device), _HALVES.get(self.precision)
        inference = Inference(model.network.to(device), layout, normals)

        def run(views: np.ndarray) -> Prediction:
            with (
                torch.inference_mode(),
                torch.autocast(device.type, half, enabled=half is not None),
            ):
                fields = inference(torch.from_numpy(views).to(device))
            return Prediction(*(field.float().contiguous().cpu().numpy() for field in fields))

        return run
