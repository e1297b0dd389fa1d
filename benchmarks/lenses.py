"""What each lens and mounting costs in accuracy and in time, against the plain camera.

python benchmarks/lenses.py accuracy [MODEL]
python benchmarks/lenses.py time [MODEL]

Accuracy needs DEPTHMASTER_DATA, with rgbd/nyu/val and fisheye/kitti360, and generated panoramas in
data/generated/val. Exits with 1 if a target is missed.
"""

import math
import os
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from depthmaster_core import (
    DepthEstimator,
    DoubleSphere,
    DualFisheye,
    Equidistant,
    Equirect,
    Fisheye,
    Mei,
    Mount,
    Pinhole,
    RadialTangential,
    load_camera,
)
from depthmaster_core.cameras.camera import Camera
from depthmaster_core.files import read_image
from depthmaster_core.products.cloud import MAX_POINTS, point_cloud
from depthmaster_training.data.formats.samples import find_samples, read_codes, read_sample
from depthmaster_training.data.sample import Sample
from depthmaster_training.data.viewpoints import look

DATA = Path(os.environ.get("DEPTHMASTER_DATA", "data"))
GENERATED = Path("data/generated/val")
WORST_ERROR, WORST_TIME = 1.25, 1.1
IDEAL, BARREL = Equidistant((0, 0, 0, 0)), RadialTangential((-0.3, 0.1, 0.002, -0.001))

Cases = dict[str, tuple[Camera, Mount]]


