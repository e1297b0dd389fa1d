"""Comparing a new engine with PyTorch, since a faulty one gives plausible depth and no error."""

import logging
from functools import cache

import numpy as np
import torch

from depthmaster_core.arrays import lengths, to_host
from depthmaster_core.backends.backend import Backend, Engine, EngineRefused
from depthmaster_core.cameras.equirect import Equirect
from depthmaster_core.cameras.pinhole import Pinhole
from depthmaster_core.canonical.sampler import Sampler
from depthmaster_core.model.loading import Model
from depthmaster_core.model.network import Inference
from depthmaster_core.model.precision import converted
from depthmaster_core.scene import room
from depthmaster_core.views import Layout, Prediction, face_rays

log = logging.getLogger(__name__)

# The most that half of the pixels may be off, and the most that 98% may be.
LIMITS = {"points": (0.03, 0.2), "sky": (0.02, 0.3), "normals": (0.05, 0.5)}
_PANORAMA = Equirect(512, 256)


def verify(backend: Backend, engine: Engine, model: Model, layout: Layout, normals: bool) -> None:
    views, device = probe(layout), backend.device
    exact = Inference(
        converted(model.network, device, torch.float32, torch.float32), layout, normals
    )
    with torch.no_grad():
        expected = Prediction(*map(to_host, exact(torch.tensor(views, device=device))))
    measured = _gaps(engine(backend.upload(views)), expected)
    for name, gaps in measured.items():
        half, most = np.quantile(gaps, (0.5, 0.98)) if np.isfinite(gaps).all() else (np.nan, np.nan)
        if not (half <= LIMITS[name][0] and most <= LIMITS[name][1]):
            found = f"off by {half:.1%} at the median and {most:.1%} at the 98th percentile"
            raise EngineRefused(
                f"{backend} disagrees with PyTorch in fp32: "
                f"its {name} output is {'not finite' if np.isnan(half) else found}"
            )
    typical = 100 * np.median(measured["points"])
    log.info("%s is within %.2f%% of PyTorch in fp32 at the median", backend, typical)


def probe(layout: Layout) -> np.ndarray:
    """(V, H, W, 3) uint8 views of a furnished room under an open sky."""
    view = Pinhole.centred(layout.width / 2, layout.width, layout.height)
    rays = face_rays(layout.width) if layout.is_cube else view.rays()[None]
    return Sampler(_PANORAMA, rays)(_picture())


@cache
def _picture() -> np.ndarray:
    return room(roof=False).render(_PANORAMA)[0]


def _gaps(found: Prediction, expected: Prediction) -> dict[str, np.ndarray]:
    """Per pixel. Points are judged against their range, or the median range if that is more."""
    unit = np.maximum(expected.range, np.median(expected.range))
    gaps = {
        "points": lengths(to_host(found.points) - expected.points) / unit,
        "sky": np.abs(to_host(found.finite) - expected.finite),
    }
    if expected.normals is not None:
        gaps["normals"] = lengths(to_host(found.normals) - expected.normals)
    return gaps
