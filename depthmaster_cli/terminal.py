"""Progress and errors, on standard error."""

from collections.abc import Iterable
from typing import TypeVar

from rich.console import Console
from rich.progress import track

T = TypeVar("T")
console = Console(stderr=True)


def progress(items: Iterable[T], description: str, total: int | None = None) -> Iterable[T]:
    return track(items, description, total=total, console=console)


def complain(error: object) -> None:
    console.print(f"error: {error}", style="red", markup=False, highlight=False, soft_wrap=True)
