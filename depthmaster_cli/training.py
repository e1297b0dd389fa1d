"""`depthmaster train`."""

from pathlib import Path
from typing import Annotated

import typer

from depthmaster_cli.terminal import console, needing, say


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
    say(f"wrote {trainer.train(recipe, console)}")
