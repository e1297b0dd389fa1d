"""The one ONNX export."""

import logging
import warnings
from pathlib import Path

import torch

from depthmaster_core.model.network import Inference

OPSET = 20  # the newest that TensorRT 10 reads


def export_onnx(inference: Inference, path: Path) -> None:
    """Write the graph with fixed shapes, and its weights beside it."""
    # The exporter reports on optional packages and on its own internals, which no user can act on.
    for name in ("torch.onnx", "onnxscript", "onnx_ir"):
        logging.getLogger(name).setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            inference,
            (torch.zeros(inference.layout.shape, dtype=torch.uint8),),
            path,
            input_names=["views"],
            output_names=inference.output_names,
            opset_version=OPSET,
            dynamo=True,
            external_data=True,
            verbose=False,
        )
