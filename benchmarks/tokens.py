"""Accuracy, scale drift and speed of a model at three values of `tokens`, as a Markdown table.

python benchmarks/tokens.py [MODEL]

Reads data/rgbd/nyu/val and data/generated/val. The drift is the median ratio of a frame's metres to
those at the default, on every fourth sample.
"""

import sys
import time
from pathlib import Path

import numpy as np

from depthmaster_core import DepthEstimator
from depthmaster_training.data.datasets import Dataset
from depthmaster_training.scoring.summary import summary

TOKENS, DEFAULT = (196, 324, 576), 324
FOLDERS = {"NYU": "data/rgbd/nyu/val", "Generated panoramas": "data/generated/val"}


def rows(estimators: dict[int, DepthEstimator], dataset: Dataset) -> list[str]:
    """The estimators take each sample in turn, so that the machine's load falls on all alike."""
    drifts, times = ({tokens: [] for tokens in estimators} for _ in range(2))
    for sample in map(dataset.read, range(0, len(dataset), 4)):
        found = {}
        for tokens, estimator in estimators.items():
            start = time.perf_counter()
            found[tokens] = estimator(sample.rgb, sample.camera).unmasked_distance()
            times[tokens].append(time.perf_counter() - start)
        for tokens, distance in found.items():
            drifts[tokens].append(np.median((distance / found[DEFAULT])[np.isfinite(sample.range)]))
    cells = "{} | {:.3f} | {:.3f} | {:.3f} | {:+.1%} | {:.0f}"
    return [
        cells.format(
            tokens,
            *summary(estimator, dataset, range(len(dataset))),
            np.median(drifts[tokens]) - 1,
            1000 * np.median(times[tokens]),
        )
        for tokens, estimator in estimators.items()
    ]


if __name__ == "__main__":
    model = (*sys.argv[1:], "small")[0]
    estimators = {tokens: DepthEstimator(model, tokens=tokens) for tokens in TOKENS}
    print("| Data | `tokens` | AbsRel | δ₁ | Up to scale | Scale drift | ms |")
    print("|---" + "|--:" * 6 + "|")
    for name, folder in FOLDERS.items():
        for row in rows(estimators, Dataset(Path(folder))):
            print(f"| {name} | {row} |", flush=True)
