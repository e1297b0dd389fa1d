"""From the user's words to a back end."""

import logging
import re
from importlib.util import find_spec

import torch

from depthmaster_core.backends.backend import Backend
from depthmaster_core.backends.openvino import OpenVinoBackend
from depthmaster_core.backends.pytorch import TorchBackend
from depthmaster_core.errors import DepthMasterError

log = logging.getLogger(__name__)

BACKENDS = ("auto", "torch", "openvino")
PRECISIONS = ("auto", "fp32", "bf16", "fp16")
_OPENVINO_NEEDS = ("openvino", "onnx", "onnxscript")


def select_backend(backend: str, device: str, precision: str) -> Backend:
    """`auto` is the fastest that is installed: PyTorch on CUDA, then OpenVINO, then PyTorch."""
    backend, device, precision = backend.lower(), device.lower(), precision.lower()
    for setting, value, choices in (
        ("backend", backend, BACKENDS),
        ("precision", precision, PRECISIONS),
    ):
        if value not in choices:
            raise DepthMasterError(
                f"{setting} {value} is not available; use one of {', '.join(choices)}"
            )
    if device == "auto":
        device = "cuda" if backend != "openvino" and torch.cuda.is_available() else "cpu"
    if device != "cpu":
        if backend == "openvino":
            raise DepthMasterError(
                f"openvino runs on the cpu, not on {device}; set the device to auto"
            )
        _check_cuda(device)
    elif backend != "torch":
        missing = [name for name in _OPENVINO_NEEDS if find_spec(name) is None]
        if not missing:
            return OpenVinoBackend(precision)
        cure = f"pip install {' '.join(missing)}"
        if backend == "openvino":
            raise DepthMasterError(f"the openvino back end is not installed; {cure}")
        log.info("OpenVINO would be several times faster on this CPU; %s", cure)
    return TorchBackend(device, precision)


def _check_cuda(device: str) -> None:
    match = re.fullmatch(r"cuda(?::(\d+))?", device)
    if not match:
        raise DepthMasterError(f"device {device} is not available; use auto, cpu, cuda or cuda:N")
    if int(match[1] or 0) >= (count := torch.cuda.device_count()):
        raise DepthMasterError(
            f"device is {device}, but PyTorch sees {count} CUDA devices; set it to auto"
        )
