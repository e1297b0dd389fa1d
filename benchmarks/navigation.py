"""Scale anchors, the steady scale and the laser scan, on real frames and on generated scenes.

python benchmarks/navigation.py [MODEL] [--only points floor floorless drive cost] [--tuning]

Reads rgbd/ and textures/ under DEPTHMASTER_DATA, or under data/. `--tuning` takes the frames and
scenes on which the constants were chosen, in place of those that are reported.
"""

import argparse
import math
import os
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count, islice
from pathlib import Path

import numpy as np
import torch

from depthmaster_core import DepthEstimator, DepthResult, Equirect, Mount, Pinhole
from depthmaster_core.cameras.camera import Camera
from depthmaster_core.products.scan import LaserScan, Scan, laser_scan
from depthmaster_core.scale.keeper import ScaleKeeper
from depthmaster_core.scale.settings import Scale, ScaleState
from depthmaster_training.alignment.roe import align_scale
from depthmaster_training.data.formats.samples import find_samples, read_sample
from depthmaster_training.data.sample import Sample
from depthmaster_training.rendering.panoramas import build_scene
from depthmaster_training.rendering.stage import Stage
from depthmaster_training.rendering.textures import Textures
from depthmaster_training.rendering.tracer import Tracer

DATA = Path(os.environ.get("DEPTHMASTER_DATA", "data"))
PANORAMA, PHOTO = Equirect(1024, 512), Pinhole.centred(320, 448, 336)  # 70° across
KITTI_HEIGHT = 1.65
RATE, SPEED, TURN, FRAMES = 10, 0.5, 0.1, 25  # of a drive: Hz, m/s, rad/s, and its length


@dataclass
class Trial:
    estimator: DepthEstimator
    textures: Textures
    split: str
    seed: int

    def scenes(self, series: int) -> Iterator[tuple[Stage, Tracer]]:
        return (build_scene(self.seed + series, index, self.textures) for index in count())

    def see(self, truth: Sample, pitch: float = 0) -> DepthResult:
        """As the network has it, with no anchor."""
        return self.estimator.stream(truth.camera, Mount(pitch=pitch))(truth.rgb)


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def table(*names: str) -> None:
    print()
    row(*names)
    print("|---" + "|--:" * (len(names) - 1) + "|")


def true_scale(result: DepthResult, truth: Sample) -> float:
    """The median of estimated over true range."""
    known = np.isfinite(result.range) & np.isfinite(truth.range)
    return float(np.median(result.range[known] / truth.range[known]))


def anchored(result: DepthResult, state: ScaleState) -> DepthResult:
    """What a stream would have given, without running the network again."""
    result = result.redrawn(result.maps.scaled(state.factor), result.mount)
    result.scale = state
    return result


def level_points(camera: Camera, ranges: np.ndarray, pitch: float) -> np.ndarray:
    known = np.isfinite(ranges)
    return (camera.rays()[known] * ranges[known, None]) @ Mount(pitch=pitch).rotation.T


def scan_line(truth: Sample, rng: np.random.Generator) -> np.ndarray:
    """360 points along the middle of the known depth, with 1 cm of noise. A tenth are anywhere."""
    known = np.isfinite(truth.range)
    middle = int(np.median(np.nonzero(known)[0]))
    columns = np.flatnonzero(known[middle])
    columns = columns[np.unique(np.linspace(0, len(columns) - 1, 360).astype(int))]
    ranges = truth.range[middle, columns] + rng.normal(0, 0.01, len(columns))
    wrong = rng.random(len(ranges)) < 0.1
    ranges[wrong] = rng.uniform(0.1, 2 * ranges.max(), wrong.sum())
    return truth.camera.rays()[middle, columns] * ranges[:, None]


