"""How long each stage of a frame takes, and how much memory."""

import gc
import resource
import statistics
import time
import timeit
from collections import defaultdict
from collections.abc import Callable, Iterable

import numpy as np
import torch

from depthmaster_core.cameras.camera import Camera
from depthmaster_core.estimator import DepthEstimator
from depthmaster_core.products.cloud import MAX_POINTS, point_cloud


def median_ms(work: Callable[[], object], repeats: int = 11) -> float:
    return 1000 * statistics.median(timeit.repeat(work, gc.enable, number=1, repeat=repeats))


def stage_times(
    estimator: DepthEstimator, frames: Iterable[np.ndarray], camera: Camera | None
) -> dict[str, list[float]]:
    """Seconds for each frame, by stage and in total, from an array to its distance and cloud."""
    times, marks = defaultdict(list), [0.0]

    def done(stage: str) -> None:
        if estimator.backend.device != "cpu":
            torch.cuda.synchronize(estimator.backend.device)
        marks.append(time.perf_counter())
        times[stage].append(marks[-1] - marks[-2])

    for rgb in frames:
        marks[:] = [time.perf_counter()]
        result = estimator.stream(camera)(rgb, done=done)
        _ = result.distance
        done("distance")
        point_cloud(result, max_points=MAX_POINTS)
        done("cloud")
        times["total"].append(marks[-1] - marks[0])
    return times


def peak_memory(device: str) -> dict[str, int]:
    """Bytes, since the process began. TensorRT's own GPU memory is not among PyTorch's."""
    peaks = {"process": 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss}
    if device != "cpu":
        peaks["PyTorch on the GPU"] = torch.cuda.max_memory_reserved(device)
    return peaks
