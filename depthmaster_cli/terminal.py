"""Progress and errors, on standard error."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from rich.console import Console
from rich.progress import track

from depthmaster_core.errors import DepthMasterError

T = TypeVar("T")
console = Console(stderr=True)


def progress(items: Iterable[T], description: str, total: int | None = None) -> Iterable[T]:
    return track(items, description, total=total, console=console)


@contextmanager
def needing(extra: str) -> Iterator[None]:
    """Around imports that only an optional extra provides."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise DepthMasterError(
            f"this command needs {error.name}; in the checkout, run pip install '.[{extra}]'"
        ) from error


@contextmanager
def writing(stem: Path) -> Iterator[None]:
    """Around the writing of results, whose libraries name neither the file nor a cure."""
    try:
        yield
    except (OSError, sqlite3.Error) as error:
        raise DepthMasterError(
            f"cannot write the results {stem}.*: {error}; make room, or choose another --out"
        ) from error


def say(message: str) -> None:
    console.print(message, markup=False, highlight=False, soft_wrap=True)


def complain(error: object) -> None:
    console.print(f"error: {error}", style="red", markup=False, highlight=False, soft_wrap=True)
