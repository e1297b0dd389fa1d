"""`depthmaster infer`: images and folders to depth files."""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer

import depthmaster_core
from depthmaster_cli import options
from depthmaster_cli.terminal import complain, console, progress
from depthmaster_core import DepthMasterError, DepthResult, Pinhole
from depthmaster_core.cameras.setting import CameraSetting
from depthmaster_core.files import atomic, images_in, read_image, write_image
from depthmaster_core.products.cloud import point_cloud, write_ply
from depthmaster_core.products.pictures import colored, sky_mask

_PICTURES = (".sky.png", ".preview.jpg")


def infer(
    inputs: Annotated[list[Path], typer.Argument(help="Images, or folders of them.")],
    out: Annotated[Path, typer.Option(help="Folder for the results.")] = Path("out"),
    camera: options.Camera = "pinhole",
    model: options.Model = "large",
    backend: options.Backend = "auto",
    device: options.Device = "auto",
    precision: options.Precision = "auto",
    tokens: options.Tokens = None,
    normals: Annotated[
        bool, typer.Option("--normals", help="Also write STEM.normals.npy.")
    ] = False,
    threads: options.Threads = None,
) -> None:
    """Write depth in metres, a point cloud, a sky mask and a preview for each image."""
    setting, stems = CameraSetting(camera), output_stems(_images(inputs), out)
    estimator = depthmaster_core.DepthEstimator(
        model, backend, device, precision, tokens, normals, threads
    )
    done = 0
    for path, stem in progress(stems.items(), "depth"):
        try:
            rgb = read_image(path)
            result = estimator(rgb, setting.camera(rgb.shape[1], rgb.shape[0]))
        except DepthMasterError as error:
            complain(error if str(path) in str(error) else f"{path}: {error}")
            continue
        _write(result, stem, normals)
        done += 1
    console.print(
        f"wrote results for {done} of {len(stems)} images to {out}", markup=False, soft_wrap=True
    )
    if done < len(stems):
        raise typer.Exit(1)


def output_stems(images: list[Path], out: Path) -> dict[Path, Path]:
    """Where each image's results go: never over an input, or over another image's results."""
    taken = {path.resolve() for path in images}
    used: set[str] = set()
    stems = {}
    for path in images:
        name, number = path.stem, 1
        while name.lower() in used or any(
            (out / (name + end)).resolve() in taken for end in _PICTURES
        ):
            number += 1
            name = f"{path.stem}-{number}"
        if number > 1:
            console.print(f"the results of {path} are named {name}", markup=False, soft_wrap=True)
        used.add(name.lower())
        stems[path] = out / name
    return stems


def _images(inputs: list[Path]) -> list[Path]:
    images = []
    for path in inputs:
        # Pictures that an earlier run left in a folder are results, not inputs.
        found = [p for p in images_in(path) if not _is_result(p)] if path.is_dir() else [path]
        if not found:
            raise DepthMasterError(f"{path} holds no images")
        images += found
    return list(dict.fromkeys(images))


def _is_result(path: Path) -> bool:
    return path.name.endswith(_PICTURES) and path.with_suffix("").with_suffix(".ply").exists()


def _write(result: DepthResult, stem: Path, normals: bool) -> None:
    arrays = {"depth" if isinstance(result.camera, Pinhole) else "range": result.distance}
    if normals:
        arrays["normals"] = result.normals
    for name, array in arrays.items():
        with atomic(Path(f"{stem}.{name}.npy")) as scratch:
            np.save(scratch, array)
    write_ply(Path(f"{stem}.ply"), point_cloud(result))
    write_image(Path(f"{stem}.sky.png"), sky_mask(result.sky))
    write_image(Path(f"{stem}.preview.jpg"), colored(result.distance))
