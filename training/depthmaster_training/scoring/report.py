"""A data set's scores, and the files that show them."""

import csv
import json
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np

from depthmaster_core.files import atomic, write_image
from depthmaster_core.products.pictures import colored
from depthmaster_training.data.sample import Sample
from depthmaster_training.scoring.metrics import averaged
from depthmaster_training.scoring.protocols import Scores

_WHITE_AT = 0.5  # the relative error that ends the scale of a picture


class Report:
    def __init__(self, worst: int) -> None:
        self.samples: dict[str, Scores] = {}
        self._count = worst
        self._worst: list[tuple[float, str, np.ndarray]] = []

    def add(self, name: str, scores: Scores, sample: Sample, predicted: np.ndarray) -> None:
        self.samples[name] = scores
        error = scores.get("depth_metric", scores["depth_scale_invariant"])["rel"]
        if sum(kept >= error for kept, _, _ in self._worst) < self._count:
            self._worst.append((error, name, _picture(sample, predicted, "depth_metric" in scores)))
            self._worst = sorted(self._worst, key=lambda kept: -kept[0])[: self._count]

    def scores(self) -> Scores:
        return mean_scores(self.samples.values())

    def write(self, folder: Path) -> None:
        """`scores.json`, `samples.csv` and `worst_N.jpg`, whose N the table's last column gives."""
        write_json(folder / "scores.json", self.scores())
        ranks = {name: rank for rank, (_, name, _) in enumerate(self._worst, 1)}
        for rank, (_, _, picture) in enumerate(self._worst, 1):
            write_image(folder / f"worst_{rank}.jpg", picture)
        keys = [(column, metric) for column, errors in self.scores().items() for metric in errors]
        with atomic(folder / "samples.csv") as path, path.open("w", newline="") as file:
            table = csv.writer(file)
            table.writerow(["sample", *map(".".join, keys), "worst"])
            for name, scores in self.samples.items():
                values = (scores.get(column, {}).get(metric) for column, metric in keys)
                table.writerow([name, *values, ranks.get(name)])


def mean_scores(scores: Iterable[Scores]) -> Scores:
    """Each column over those that have it, unweighted."""
    columns: dict[str, list[dict[str, float]]] = {}
    for one in scores:
        for column, errors in one.items():
            columns.setdefault(column, []).append(errors)
    return {column: averaged(errors) for column, errors in columns.items()}


def write_json(path: Path, scores: object) -> None:
    with atomic(path) as scratch:
        scratch.write_text(json.dumps(scores, indent=2) + "\n")


def _picture(sample: Sample, predicted: np.ndarray, metric: bool) -> np.ndarray:
    """The photo and the relative error, over the truth and the prediction."""
    truth = sample.distance
    ratio = predicted / np.where(np.isfinite(truth), truth, np.nan)
    unit = 1 if metric or np.isnan(ratio).all() else np.nanmedian(ratio)
    error = np.nan_to_num(np.minimum(np.abs(ratio / unit - 1) / _WHITE_AT, 1))
    heat = cv2.applyColorMap((255 * error).astype(np.uint8), cv2.COLORMAP_HOT)[..., ::-1]
    return np.vstack([np.hstack([sample.rgb, heat]), colored(np.hstack([truth, predicted / unit]))])
