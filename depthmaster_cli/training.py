"""`depthmaster train`, `evaluate` and `dataset`. Each imports the training code only when run."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import rich
import typer
from rich.table import Table

import depthmaster_core
from depthmaster_cli import options
from depthmaster_cli.terminal import console, progress
from depthmaster_core.errors import DepthMasterError
from depthmaster_core.files import atomic

dataset = typer.Typer(help="Make data sets.", no_args_is_help=True)


@contextmanager
def _train_extra() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise DepthMasterError(
            f"this command needs {error.name}; in the checkout, run pip install '.[train]'"
        ) from error


def train(
    config: Annotated[
        Path, typer.Argument(help="A YAML recipe, such as config/training/small.yaml.")
    ],
    overrides: Annotated[
        list[str] | None, typer.Argument(help="Changes to it, as in steps=100.")
    ] = None,
) -> None:
    """Train a model. A run that was stopped resumes from its last checkpoint."""
    with _train_extra():
        from depthmaster_training import trainer
        from depthmaster_training.config import load_config
    console.print(f"wrote {trainer.train(load_config(config, overrides or []))}", markup=False)


def evaluate(
    data: Annotated[Path, typer.Argument(help="A folder of samples.")],
    model: options.Model = "large",
    intrinsics: Annotated[
        bool, typer.Option("--intrinsics", help="Give the model each photo's calibration.")
    ] = False,
    json_file: Annotated[
        Path | None, typer.Option("--json", help="Also write the scores here.")
    ] = None,
    backend: options.Backend = "auto",
    device: options.Device = "auto",
    precision: options.Precision = "auto",
    tokens: options.Tokens = None,
) -> None:
    """Score a model's depth, in metres and up to scale."""
    from depthmaster_training.data.sample import find_samples
    from depthmaster_training.evaluation import averaged, score_sample

    folders = find_samples(data)
    estimator = depthmaster_core.DepthEstimator(model, backend, device, precision, tokens)
    scores = averaged(
        [score_sample(estimator, folder, intrinsics) for folder in progress(folders, "scoring")]
    )
    table = Table(f"{len(folders)} samples", "AbsRel", "δ₁")
    for column, metrics in scores.items():
        table.add_row(column, f"{metrics['rel']:.4f}", f"{metrics['delta1']:.4f}")
    rich.print(table)
    if json_file:
        with atomic(json_file) as scratch:
            scratch.write_text(json.dumps(scores, indent=2) + "\n")


@dataset.command()
def render(
    out: Annotated[Path, typer.Argument(help="Folder for the samples.")],
    count: Annotated[int, typer.Option(min=1, help="How many scenes.")] = 100,
    seed: Annotated[int, typer.Option(min=0, help="Another seed gives other scenes.")] = 0,
    width: Annotated[int, typer.Option(min=64, help="Of each panorama, in pixels.")] = 1024,
    textures: Annotated[Path | None, typer.Option(help="Folder of texture tiles.")] = None,
    panoramas: Annotated[
        Path | None, typer.Option(help="Folder of real panoramas to take floors and skies from.")
    ] = None,
) -> None:
    """Ray-trace panoramas of generated scenes, with exact range."""
    with _train_extra():
        from depthmaster_training.rendering.panoramas import render_panoramas
        from depthmaster_training.rendering.textures import Textures
    written = render_panoramas(out, count, seed, width, Textures(textures, panoramas))
    console.print(
        f"{sum(1 for _ in progress(written, 'rendering', count))} samples in {out}", markup=False
    )
