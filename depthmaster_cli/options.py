"""The options that several commands share."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

from typer import Option

from depthmaster_core.sensor import declared

_PANELS = {
    "Model": declared.MODEL,
    "Camera": declared.CAMERA,
    "Mounting": declared.MOUNT,
    "Scale": declared.SCALE,
    "Depth, cloud and scan": declared.PRODUCTS,
}


def _help(name: str) -> str:
    return declared.DECLARED[name].description.replace("`", "") + "."


Model = Annotated[str, Option(help=_help("model"))]
Backend = Annotated[str, Option(help=_help("backend"))]
Device = Annotated[str, Option(help=_help("device"))]
Precision = Annotated[str, Option(help=_help("precision"))]
Threads = Annotated[
    int | None, Option(help="The most to compute with.", show_default="one for each core")
]
Camera = Annotated[str, Option(help=_help("camera"))]
Format = Annotated[
    str,
    Option(help="samples, hypersim, structured3d, moge, stanford2d3d, matterport3d or panosuncg."),
]
Tokens = Annotated[
    int | None, Option(help="Patches per view; fewer is faster.", show_default="the model's")
]


def with_parameters(command: Callable[..., None]) -> Callable[..., None]:
    """Gives the node's parameters to a command as options: `mount.pitch` is `--mount-pitch`.

    Those that are used reach its `**options`, unchecked and under the node's names.
    """
    names = {name.replace(".", "_"): name for group in _PANELS.values() for name in group}

    @wraps(command)
    def run(**arguments: Any) -> None:
        given = {names[key]: arguments.pop(key) for key in names}
        command(**arguments, **{name: value for name, value in given.items() if value is not None})

    *own, _ = inspect.signature(command).parameters.values()
    added = [_option(name, panel) for panel, group in _PANELS.items() for name in group]
    run.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
    return run


def _option(name: str, panel: str) -> inspect.Parameter:
    default = declared.DECLARED[name].default
    kind = {int: "INTEGER", float: "NUMBER", tuple: "A,B"}.get(type(default))
    shown = str(default) if default else False
    option = Option(help=_help(name), metavar=kind, show_default=shown, rich_help_panel=panel)
    annotation = (
        Annotated[bool | None, option] if default is False else Annotated[str | None, option]
    )
    keyword = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(name.replace(".", "_"), keyword, default=None, annotation=annotation)
