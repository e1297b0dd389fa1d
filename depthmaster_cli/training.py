"""`depthmaster train`."""

import math
from pathlib import Path
from typing import Annotated

import typer

from depthmaster_cli.terminal import console, needing, progress, say

_SCORED = 200  # samples, at most


def train(
    config: Annotated[
        Path, typer.Argument(help="A YAML recipe, such as config/training/small.yaml.")
    ],
    overrides: Annotated[
        list[str] | None, typer.Argument(help="Changes to it, as in optimizer.rate=1e-4.")
    ] = None,
) -> None:
    """Train a model. A run that was stopped resumes from its last checkpoint."""
    with needing("train"):
        from depthmaster_training.recipes import load_recipe

        recipe = load_recipe(config, overrides or [])
        from depthmaster_training import trainer
    _score("before", recipe.start.model, recipe.data.validation)
    model = trainer.train(recipe, console)
    _score("after", model, recipe.data.validation)
    say(f"wrote {model}")


def _score(when: str, model: str | Path | None, data: Path | None) -> None:
    from lightning.pytorch.utilities import rank_zero_only

    from depthmaster_core import DepthEstimator
    from depthmaster_training.data.datasets import Dataset
    from depthmaster_training.scoring.summary import summary

    dataset = data and Dataset(data)
    if model and dataset and getattr(rank_zero_only, "rank", 0) == 0:
        some = progress(range(0, len(dataset), math.ceil(len(dataset) / _SCORED)), "scoring")
        estimator = DepthEstimator(model, "torch", precision="fp32")
        print(f"{when}: {summary(estimator, dataset, some)}")
