"""Judges reduced precision on the real DINOv2 ViT-L, through a depth read-out fitted in fp32.

python benchmarks/large_precision.py TRAIN VALIDATION

Random heads magnify any change in the features. This read-out, a ridge regression from the four
taps to log range, uses them as a trained head would.
"""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from depthmaster_core.backends.openvino import import_quietly
from depthmaster_core.model.network import Network
from depthmaster_core.model.precision import DTYPES, converted
from depthmaster_core.resampling import shrink
from depthmaster_core.views import Layout
from depthmaster_training.config import Start
from depthmaster_training.data.datasets import Dataset
from depthmaster_training.starting import starting_network

LAYOUT = Layout(1, 12, 16)
AS_PRETRAINED = {"rope": "none", "conditioning": "directions", "transposed_positions": False}


class Features(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.backbone, self.tables = network.backbone, network.tables(LAYOUT)

    def forward(self, views: Tensor) -> Tensor:
        taps = self.backbone(views.float()[None], self.tables)
        return torch.cat([F.layer_norm(tap[0, 1:], tap.shape[2:]) for tap in taps], dim=1)


def examples(folder: str, count: int) -> tuple[list[Tensor], Tensor]:
    dataset = Dataset(Path(folder))
    samples = [dataset.read(index * len(dataset) // count) for index in range(count)]
    views = [torch.from_numpy(shrink(s.rgb, LAYOUT.width, LAYOUT.height))[None] for s in samples]
    ranges = np.stack([shrink(s.range, LAYOUT.columns, LAYOUT.rows) for s in samples])
    return views, torch.from_numpy(ranges).log().flatten()


def through_openvino(features: Features, views: Tensor) -> Callable[[Tensor], Tensor]:
    with tempfile.TemporaryDirectory() as folder:
        torch.onnx.export(
            features, (views,), f"{folder}/taps.onnx", opset_version=20, verbose=False
        )
        core = import_quietly("openvino").Core()
        engine = core.compile_model(
            f"{folder}/taps.onnx", "CPU", {"INFERENCE_PRECISION_HINT": "bf16"}
        )
    return lambda views: torch.from_numpy(engine([views.numpy()])[0])


if __name__ == "__main__":
    torch.set_grad_enabled(False)
    network = starting_network(Start(changes=AS_PRETRAINED)).requires_grad_(False)
    exact, (views, true) = Features(network).eval(), examples(sys.argv[1], 24)
    x, y = torch.cat([exact(one) for one in views])[true.isfinite()], true[true.isfinite()]
    readout = x.T @ torch.linalg.solve(x @ x.T + 1000 * torch.eye(len(x)), y - y.mean())

    views, true = examples(sys.argv[2], 8)
    runs: dict[str, Callable[[Tensor], Tensor]] = {"PyTorch fp32": exact}
    for name in ("bf16", "fp16"):
        runs[f"PyTorch {name}"] = Features(converted(network, "cpu", DTYPES[name], DTYPES[name]))
    runs["OpenVINO bf16"], first = through_openvino(exact, views[0]), None
    print("| Run | AbsRel | From fp32, at the median |")
    for name, run in runs.items():
        found = torch.cat([run(one) for one in views]) @ readout + y.mean()
        first = found if first is None else first
        error, gap = ((found - other).expm1().abs() for other in (true, first))
        print(f"| {name} | {error[true.isfinite()].mean():.4f} | {gap.median():.2%} |", flush=True)
