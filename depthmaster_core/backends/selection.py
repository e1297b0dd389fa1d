"""From the user's words to back ends."""

import logging
import re
from importlib.util import find_spec

import cv2
import torch

from depthmaster_core.backends.backend import Backend, EngineError
from depthmaster_core.backends.openvino import OpenVinoBackend
from depthmaster_core.backends.pytorch import TorchBackend
from depthmaster_core.backends.tensorrt import TensorRtBackend, import_tensorrt
from depthmaster_core.errors import DepthMasterError

log = logging.getLogger(__name__)

BACKENDS = ("auto", "torch", "openvino", "tensorrt")
PRECISIONS = ("auto", "fp32", "bf16", "fp16", "int8")
_OPENVINO_NEEDS = ("openvino", "onnx", "onnxscript")


def select_backends(
    backend: str, device: str, precision: str, threads: int | None = None
) -> list[Backend]:
    """The one that the user named; or for `auto`, all that could serve, with the fastest first."""
    backend, device, precision = backend.lower(), device.lower(), precision.lower()
    for setting, value, choices in (
        ("backend", backend, BACKENDS),
        ("precision", precision, PRECISIONS),
    ):
        if value not in choices:
            raise DepthMasterError(
                f"{setting} {value} is not available; use one of {', '.join(choices)}"
            )
    if backend == "auto" and precision == "int8":
        backend = "openvino"
    device = _device(backend, device)
    if threads is not None:
        if threads < 1:
            raise DepthMasterError(f"threads is {threads}, but must be at least 1")
        torch.set_num_threads(threads)
        cv2.setNumThreads(threads)
    if backend == "torch":
        return [TorchBackend(device, precision)]
    if backend != "auto":
        return [_compiling(device, precision, threads)]

    found: list[Backend] = []
    for choice in (precision, "fp32") if precision == "auto" and device == "cpu" else (precision,):
        try:
            found.append(_compiling(device, choice, threads))
        except EngineError as error:
            log.info("a faster back end could be had: %s", error)
            break
    found.append(TorchBackend(device, precision))
    if precision == "auto":
        found.append(TorchBackend(device, "fp32"))
    return list({str(candidate): candidate for candidate in found}.values())


def _compiling(device: str, precision: str, threads: int | None) -> Backend:
    """The back end that builds engines for that device."""
    needs = _OPENVINO_NEEDS if device == "cpu" else _OPENVINO_NEEDS[1:]
    if missing := [name for name in needs if find_spec(name) is None]:
        raise EngineError(
            f"the {'openvino' if device == 'cpu' else 'tensorrt'} back end is not installed; "
            f"pip install {' '.join(missing)}"
        )
    if device == "cpu":
        return OpenVinoBackend(precision, threads)
    return TensorRtBackend(import_tensorrt(), device, precision)


def _device(backend: str, device: str) -> str:
    if device == "auto":
        on_gpu = backend == "tensorrt" or (backend != "openvino" and torch.cuda.is_available())
        device = "cuda" if on_gpu else "cpu"
    if device == "cpu":
        if backend == "tensorrt":
            raise DepthMasterError("tensorrt runs on cuda, not on the cpu; set the device to auto")
        return device
    if backend == "openvino":
        raise DepthMasterError(f"openvino runs on the cpu, not on {device}; set the device to auto")
    match = re.fullmatch(r"cuda(?::(\d+))?", device)
    if not match:
        raise DepthMasterError(f"device {device} is not available; use auto, cpu, cuda or cuda:N")
    if int(match[1] or 0) >= (count := torch.cuda.device_count()):
        raise DepthMasterError(
            f"{device} is needed, but PyTorch sees {count} CUDA devices; "
            "set the device and the back end to auto"
        )
    return device
