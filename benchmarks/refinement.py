"""Spoils the depth of generated views, refines it, and compares both with the truth.

PYTHONPATH=tests python benchmarks/refinement.py
"""

import time

import numpy as np

from depthmaster_core import DepthEstimator, Equirect, Pinhole
from depthmaster_training.data.sample import Sample
from depthmaster_training.refinement.refine import Settings, refine
from depthmaster_training.rendering.panoramas import KINDS
from depthmaster_training.rendering.stage import Stage
from depthmaster_training.rendering.textures import Textures
from depthmaster_training.rendering.tracer import Tracer
from spoiling import guessed, measured, near_edges


def scores(truth: Sample, predicted: np.ndarray, rng: np.random.Generator) -> list[float]:
    true = np.where(np.isfinite(truth.distance), truth.distance, np.nan)
    before, start = measured(true, rng), time.perf_counter()
    sample = Sample.from_distance(truth.rgb, before, truth.camera)
    after, seconds = refine(sample, predicted, Settings()).distance, time.perf_counter() - start
    edges = near_edges(true) & np.isfinite(before)
    kept = edges & np.isfinite(after)
    old, new = (np.abs(field / true - 1)[kept].mean() for field in (before, after))
    return [old, new, kept.sum() / edges.sum(), abs(np.nanmean(after / true) - 1), seconds]


if __name__ == "__main__":
    small, rng = DepthEstimator("small"), np.random.default_rng(0)
    print("| View | Prediction | Edge error before | after | Kept | Worst scale error | Seconds |")
    for camera in (Pinhole.centred(500, 640, 480), Equirect(1024, 512)):
        rows: dict[str, list[list[float]]] = {"sharp": [], "small": []}
        for index, build in enumerate(KINDS):
            build(stage := Stage((9, index), Textures()))
            truth = Tracer(stage).render(camera, 1.0)
            if not near_edges(np.where(np.isinf(truth.range), np.nan, truth.distance)).any():
                continue
            rows["sharp"].append(scores(truth, guessed(truth.distance, rng), rng))
            rows["small"].append(scores(truth, small(truth.rgb, camera).distance, rng))
        for name, found in rows.items():
            means, worst = np.mean(found, axis=0), np.max(found, axis=0)
            cells = " | ".join(f"{x:.1%}" for x in (*means[:3], worst[3]))
            print(f"| {type(camera).__name__} | {name} | {cells} | {means[4]:.1f} |")
