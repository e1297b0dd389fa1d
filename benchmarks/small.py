"""Scores a model on what `small`'s model card reports.

python benchmarks/small.py [MODEL [TOKENS [PICTURE.png]]]

Reads data/rgbd/*/val, data/generated/val, and real panoramas that the model never saw from
data/unseen/indoor and data/unseen/outdoor. PICTURE shows the answer to each of those.
"""

import sys
from pathlib import Path

import numpy as np
import torch

from depthmaster_core import DepthEstimator, Equirect
from depthmaster_core.arrays import to_host
from depthmaster_core.canonical.sampler import Sampler
from depthmaster_core.files import images_in, read_image, write_image
from depthmaster_core.products.pictures import colored
from depthmaster_core.views import Layout, face_rays
from depthmaster_training.data.datasets import Dataset
from depthmaster_training.losses.log_range import overlaps
from depthmaster_training.scoring.summary import Summary, summary

DATA, PANORAMA = Path("data"), Equirect(1024, 512)


def labelled(estimator: DepthEstimator, folder: str, intrinsics: bool) -> Summary:
    dataset = Dataset(DATA / folder)
    return summary(estimator, dataset, range(len(dataset)), intrinsics)


def sky_iou(estimator: DepthEstimator) -> float:
    dataset, counts = Dataset(DATA / "generated/val"), np.zeros(2)
    for sample in map(dataset.read, range(len(dataset))):
        found, true = estimator(sample.rgb, sample.camera).sky, np.isinf(sample.range)
        counts += (found & true).sum(), (found | true).sum()
    return counts[0] / counts[1]


def drift(estimator: DepthEstimator) -> float:
    """How far the scale moves between a frame and the same with a camera's noise, on NYU."""
    dataset, rng, moves = Dataset(DATA / "rgbd/nyu/val"), np.random.default_rng(0), []
    for sample in map(dataset.read, range(0, len(dataset), 4)):
        noisy = (sample.rgb * rng.uniform(0.95, 1.05) + rng.normal(0, 3, sample.rgb.shape)).clip(
            0, 255
        )
        a, b = (estimator(rgb.astype(np.uint8), sample.camera) for rgb in (sample.rgb, noisy))
        moves.append(np.nanmedian(a.unmasked_distance() / b.unmasked_distance()) - 1)
    return float(np.abs(moves).mean())


def unlabelled(estimator: DepthEstimator, rgb: np.ndarray) -> dict[str, float]:
    """Medians over the pixels of one panorama, but for the share of sky."""
    result, eighth = estimator(rgb, PANORAMA), PANORAMA.width // 8
    turned = np.roll(estimator(np.roll(rgb, eighth, 1), PANORAMA).range, -eighth, 1)
    both = np.isfinite(turned + result.range)
    floor = result.points[PANORAMA.height * 2 // 3 :, :, 1]  # from 30° below the horizon

    layout = Layout.cube(estimator.tokens)
    with torch.no_grad():
        cube = torch.tensor(Sampler(PANORAMA, face_rays(layout.width))(rgb))
        output = estimator.model.network(cube[None])
    ranges, finite = (
        to_host(field).ravel()[overlaps(layout.width)]
        for field in (output.points.norm(dim=-1), output.mask_logit > 0)
    )
    return {
        "turned by 45°": np.median(np.abs(turned[both] / result.range[both] - 1)),
        "between faces": np.median(np.abs(ranges[0] / ranges[1] - 1)[finite.all(axis=0)]),
        "camera's height": np.nanmedian(floor),
        "floor": np.nanmedian(np.abs(floor / np.nanmedian(floor) - 1)),
        "sky": result.sky.mean(),
    }


if __name__ == "__main__":
    model, tokens, picture = (*sys.argv[1:], *("small", 0, None)[len(sys.argv) - 1 :])
    estimator = DepthEstimator(model, tokens=int(tokens) or None)
    print(estimator)
    print("nyu, no intrinsics:", labelled(estimator, "rgbd/nyu/val", False))
    for folder in ("rgbd/nyu/val", "rgbd/tum/val", "rgbd/kitti/val", "generated/val"):
        print(f"{folder}:", labelled(estimator, folder, True))
    print(f"generated sky IoU {sky_iou(estimator):.3f}; scale drift {drift(estimator):.2%}")
    shown = []
    for place in ("indoor", "outdoor"):
        photos = [read_image(path) for path in images_in(DATA / "unseen" / place)]
        found = [unlabelled(estimator, rgb) for rgb in photos]
        columns = {name: [one[name] for one in found] for name in found[0]}
        if place == "outdoor":  # where the ground need not be flat, and sky is no fault
            del columns["floor"], columns["sky"]
        heights = columns.pop("camera's height")
        figures = (f"{n} {np.median(v):.1%} (worst {max(v):.1%})" for n, v in columns.items())
        print(
            f"real, {place}:", *figures, f"{min(heights):.2f} to {max(heights):.2f} m up", sep="; "
        )
        shown += [np.hstack([rgb, colored(estimator(rgb, PANORAMA).range)]) for rgb in photos]
    if picture:
        write_image(Path(picture), np.vstack(shown)[::2, ::2])
