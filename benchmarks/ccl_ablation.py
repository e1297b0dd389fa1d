"""Trains `small` briefly on panoramas, with and without CCL, and compares the faces' overlaps.

python benchmarks/ccl_ablation.py TRAIN VALIDATION
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from rich.console import Console

from depthmaster_core.model.loading import load_model
from depthmaster_core.views import Layout, face_rays
from depthmaster_training.data.datasets import Dataset
from depthmaster_training.data.viewpoints import look
from depthmaster_training.losses.correspondence import correspondence_loss
from depthmaster_training.losses.log_range import metric_loss, seam_loss
from depthmaster_training.recipes import load_recipe
from depthmaster_training.trainer import train

RECIPE = Path(__file__).parents[1] / "config/training/small.yaml"
STEPS, TOKENS = 250, 144


@torch.no_grad()
def disagreement(model: Path, dataset: Dataset) -> np.ndarray:
    """Means of: 1 − cos of features, and |log range| between faces and against the truth."""
    network, layout, rows = load_model(model).network, Layout.cube(TOKENS), []
    for _, sample in dataset.readable(range(len(dataset))):
        rgb, true = map(torch.from_numpy, look(sample, face_rays(layout.width)))
        output, valid = network(rgb[None]), true.isfinite()
        error = (output.points[0].norm(dim=-1) * output.scale / true.where(valid, 1)).log()
        features = correspondence_loss(output.taps, layout.rows, cosine=True)
        rows.append(
            [features, *(loss(error[None], valid[None])[0] for loss in (seam_loss, metric_loss))]
        )
    return np.mean(rows, axis=0)


if __name__ == "__main__":
    print("| CCL weight | Seed | Features | Range between faces | Range against truth |")
    for seed in (0, 1):
        for ccl in (0, 0.2):
            with tempfile.TemporaryDirectory() as out:
                changes = [f"out={out}", f"seed={seed}", f"steps={STEPS}", "data.photos=[]"]
                changes += [
                    f"data.panoramas=[{{path: {sys.argv[1]}}}]",
                    f"start.changes.tokens={TOKENS}",
                ]
                changes += [
                    f"loss.weights.ccl={ccl}",
                    "loss.weights.seam=0",
                    "data.first_tokens=null",
                    "start.tensors=null",
                    "data.fisheyes=0",
                ]
                model = train(load_recipe(RECIPE, changes), Console(quiet=True))
                found = disagreement(model, Dataset(Path(sys.argv[2])))
            print(f"| {ccl} | {seed} |", " | ".join(f"{x:.4f}" for x in found), "|", flush=True)
