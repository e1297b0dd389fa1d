"""`depthmaster check`, `build` and `bench`: a model and a back end, on this device."""

from typing import Annotated

import numpy as np
import rich
import typer
from rich import box
from rich.table import Column, Table

import depthmaster_core
from depthmaster_cli import options
from depthmaster_cli.terminal import progress
from depthmaster_core import DepthMasterError, Equirect, Pinhole
from depthmaster_core.cameras.camera import Camera
from depthmaster_core.cameras.setting import CameraSetting
from depthmaster_core.resampling import resize
from depthmaster_core.scene import room
from depthmaster_core.sensor.settings import parse_size

Size = Annotated[
    str | None,
    typer.Option(
        help="Of the frames, as 1280x720.", show_default="the calibration's, 640x480 or 2048x1024"
    ),
]


def check(
    model: options.Model = "large",
    backend: options.Backend = "auto",
    device: options.Device = "auto",
    precision: options.Precision = "auto",
    tokens: options.Tokens = None,
    threads: options.Threads = None,
) -> None:
    """Run on generated scenes of known range, and fail if the answers are not sound."""
    from depthmaster_core.proving import CASES, findings

    estimator = depthmaster_core.DepthEstimator(
        model, backend, device, precision, tokens, threads=threads
    )
    found = list(findings(estimator, CASES))
    table = _table("Scene", "AbsRel", "Scale", "AbsRel up to scale", "Lost", "")
    for one in found:
        figures = f"{one.error:.1%}", f"{one.scale:.2f}", f"{one.shape:.1%}", f"{one.lost:.1%}"
        table.add_row(one.scene, *figures, "ok" if one.is_sound else "FAILED")
    print(estimator)
    rich.print(table)
    if not all(one.is_sound for one in found):
        raise DepthMasterError(
            "the depth is wrong; if it is with --backend torch --precision fp32 too, "
            "the fault is in the weights or in too few tokens"
        )


def build(
    camera: options.Camera = "pinhole",
    size: Size = None,
    model: options.Model = "large",
    backend: options.Backend = "auto",
    device: options.Device = "auto",
    precision: options.Precision = "auto",
    tokens: options.Tokens = None,
    normals: Annotated[bool, typer.Option("--normals", help="For a node that has them.")] = False,
    threads: options.Threads = None,
) -> None:
    """Build, check and cache the engine for one camera, so that its first frame need not wait."""
    frame = _frame(camera, size)
    estimator = depthmaster_core.DepthEstimator(
        model, backend, device, precision, tokens, normals, threads
    )
    estimator(*frame)
    print(f"ready: {estimator}")


def bench(
    camera: options.Camera = "pinhole",
    size: Size = None,
    frames: Annotated[
        int, typer.Option(min=1, help="How many to time, after one to warm up.")
    ] = 50,
    model: options.Model = "large",
    backend: options.Backend = "auto",
    device: options.Device = "auto",
    precision: options.Precision = "auto",
    tokens: options.Tokens = None,
    threads: options.Threads = None,
) -> None:
    """Time each stage of a frame, from an array to its depth and its cloud."""
    from depthmaster_core.timing import peak_memory, stage_times

    rgb, lens = _frame(camera, size)
    estimator = depthmaster_core.DepthEstimator(
        model, backend, device, precision, tokens, threads=threads
    )
    stage_times(estimator, [rgb], lens)
    table = _table("Stage", "p50, ms", "p99, ms")
    for stage, times in stage_times(estimator, progress([rgb] * frames, "timing"), lens).items():
        table.add_row(stage, *(f"{1000 * time:.1f}" for time in np.percentile(times, (50, 99))))
    print(f"{estimator}, on {frames} frames of {rgb.shape[1]}x{rgb.shape[0]}")
    rich.print(table)
    for holder, peak in peak_memory(estimator.backend.device).items():
        print(f"peak memory of {holder}: {peak / 1e9:.2f} GB")


def _frame(camera: str, size: str | None) -> tuple[np.ndarray, Camera | None]:
    """A picture of a room at that size, and its camera."""
    setting = CameraSetting(camera)
    if size:
        width, height = parse_size(size.strip())
    elif setting.calibration:
        width, height = setting.calibration.width, setting.calibration.height
    else:
        width, height = (2048, setting.height_for(2048)) if setting.gives_range else (640, 480)
    lens = setting.camera(width, height)
    drawn = Equirect(512, 256) if setting.gives_range else Pinhole.centred(200, 320, 240)
    return resize(room().render(drawn)[0], width, height), lens


def _table(first: str, *figures: str) -> Table:
    return Table(first, *(Column(name, justify="right") for name in figures), box=box.SIMPLE_HEAD)
