"""The whole refinement, of one sample and of a data set."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from depthmaster_core.cameras.equirect import Equirect
from depthmaster_core.errors import DepthMasterError
from depthmaster_core.estimator import DepthEstimator
from depthmaster_core.products.edges import flying_pixels
from depthmaster_training.data.datasets import Dataset
from depthmaster_training.data.formats.samples import write_sample
from depthmaster_training.data.sample import Sample
from depthmaster_training.refinement.blending import blend
from depthmaster_training.refinement.fitting import ransac_line, scale_map

_EDGE = 0.04  # the relative step between neighbours around which a sensor is doubted


@dataclass(frozen=True)
class Settings:
    band: int = 4  # pixels on each side of an edge, within which measurements are replaced
    smoothness: float = 1.0  # λ of Eq. C.1
    tolerance: float = 0.1  # τ of Eq. C.2


def refine(sample: Sample, predicted: np.ndarray, settings: Settings) -> Sample:
    """predicted: (H, W) depth or range, up to scale and shift; not finite where there is none.

    Measured sky is kept, and so is depth away from edges, or where the prediction is no sharper.
    """
    wrap, distance = isinstance(sample.camera, Equirect), sample.distance
    measured = np.where(np.isfinite(distance), distance, np.nan)
    edges = flying_pixels(distance, _EDGE) | flying_pixels(predicted, _EDGE)
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * settings.band + 1,) * 2)
    trusted = np.isfinite(measured) & (cv2.dilate(edges.view(np.uint8), disc) == 0)
    predicted = np.where(np.isfinite(predicted), predicted, np.nan)

    fitted = trusted & np.isfinite(predicted)
    scale, shift = ransac_line(predicted[fitted], measured[fitted])
    initial = scale * predicted + shift
    initial[initial <= 0] = np.nan
    initial_range, trusted_range = (
        Sample.from_distance(sample.rgb, field, sample.camera).range
        for field in (initial, np.where(trusted, measured, np.nan))
    )
    guide = initial * scale_map(initial_range, trusted_range, settings.smoothness, wrap)
    trusted |= _sharper(measured, guide, disc)
    refined = blend(guide, measured, trusted, wrap).astype(np.float32)
    refined[flying_pixels(refined, settings.tolerance)] = np.nan
    refined[np.isinf(distance)] = np.inf
    return Sample.from_distance(sample.rgb, refined, sample.camera)


def _sharper(measured: np.ndarray, guide: np.ndarray, disc: np.ndarray) -> np.ndarray:
    """(H, W) bool: measurements that do not fly, near a steeper edge than the guide has there."""
    filled = np.nan_to_num(np.where(np.isnan(measured), guide, measured), nan=1).astype(np.float32)
    steady = cv2.medianBlur(filled, 3)

    def steepest(distance: np.ndarray) -> np.ndarray:
        slope = np.hypot(*np.gradient(np.log(distance, dtype=np.float32)))
        return cv2.dilate(np.nan_to_num(slope), disc)

    steeper = steepest(np.where(np.isnan(measured), np.nan, steady)) > steepest(guide)
    return steeper & (np.abs(measured / steady - 1) < _EDGE)


def refine_dataset(
    dataset: Dataset,
    indices: Iterable[int],
    out: Path,
    estimator: DepthEstimator,
    find_sky: Callable[[np.ndarray], np.ndarray] | None,
    settings: Settings,
) -> None:
    """Write each sample under its own name in `out`. Those already there are kept."""
    source, target = dataset.root.resolve(), out.resolve()
    if target.is_relative_to(source) or source.is_relative_to(target):
        raise DepthMasterError(f"{out} overlaps {dataset.root}; write to a separate folder")
    missing = (index for index in indices if not (out / dataset.name(index)).exists())
    for name, sample in dataset.readable(missing):
        if find_sky:
            # What the sensor measured is no sky, whatever it looks like.
            sky = find_sky(sample.rgb) & np.isnan(sample.range)
            sample = replace(sample, range=np.where(sky, np.inf, sample.range))
        predicted = estimator(sample.rgb, sample.camera).distance
        try:
            refined = refine(sample, predicted, settings)
        except DepthMasterError as error:
            dataset.skip(f"sample {name}: {error}")
        else:
            write_sample(out / name, refined)
