"""Metric depth from one pinhole or 360° camera. Imports neither ROS nor the training code."""

from typing import TYPE_CHECKING

from depthmaster_core.cameras.calibration_files import load_camera
from depthmaster_core.cameras.equirect import Equirect
from depthmaster_core.cameras.lens import Equidistant, RadialTangential
from depthmaster_core.cameras.pinhole import Pinhole
from depthmaster_core.errors import DepthMasterError
from depthmaster_core.mount import Mount
from depthmaster_core.result import DepthResult

if TYPE_CHECKING:
    from depthmaster_core.estimator import DepthEstimator

__all__ = [
    "DepthEstimator",
    "DepthMasterError",
    "DepthResult",
    "Equidistant",
    "Equirect",
    "Mount",
    "Pinhole",
    "RadialTangential",
    "load_camera",
]


def __getattr__(name: str) -> object:
    # PyTorch takes a second to import, which `--help` and a user of cameras alone need not pay.
    if name == "DepthEstimator":
        from depthmaster_core.estimator import DepthEstimator

        return DepthEstimator
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
