"""Times `large` against the authors' code one after the other, on the same weights.

python benchmarks/authors.py FILE.pt AUTHORS_CHECKOUT [cpu|cuda]

FILE.pt may hold the random weights of tests/recipe.py, which cost the same arithmetic.
Their requirements must be importable; `flash_attn` may be a stand-in that calls PyTorch's
attention. Each row is a fresh process, and leaves out its first call.
"""

import logging
import math
import runpy
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import torch

from depthmaster_core import DepthEstimator, Equirect, Pinhole
from depthmaster_core.canonical.cube import CubeCanonicalizer
from depthmaster_core.canonical.source import Source
from depthmaster_core.model.precision import DTYPES
from depthmaster_core.resampling import resize
from depthmaster_core.scene import room
from depthmaster_core.timing import peak_memory
from depthmaster_core.views import Prediction, face_rays

WEIGHTS, CHECKOUT, DEVICE = (*sys.argv[1:], "cpu")[:3]
PANORAMA, PHOTO, TOKENS, FACE = Equirect(2048, 1024), Pinhole.centred(400, 640, 480), 1369, 518
ON_A_CPU = [  # what, how often, and by whom
    ("projections", 15, ["theirs fp32", "ours fp32"]),
    ("photo", 3, ["theirs fp32", "ours auto"]),
    ("panorama", 1, ["theirs fp32", "theirs bf16", "ours auto"]),
]
ON_A_GPU = [  # their code's own setting there is fp16
    ("panorama", 31, ["theirs fp16", "ours auto"]),
    ("photo", 31, ["theirs fp16", "ours auto"]),
]
Work = Callable[[], np.ndarray]


def picture(kind: str) -> np.ndarray:
    if kind == "photo":
        return room().render(PHOTO)[0]
    return resize(room().render(Equirect(1024, 512))[0], PANORAMA.width, PANORAMA.height)


def ours(kind: str, precision: str) -> Work:
    rgb = picture(kind)
    if kind == "projections":
        cube, rays = CubeCanonicalizer(Source(PANORAMA), TOKENS, PANORAMA), face_rays(FACE)
        finite = np.ones(rays.shape[:-1], np.float32)
        return lambda: (
            cube.sample(rgb),
            cube.to_image(cube.restore(Prediction(rays, finite)).distance),
        )[1]
    estimator = DepthEstimator(WEIGHTS, device=DEVICE, precision=precision, tokens=TOKENS)
    return lambda: estimator(rgb, PANORAMA if kind == "panorama" else PHOTO).unmasked_distance()


def theirs(kind: str, precision: str) -> Work:
    sys.path[:0] = [CHECKOUT, str(Path(CHECKOUT, "eval_panorama"))]
    code: dict[str, Any] = runpy.run_path(str(Path(CHECKOUT, "eval_panorama/eval.py")))
    frame, rays = torch.from_numpy(picture(kind)), torch.from_numpy(face_rays(FACE))
    model = None if kind == "projections" else code["DepthMasterModel"].from_pretrained(WEIGHTS)
    model = model and model.to(DEVICE).eval()

    @torch.inference_mode()
    def work() -> np.ndarray:
        rgb = frame.to(DEVICE).permute(2, 0, 1)
        if kind == "photo":
            fov = math.degrees(2 * math.atan(PHOTO.width / PHOTO.fx / 2))
            found = model.infer(
                rgb / 255, TOKENS, apply_mask=False, fov_x=fov, use_fp16=precision == "fp16"
            )
            return found["depth"].cpu().numpy()
        faces, points = code["erp_to_cubemap_gpu"](rgb[None] / 255, FACE), rays
        if model:
            poses, lens = code["_get_camera_params_cached"](95.0, FACE, faces.device, torch.float32)
            with torch.autocast(DEVICE, DTYPES[precision], enabled=precision != "fp32"):
                raw = model(
                    faces, 0, camera_type="Panorama", W2C=poses[None], intrinsics=lens[None]
                )
            points = raw["pts3d"].float().squeeze(0) * raw["metric_scale"].float()
        return (
            code["cubemap_to_erp_gpu"](points.norm(dim=-1), PANORAMA.height, PANORAMA.width)
            .cpu()
            .numpy()
        )

    return work


def measure(program: str, kind: str, precision: str, repeats: int) -> tuple[float, int, np.ndarray]:
    logging.basicConfig()
    logging.getLogger("depthmaster_core").setLevel(logging.INFO)
    work, times = globals()[program](kind, precision), []
    for _ in range(1 + repeats):
        start = time.perf_counter()
        answer = work()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:] or times), peak_memory("cpu")["process"], answer


def in_new_process(*arguments: Any) -> tuple[float, int, np.ndarray]:
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        return fresh.submit(measure, *arguments).result()


if __name__ == "__main__":
    print("| Work | Program | Seconds | Peak GB | From theirs, at the median |")
    for kind, repeats, rows in ON_A_CPU if DEVICE == "cpu" else ON_A_GPU:
        exact = None
        for program, precision in map(str.split, rows):
            if program == "ours" and DEVICE == "cpu":
                in_new_process(program, kind, precision, 0)  # builds the engine, if need be
            seconds, peak, answer = in_new_process(program, kind, precision, repeats)
            exact = answer if exact is None else exact
            # No camera fits random heads, so a photo's depth is not compared.
            gap = f"{np.median(np.abs(answer / exact - 1)):.2%}" if kind == "panorama" else ""
            figures = f"{seconds:.4f} | {peak / 1e9:.2f} | {gap}"
            print(f"| {kind} | {program}, {precision} | {figures} |", flush=True)
