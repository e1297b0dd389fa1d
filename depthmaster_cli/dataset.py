"""`depthmaster dataset`."""

from pathlib import Path
from types import SimpleNamespace
from typing import Annotated

import typer

import depthmaster_core
from depthmaster_cli import options
from depthmaster_cli.terminal import needing, progress, say
from depthmaster_core.cameras.camera import Camera
from depthmaster_core.cameras.setting import CameraSetting
from depthmaster_core.errors import DepthMasterError
from depthmaster_core.messages.transforms import to_pose
from depthmaster_core.sensor.settings import named_rectified

app = typer.Typer(help="Make data sets.", no_args_is_help=True)


@app.command()
def render(
    out: Annotated[Path, typer.Argument(help="Folder for the samples.")],
    count: Annotated[int, typer.Option(min=1, help="How many scenes.")] = 100,
    seed: Annotated[int, typer.Option(min=0, help="Another seed gives other scenes.")] = 0,
    width: Annotated[int, typer.Option(min=64, help="Of each picture, in pixels.")] = 1024,
    photos: Annotated[bool, typer.Option("--photos", help="In place of panoramas.")] = False,
    camera: Annotated[
        str | None, typer.Option(help="Yours, in place of either: a calibration file, or a preset.")
    ] = None,
    textures: Annotated[Path | None, typer.Option(help="Folder of texture tiles.")] = None,
    panoramas: Annotated[
        Path | None, typer.Option(help="Folder of real panoramas to take floors and skies from.")
    ] = None,
) -> None:
    """Ray-trace generated scenes, with exact range."""
    with needing("train"):
        from depthmaster_training.rendering.panoramas import View, render_dataset
    if camera and photos:
        raise DepthMasterError("--photos draws its own lenses; leave out that or --camera")
    view: View = _sized(camera, width) if camera else "photo" if photos else "panorama"
    written = render_dataset(out, count, seed, width, view, (textures, panoramas))
    say(f"{sum(1 for _ in progress(written, 'rendering', count))} samples in {out}")


def _sized(camera: str, width: int) -> Camera:
    setting = CameraSetting(camera)
    if setting.needs_info:
        raise DepthMasterError(f"--camera {camera} says too little; give its calibration file")
    known = setting.camera(width, setting.height_for(width))
    assert known is not None
    known.check()
    return known


@app.command()
def from_bag(
    bag: Annotated[Path, typer.Argument(help="A ROS 1 or ROS 2 bag.")],
    out: Annotated[Path, typer.Argument(help="A new folder, for train and val.")],
    image: Annotated[str | None, typer.Option(help="The colour topic, if it has several.")] = None,
    depth: Annotated[str | None, typer.Option(help="Registered depth, or a PointCloud2.")] = None,
    info: Annotated[str | None, typer.Option(help="The colour's CameraInfo.")] = None,
    camera: options.Camera = "pinhole",
    rectified: Annotated[bool, typer.Option("--rectified", help="The colour already is.")] = False,
    extrinsics: Annotated[
        tuple[float, float, float, float, float, float, float] | None,
        typer.Option(
            metavar="X Y Z QX QY QZ QW",
            help="The lidar's pose in the camera's optical frame, in place of the bag's TF.",
        ),
    ] = None,
    every: Annotated[float, typer.Option(min=0, help="Least seconds between samples.")] = 0.5,
    slop: Annotated[float, typer.Option(min=0, help="Most seconds within a pair.")] = 0.05,
    validation: Annotated[float, typer.Option(min=0, max=0.9, help="The last share.")] = 0.2,
) -> None:
    """Turn colour and measured depth from a recording into a data set, split by time."""
    with needing("bags"):
        from depthmaster_core.recordings.bag import Bag
    with needing("train"):
        from depthmaster_training.recorded.conversion import Conversion, Settings
        from depthmaster_training.recorded.pairing import Topics
    pose = None
    if extrinsics:
        t, q = (
            SimpleNamespace(**dict(zip("xyzw", v, strict=False)))
            for v in (extrinsics[:3], extrinsics[3:])
        )
        pose = to_pose(SimpleNamespace(translation=t, rotation=q))
    with Bag(bag) as recording:
        topics = Topics.of(recording, image, depth, info)
        setting = CameraSetting(camera, rectified or named_rectified(topics.image))
        settings = Settings(setting, pose, every, slop, validation)
        written = Conversion(recording, topics, settings).write(
            out, lambda records, count: progress(records, "reading", count)
        )
    say(f"{written['train']} samples in {out / 'train'}, and {written['val']} in {out / 'val'}")


@app.command()
def refine(
    data: Annotated[Path, typer.Argument(help="A data set with measured depth.")],
    out: Annotated[Path, typer.Argument(help="Folder for the refined samples.")],
    model: options.Model = "large",
    format: options.Format = "samples",
    sky: Annotated[
        str | None, typer.Option(help="A SegFormer that labels sky: a repository or a folder.")
    ] = None,
    band: Annotated[int, typer.Option(min=0, help="Pixels replaced on each side of an edge.")] = 4,
    smoothness: Annotated[float, typer.Option(min=0.001, help="Of the local scale map.")] = 1.0,
    tolerance: Annotated[
        float, typer.Option(min=0.001, help="The relative jump that makes a flying pixel.")
    ] = 0.1,
    backend: options.Backend = "auto",
    device: options.Device = "auto",
    precision: options.Precision = "auto",
    tokens: options.Tokens = None,
) -> None:
    """Sharpen the edges and fill the holes of measured depth, with a model's prediction."""
    with needing("train"):
        from depthmaster_training.data.datasets import Dataset
        from depthmaster_training.refinement.refine import Settings, refine_dataset
    dataset = Dataset(data, format)
    estimator = depthmaster_core.DepthEstimator(model, backend, device, precision, tokens)
    find_sky = None
    if sky:
        with needing("sky"):
            from depthmaster_training.refinement.sky import SkyLabeller
        find_sky = SkyLabeller(sky, estimator.backend.device)
    indices = progress(range(len(dataset)), "refining")
    refine_dataset(
        dataset, indices, out, estimator, find_sky, Settings(band, smoothness, tolerance)
    )
    if dataset.skipped == len(dataset):
        raise DepthMasterError(f"no sample under {data} could be refined")
    done = len(dataset) - dataset.skipped
    say(f"{done} samples in {out}, and {dataset.skipped} skipped")