def photos(plain: Pinhole) -> Cases:
    width, height = plain.width, plain.height
    left, top = width // 5, height // 5
    corner = {"cx": plain.cx - left, "cy": plain.cy - top}
    on_its_side = Pinhole(plain.fy, plain.fx, plain.cy, width - 1 - plain.cx, height, width)
    upside_down = replace(plain, cx=width - 1 - plain.cx, cy=height - 1 - plain.cy)
    return {
        "barrel distortion": (replace(plain, lens=BARREL), Mount()),
        "off centre": (replace(plain, **corner, width=width - left, height=height - top), Mount()),
        "pixels 4:3": (plain.resized(width * 3 // 4, height), Mount()),
        "upside down": (upside_down, Mount(roll=180)),
        "on its side": (on_its_side, Mount(roll=90)),
    }


def wide(width: int, height: int) -> Cases:
    """The single lenses fill the frame's height, and the others its width."""

    def fisheye(lens, focal: float, fov: float) -> Fisheye:
        f = focal * height
        return Fisheye(f, f, (width - 1) / 2, (height - 1) / 2, width, height, lens, fov)

    return {
        "equidistant, 180°": (fisheye(IDEAL, 1 / math.pi, 180), Mount()),
        "the same, 30° down": (fisheye(IDEAL, 1 / math.pi, 180), Mount(pitch=30)),
        "double sphere, 200°": (fisheye(DoubleSphere((-0.2, 0.58)), 0.22, 200), Mount()),
        "MEI, 185°": (fisheye(Mei((2.2, 0.02, 1.65, 0, 0)), 0.95, 185), Mount()),
        "dual fisheye": (DualFisheye.insta360(width, height), Mount()),
        "equirect, tilted": (Equirect(width, height), Mount(roll=25, pitch=30)),
    }


def error(found: np.ndarray, truth: np.ndarray, scored: np.ndarray) -> float:
    """AbsRel, after dividing by the median ratio."""
    ratios = found[scored] / truth[scored]
    return float(np.abs(ratios / np.median(ratios) - 1).mean())


def compared(estimator: DepthEstimator, sample: Sample, cases: Cases) -> Iterator[tuple]:
    """Each case's name, its error, and the plain camera's along the same rays."""
    plain = estimator(sample.rgb, sample.camera)
    for name, (camera, mount) in cases.items():
        result = estimator.stream(camera, mount)(seen(sample, camera, mount)[0])
        truth = seen(sample, result.camera, mount)[1]
        clean = plain.maps.range_along(result.camera.rays() @ mount.turn.T)
        scored = np.isfinite(truth + result.range + clean)
        yield name, error(result.range, truth, scored), error(clean, truth, scored)


def seen(sample: Sample, camera: Camera, mount: Mount) -> tuple[np.ndarray, np.ndarray]:
    """Colour and range. Outside the lens they are black and unknown."""
    outside = np.isnan(camera.rays()[..., :1])
    rgb, distance = look(sample, np.where(outside, 1, camera.rays()) @ mount.turn.T)
    return rgb * ~outside, np.where(outside[..., 0], np.nan, distance)


def accuracy(model: str) -> bool:
    estimator, errors = DepthEstimator(model), defaultdict(list)
    panoramas = wide(1024, 512) | {
        "equirect, ±45°": (Equirect(1024, 256, 45, -45), Mount()),
        "150°x92°, 20° down": (Fisheye(200, 200, 261.5, 159.5, 524, 320, IDEAL), Mount(pitch=20)),
        "equidistant, 120°": (Fisheye(153, 153, 159.5, 159.5, 320, 320, IDEAL, 120), Mount()),
    }
    for folder in find_samples(DATA / "rgbd/nyu/val")[::6] + find_samples(GENERATED):
        sample = read_sample(folder)
        cases = photos(sample.camera) if isinstance(sample.camera, Pinhole) else panoramas
        for name, *pair in compared(estimator, sample, cases):
            errors[name].append(pair)
    print("camera                frames  AbsRel  plain  ratio")
    means = {name: np.mean(pairs, axis=0) for name, pairs in errors.items()}
    for name, (found, plain) in means.items():
        print(f"{name:22}{len(errors[name]):6}{found:8.3f}{plain:7.3f}{found / plain:7.2f}")
    kitti360(estimator)
    return all(found <= WORST_ERROR * plain for found, plain in means.values())


def kitti360(estimator: DepthEstimator) -> None:
    folder = DATA / "fisheye/kitti360"
    rgb, lidar = read_image(folder / "image.jpg"), read_codes(folder / "depth.png") / 256
    camera = load_camera(folder / "calibration.json", size=rgb.shape[1::-1])
    found = estimator(rgb, camera).range
    scored = (lidar > 0) & np.isfinite(found)
    ratios = found[scored] / lidar[scored]
    print(
        f"KITTI-360, on {scored.sum()} of {(lidar > 0).sum()} lidar points: "
        f"AbsRel {np.abs(ratios - 1).mean():.3f}, median ratio {np.median(ratios):.2f}, "
        f"AbsRel without it {error(found, lidar, scored):.3f}"
    )


def timed(estimator: DepthEstimator, cases: Cases, frames: int) -> bool:
    """From a frame to its distance and cloud, taking the cases in turn. The first is the plain.

    All of them run one engine, whose time varies more than they differ, so its median is shared.
    """
    streams = {name: estimator.stream(*case) for name, case in cases.items()}
    camera = next(iter(cases.values()))[0]
    rgb = np.random.default_rng(0).integers(0, 256, (camera.height, camera.width, 3), np.uint8)
    times, network = defaultdict(list), []
    for _ in range(frames + 1):
        for name, stream in streams.items():
            start, ends = time.perf_counter(), {}
            result = stream(
                rgb, done=lambda stage, at=ends: at.update({stage: time.perf_counter()})
            )
            _ = result.distance, point_cloud(result, max_points=MAX_POINTS)
            network.append(ends["network"] - ends["sample"])
            times[name].append(time.perf_counter() - start - network[-1])
    medians = {name: np.median(each[1:]) + np.median(network) for name, each in times.items()}
    plain = next(iter(medians.values()))
    print(f"{camera.width}x{camera.height}, {estimator}")
    for name, median in medians.items():
        print(f"  {name:22}{1000 * median:8.1f} ms{median / plain:6.2f}")
    return max(medians.values()) <= WORST_TIME * plain


def speed(model: str) -> bool:
    estimator, plain = DepthEstimator(model), Pinhole.centred(500, 640, 480)
    same_size = {name: photos(plain)[name] for name in ("barrel distortion", "upside down")}
    narrow = timed(estimator, {"pinhole": (plain, Mount())} | same_size, 30)
    cases = {"equirect": (Equirect(2048, 1024), Mount())} | wide(2048, 1024)
    return timed(estimator, cases, 9) and narrow


if __name__ == "__main__":
    job, model = (*sys.argv[1:], "small")[:2]
    sys.exit(not {"accuracy": accuracy, "time": speed}[job](model))