def points(trial: Trial) -> None:
    table("Frames", "Anchor", "AbsRel without", "with", "at the best scale", "Gap closed", "Used")
    rng = np.random.default_rng(0)
    for name, height in (("nyu", None), ("kitti", KITTI_HEIGHT)):
        scores: dict[str, list[list[float]]] = {}
        folders = find_samples(DATA / "rgbd" / name / trial.split)
        for truth in map(read_sample, folders[:: max(1, len(folders) // 130)]):
            result, known = trial.see(truth), np.isfinite(truth.range)
            ratios = np.nan_to_num(result.unmasked_distance()[known] / truth.distance[known])
            few = torch.from_numpy(ratios[:: len(ratios) // 4096 + 1])[None, :, None]
            ones = torch.ones_like(few)
            best = float(align_scale(few, ones, ones[..., 0])(ones)[0, 0, 0])
            states = {
                "a scan line": ScaleKeeper(Scale()).update(result, None, scan_line(truth, rng))
            }
            if height:
                states["the camera's height"] = ScaleKeeper(Scale(height)).update(result)
            for anchor, state in states.items():
                errors = [np.abs(ratios * factor - 1).mean() for factor in (1, state.factor, best)]
                scores.setdefault(anchor, []).append([*errors, not state.lost])
        for anchor, found in scores.items():
            plain, fitted, least, used = np.mean(found, axis=0)
            errors = [f"{error:.3f}" for error in (plain, fitted, least)]
            closed = (plain - fitted) / (plain - least)
            row(f"{len(found)} of {name}", anchor, *errors, f"{closed:.0%}", f"{used:.0%}")


def true_scan(truth: Sample, pitch: float, scan: LaserScan, settings: Scan) -> np.ndarray:
    """For each of the scan's bearings, the nearest true point of the band that is in view."""
    x, y, z = level_points(truth.camera, truth.range, pitch).T
    height = z + settings.camera_height
    band = (height > settings.min_height) & (height < settings.max_height)
    bins = np.rint((np.arctan2(y, x) - scan.angle_min) / scan.angle_increment).astype(int) % 360
    nearest = np.full(360, np.inf)
    np.minimum.at(nearest, bins[band], np.hypot(x, y)[band])
    return nearest[: len(scan.ranges)]


def lane(stage: Stage, tracer: Tracer) -> tuple[float, float]:
    """How far, up to 8 m, a robot 0.8 m wide could drive on the best of 12 headings, and which."""
    around = Equirect(256, 128)
    x, y, z = level_points(around, tracer.range(around), 0).T
    solid = (z > 0.13 - stage.eye[2]) & (z < max(0.3, 1 - stage.eye[2]))
    lanes = []
    for heading in np.arange(12) * math.tau / 12:
        turned = (x + 1j * y)[solid] * np.exp(-1j * heading)
        in_the_way = (turned.real > 0) & (np.abs(turned.imag) < 0.4)
        lanes.append((turned.real[in_the_way].min(initial=8), heading))
    return max(lanes)


def floor(trial: Trial) -> None:
    table(
        "Views",
        *("Scale error without", "with the height", "Floor used"),
        *("Obstacles missed", "Free marked", "Free marked within 3 m", "Free cleared"),
    )
    for name, camera, number in (("panoramas", PANORAMA, 36), ("photos", PHOTO, 96)):
        scales, pairs = [], []
        for stage, tracer in islice(trial.scenes(camera is PHOTO), number):
            height = stage.eye[2]
            pitch = 12 * height if camera is PHOTO else 0  # so that the near floor is in view
            truth = tracer.render(camera, stage.between(0, math.tau), -math.radians(pitch))
            result, settings = trial.see(truth, pitch), Scan(height)
            state, scale = ScaleKeeper(Scale(height)).update(result), true_scale(result, truth)
            scales.append([abs(scale - 1), abs(scale * state.factor - 1), not state.lost])
            scan = laser_scan(anchored(result, state), settings)
            pairs.append([scan.ranges, true_scan(truth, pitch, scan, settings)])
        found, true = np.hstack(pairs)
        near, free = true < 3, true > settings.range_max
        shares = (
            *np.median(scales, axis=0)[:2],
            np.mean(scales, axis=0)[2],
            1 - np.mean(np.abs(found[near] / true[near] - 1) <= 0.25),
            *(np.mean(found[free] <= limit) for limit in (settings.range_max, 3)),
            np.mean(found[free] == np.inf),
        )
        row(f"{number} {name}", *(f"{share:.1%}" for share in shares))


def floorless(trial: Trial) -> None:
    """Level views, which is where a table or a bed can pass for the floor."""
    glance, declined = PHOTO.resized(64, 48), []
    for stage, tracer in trial.scenes(2):
        for heading in stage.rng.uniform(0, math.tau, 6):
            lowest = (glance.rays()[..., 1] * tracer.range(glance, heading)).max()
            if lowest < stage.eye[2] - 0.15:  # a kerb or a rug is still the floor
                result = trial.see(tracer.render(PHOTO, heading))
                declined.append(ScaleKeeper(Scale(stage.eye[2])).update(result).lost)
                break
        if len(declined) == 100:
            break
    table("Views that hold no floor", "Declined")
    row(len(declined), f"{np.mean(declined):.0%}")


def driven(stage: Stage, tracer: Tracer, camera: Camera, pitch: float) -> list[Sample]:
    """Frames with sensor noise. In the last of them a crate has appeared, 1.5 m ahead."""
    heading, frames = lane(stage, tracer)[1] - TURN * FRAMES / RATE / 2, []
    for index in range(FRAMES + 1):
        heading += TURN / RATE
        ahead = np.array([-math.sin(heading), math.cos(heading), 0])
        stage.eye = tuple(stage.eye + ahead * SPEED / RATE)
        if index == FRAMES:
            with stage.mesh.at(*(stage.eye + 1.7 * ahead)[:2], heading):
                stage.mesh.box(stage.finish(), (0, 0, 0), (0.5, 0.4, 0.6))
            tracer = Tracer(stage)
        stage.rng = np.random.default_rng(0)  # the same textures and light in each frame
        frame = tracer.render(camera, heading, -math.radians(pitch))
        noisy = frame.rgb + np.random.default_rng(index).normal(0, 2, frame.rgb.shape)
        frames.append(Sample(noisy.clip(0, 255).astype(np.uint8), frame.range, camera))
    return frames


def drive(trial: Trial) -> None:
    table(
        "Drives",
        "Anchor",
        "Jitter without",
        "with smoothing",
        "Falls by",
        "Crate seen at once",
        "unsmoothed",
    )
    for name, camera, number in (("photo", PHOTO, 6), ("panorama", Equirect(768, 384), 1)):
        steps: dict[str, list[np.ndarray]] = {"raw": [], "none": [], "the height": []}
        seen = dict.fromkeys(steps, 0)
        roomy = (scene for scene in trial.scenes(3) if lane(*scene)[0] > 3.5)
        for stage, tracer in islice(roomy, number):
            height = stage.eye[2]
            pitch = 12 * height if camera is PHOTO else 0
            frames = driven(stage, tracer, camera, pitch)
            results = [trial.see(frame, pitch) for frame in frames]
            scales = np.log(list(map(true_scale, results, frames)))
            for anchor, scale in zip(
                steps, (Scale(smoothing=0), Scale(), Scale(height)), strict=True
            ):
                keeper = ScaleKeeper(scale)
                factors = [keeper.update(r, i / RATE).factor for i, r in enumerate(results)]
                steps[anchor].append(np.diff(scales + np.log(factors))[: FRAMES - 1])
                scan = laser_scan(results[-1].scaled(factors[-1]), Scan(scale.camera_height))
                ahead = scan.ranges[np.abs(scan.angles).argmin()]
                # Without an anchor the frame's metres are the network's own, and may be far off.
                seen[anchor] += abs(ahead / (1.5 * np.exp(scales[-1]) * factors[-1]) - 1) <= 0.25
        jitter = {anchor: np.sqrt(np.mean(np.square(found))) for anchor, found in steps.items()}
        for anchor in ("none", "the height"):
            before, after = jitter["raw"], jitter[anchor]
            cells = f"{before:.2%}", f"{after:.2%}", f"{before / after:.1f}×"
            row(
                f"{number} {name}",
                anchor,
                *cells,
                *(f"{seen[a]} of {number}" for a in (anchor, "raw")),
            )


def cost(trial: Trial) -> None:
    table("Frame", "ms without", "Floor and smoothing add", "The scan adds", "Together")
    stage, tracer = next(trial.scenes(4))
    height, heading = stage.eye[2], lane(stage, tracer)[1]
    for camera, pitch in ((PHOTO.resized(640, 480), 12 * height), (Equirect(2048, 1024), 0)):
        frames = [tracer.render(camera, heading + turn, -math.radians(pitch)) for turn in (0, 0.02)]
        keeper, times = ScaleKeeper(Scale(height)), []
        stream = trial.estimator.stream(camera, Mount(pitch=pitch))
        for index in range(30):
            marks = [time.perf_counter()]
            result = stream(frames[index % 2].rgb)
            marks.append(time.perf_counter())
            result = anchored(result, keeper.update(result, index / RATE))
            marks.append(time.perf_counter())
            laser_scan(result, Scan(height))
            times.append(np.diff([*marks, time.perf_counter()]))
        frame, scale, scan = 1000 * np.median(times, axis=0)
        cells = (f"{ms:.1f}" for ms in (frame, scale, scan))
        row(f"{camera.width}×{camera.height}", *cells, f"{(scale + scan) / frame:.1%}")


PARTS: dict[str, Callable[[Trial], None]] = {
    part.__name__: part for part in (points, floor, floorless, drive, cost)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", default="small")
    parser.add_argument("--backend", default="auto")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--tuning", action="store_true")
    options = parser.parse_args()
    trial = Trial(
        DepthEstimator(options.model, options.backend),
        Textures(DATA / "textures"),
        *(("train", 700) if options.tuning else ("val", 800)),
    )
    print(trial.estimator)
    for part in options.only:
        PARTS[part](trial)
