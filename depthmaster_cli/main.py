"""The command's entry point."""

import logging
import sys
import warnings

import typer
from PIL.Image import DecompressionBombWarning
from rich.logging import RichHandler

from depthmaster_cli import dataset, engines, evaluate, infer, training
from depthmaster_cli.terminal import complain, console
from depthmaster_core.errors import DepthMasterError

app = typer.Typer(
    help="Metric depth from one pinhole or 360° camera.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(infer.infer)
app.command()(engines.check)
app.command()(engines.build)
app.command()(engines.bench)
app.command()(training.train)
app.command()(evaluate.evaluate)
app.add_typer(dataset.app, name="dataset")


def main() -> None:
    for log in map(logging.getLogger, ("depthmaster_core", "depthmaster_training")):
        log.addHandler(RichHandler(console=console, show_time=False, show_path=False))
        log.setLevel(logging.INFO)
    warnings.simplefilter("ignore", DecompressionBombWarning)  # We have a limit of our own.
    try:
        app()
    except (DepthMasterError, OSError) as error:
        complain(error)
        sys.exit(1)
