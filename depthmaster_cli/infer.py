"""`depthmaster infer`: images and folders to depth files, and recordings to bags."""

import signal
import sys
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
import typer

import depthmaster_core
from depthmaster_cli.options import with_parameters
from depthmaster_cli.terminal import complain, needing, progress, say, writing
from depthmaster_core import DepthMasterError, DepthResult, Pinhole
from depthmaster_core.files import atomic, images_in, read_image, write_image
from depthmaster_core.products.cloud import point_cloud
from depthmaster_core.products.pictures import colored, sky_mask
from depthmaster_core.products.ply import write_ply
from depthmaster_core.recordings.recording import is_bag, is_video
from depthmaster_core.sensor.parameter_files import read_parameters
from depthmaster_core.sensor.parameters import Parameters
from depthmaster_core.sensor.sensor import measured, open_stream
from depthmaster_core.sensor.settings import Settings

if TYPE_CHECKING:
    from depthmaster_core.estimator import DepthEstimator

_PICTURES = (".sky.png", ".preview.jpg")


@with_parameters
def infer(
    inputs: Annotated[list[Path], typer.Argument(help="Images, folders of them, videos or bags.")],
    out: Annotated[Path, typer.Option(help="Folder for the results.")] = Path("out"),
    params_file: Annotated[
        Path | None, typer.Option(help="The node's parameter file. Options go over it.")
    ] = None,
    topics: Annotated[
        str,
        typer.Option(help="Those to write from a recording, like depth,scan.", show_default="all"),
    ] = "",
    every: Annotated[int, typer.Option(min=1, help="Take one in so many recorded frames.")] = 1,
    **options: Any,
) -> None:
    """Write depth in metres, a point cloud, a sky mask and a preview for each image.

    A video or a bag gives a new bag, with the node's topics.
    """
    parameters = Parameters((read_parameters(params_file) if params_file else {}) | options)
    parameters.check_names()
    estimator = cache(lambda: depthmaster_core.DepthEstimator(**parameters.model()))
    recordings = [path for path in dict.fromkeys(inputs) if is_video(path) or is_bag(path)]
    images = _images([path for path in inputs if path not in recordings])
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # and so clean up
    whole = not images or _infer_images(images, out, parameters, estimator)
    for path, stem in output_stems(recordings, out).items():
        with needing("bags"):
            from depthmaster_cli.infer_recordings import infer_recording
        try:
            chosen = topics.replace(",", " ").split()
            whole &= infer_recording(path, stem, parameters, estimator, chosen, every)
        except (DepthMasterError, OSError) as error:
            _complain_of(path, error)
            whole = False
    if not whole:
        raise typer.Exit(1)


def _infer_images(
    images: list[Path], out: Path, parameters: Parameters, load: Callable[[], "DepthEstimator"]
) -> bool:
    """Returns whether each gave a result."""
    for name in ("cameras", "anchors", "base_frame"):
        if parameters[name]:
            raise DepthMasterError(f"{name} is for bags, since an image has no topics")
    unthinned = {"max_points": 0}  # The node's limit is for DDS.
    settings = Settings(Parameters(unthinned | parameters.given))
    setting, stems = settings.camera(), output_stems(images, out, settings)
    estimator, done = load(), 0
    stream = open_stream(estimator, settings)
    for path, stem in progress(stems.items(), "depth"):
        try:
            rgb = read_image(path)
            stream.camera = setting.camera(rgb.shape[1], rgb.shape[0])
            result = measured(stream, rgb)
            if stream.camera is None:  # The next photo may have another focal length.
                stream = open_stream(estimator, settings)
        except DepthMasterError as error:
            _complain_of(path, error)
            continue
        if result.scale.lost:
            say(f"warning: {path}: the scale is not anchored: {result.scale.reason}")
        _write(result, stem, settings, estimator.normals)
        for name, view in settings.views.items():
            _write(view.cut(result), out / name / stem.name, settings, estimator.normals)
        done += 1
    say(f"wrote results for {done} of {len(stems)} images to {out}")
    return done == len(stems)


def _complain_of(path: Path, error: Exception) -> None:
    complain(error if str(path) in str(error) else f"{path}: {error}")


def output_stems(
    inputs: list[Path], out: Path, settings: Settings | None = None
) -> dict[Path, Path]:
    """Where each input's results go: never over an input, or over another's results."""
    mask = [Path(settings["body_mask"]).expanduser()] if settings else []
    folders = [out, *(out / view for view in (settings.views if settings else ()))]
    taken = {path.resolve() for path in inputs + mask}
    used: set[str] = set()
    stems = {}
    for path in inputs:
        own = path.resolve().name if path.is_dir() else path.stem
        name, number = own, 1
        while name.lower() in used or any(
            (folder / (name + end)).resolve() in taken for folder in folders for end in _PICTURES
        ):
            number += 1
            name = f"{own}-{number}"
        if number > 1:
            say(f"the results of {path} are named {name}")
        used.add(name.lower())
        stems[path] = out / name
    return stems


def _images(inputs: list[Path]) -> list[Path]:
    images = []
    for path in inputs:
        # Pictures that an earlier run left in a folder are results, not inputs.
        found = [p for p in images_in(path) if not _is_result(p)] if path.is_dir() else [path]
        if not found:
            raise DepthMasterError(f"{path} holds no images, and is not a ROS 2 bag")
        images += found
    return list(dict.fromkeys(images))


def _is_result(path: Path) -> bool:
    return path.name.endswith(_PICTURES) and path.with_suffix("").with_suffix(".ply").exists()


def _write(result: DepthResult, stem: Path, settings: Settings, normals: bool) -> None:
    arrays = {"depth" if isinstance(result.camera, Pinhole) else "range": result.distance}
    if normals:
        arrays["normals"] = result.normals
    with writing(stem), ExitStack() as together:  # A full disk leaves no new file beside old ones.

        def scratch(ending: str) -> Path:
            return together.enter_context(atomic(Path(f"{stem}{ending}")))

        write_image(scratch(".sky.png"), sky_mask(result.sky))
        write_image(scratch(".preview.jpg"), colored(result.distance))
        for name, array in arrays.items():
            np.save(scratch(f".{name}.npy"), array)
        write_ply(scratch(".ply"), point_cloud(result, **settings.cloud))
