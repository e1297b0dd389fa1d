"""Runs `depthmaster bench` for a panorama and a photo, on each back end that this GPU has.

python benchmarks/gpu.py [MODEL]
"""

import subprocess
import sys
from importlib.util import find_spec

import torch

if __name__ == "__main__":
    if not torch.cuda.is_available():
        print("skipped: no CUDA device")
        sys.exit()
    print(torch.cuda.get_device_name(), flush=True)
    model = sys.argv[1] if len(sys.argv) > 1 else "large"
    for backend in ["torch", "tensorrt"] if find_spec("tensorrt") else ["torch"]:
        for camera in ("equirect", "pinhole"):
            options = ["--model", model, "--backend", backend, "--camera", camera]
            subprocess.run(["depthmaster", "bench", "--device", "cuda", *options], check=True)
