"""Running the whole estimator on scenes whose range is known."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from depthmaster_core.cameras.equirect import Equirect
from depthmaster_core.cameras.pinhole import Pinhole
from depthmaster_core.estimator import DepthEstimator
from depthmaster_core.scene import room

CASES: dict[str, Pinhole | Equirect] = {
    "photo": Pinhole.centred(400, 640, 480),
    "panorama": Equirect(1024, 512),
}
# Loose enough for any trained model on these plain scenes, and too tight for noise or a constant.
WORST_SHAPE, WORST_SCALE, WORST_LOST = 0.15, 2.0, 0.25


class Finding(NamedTuple):
    scene: str
    error: float  # AbsRel, in metres
    scale: float  # the median of predicted over true range
    shape: float  # AbsRel, after dividing by that
    lost: float  # the share of the surfaces that came back as sky or unknown

    @property
    def is_sound(self) -> bool:
        in_metres = 1 / WORST_SCALE <= self.scale <= WORST_SCALE
        return in_metres and self.shape <= WORST_SHAPE and self.lost <= WORST_LOST


def findings(
    estimator: DepthEstimator, cameras: dict[str, Pinhole | Equirect]
) -> Iterator[Finding]:
    for kind, camera in cameras.items():
        for place, roof in (("room", True), ("yard", False)):
            rgb, truth = room(roof).render(camera)
            ratios = estimator(rgb, camera).range[np.isfinite(truth)] / truth[np.isfinite(truth)]
            known = np.isfinite(ratios)
            ratios = ratios[known] if known.any() else np.full(1, np.nan)
            scale = float(np.median(ratios))
            error, shape = (float(np.abs(ratios / unit - 1).mean()) for unit in (1, scale))
            yield Finding(f"{place} {kind}", error, scale, shape, float(1 - known.mean()))
