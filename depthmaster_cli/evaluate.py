"""`depthmaster evaluate`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import rich
import typer
from rich import box
from rich.table import Table

import depthmaster_core
from depthmaster_cli import options
from depthmaster_cli.terminal import needing, progress, say

Scores = Mapping[str, Mapping[str, float]]


def evaluate(
    data: Annotated[Path, typer.Argument(help="A data set.")],
    model: options.Model = "large",
    format: options.Format = "samples",
    paper: Annotated[
        bool, typer.Option("--paper", help="DATA holds the paper's test sets; rerun its tables.")
    ] = False,
    intrinsics: Annotated[
        bool, typer.Option("--intrinsics", help="Give the model each photo's calibration.")
    ] = False,
    json_file: Annotated[
        Path | None, typer.Option("--json", help="Also write the scores here.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(help="Folder for each sample's scores, and pictures of the worst."),
    ] = None,
    worst: Annotated[int, typer.Option(min=0, help="How many of those pictures.")] = 8,
    backend: options.Backend = "auto",
    device: options.Device = "auto",
    precision: options.Precision = "auto",
    tokens: options.Tokens = None,
) -> None:
    """Score a model by the paper's protocols."""
    with needing("train"):
        from depthmaster_training.data.datasets import Dataset
        from depthmaster_training.scoring.evaluation import Evaluation, paper_datasets
        from depthmaster_training.scoring.report import mean_scores, write_json

    datasets, absent = paper_datasets(data) if paper else ({"": Dataset(data, format)}, [])
    estimator = depthmaster_core.DepthEstimator(model, backend, device, precision, tokens)
    evaluation, results = Evaluation(estimator, intrinsics, tokens), {}
    for name, dataset in datasets.items():
        indices = progress(range(len(dataset)), f"scoring {name}")
        report = evaluation.report(dataset, indices, worst if out else 0)
        results[name] = report.scores()
        skipped = f", {dataset.skipped} skipped" if dataset.skipped else ""
        _show(f"{name or data}: {len(report.samples)} scored{skipped}", results[name])
        if out:
            report.write(out / name)

    if paper:
        for table, photos in (("photos", True), ("panoramas", False)):
            names = [name for name in datasets if (datasets[name].format == "moge") == photos]
            if names:
                results[table] = mean_scores(results[name] for name in names)
                _show(f"{table}: the mean of {len(names)} sets", results[table])
        if absent:
            say(f"left out of the means, since absent: {', '.join(absent)}")
        if out:
            write_json(out / "scores.json", results)
    if json_file:
        write_json(json_file, results if paper else results[""])


def _show(title: str, scores: Scores) -> None:
    table = Table("", "Rel", "δ₁", box=box.SIMPLE_HEAD)
    for column, errors in scores.items():
        table.add_row(column, f"{errors['rel']:.4f}", f"{errors['delta1']:.4f}")
    print(title)
    rich.print(table)
