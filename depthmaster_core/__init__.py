"""Metric depth from one pinhole or 360° camera. Imports neither ROS nor the training code."""

from typing import TYPE_CHECKING

from depthmaster_core.cameras.calibration_files import load_camera
from depthmaster_core.cameras.dual_fisheye import DualFisheye
from depthmaster_core.cameras.equirect import Equirect
from depthmaster_core.cameras.fisheye import Fisheye
from depthmaster_core.cameras.lens import (
    DoubleSphere,
    Equidistant,
    ExtendedUnified,
    Mei,
    RadialTangential,
)
from depthmaster_core.cameras.pinhole import Pinhole
from depthmaster_core.errors import DepthMasterError
from depthmaster_core.mount import Mount
from depthmaster_core.products.virtual import VirtualCamera
from depthmaster_core.result import DepthResult
from depthmaster_core.scale.anchors import Anchors
from depthmaster_core.scale.settings import Scale

if TYPE_CHECKING:
    from depthmaster_core.estimator import DepthEstimator

__all__ = [
    "Anchors",
    "DepthEstimator",
    "DepthMasterError",
    "DepthResult",
    "DoubleSphere",
    "DualFisheye",
    "Equidistant",
    "Equirect",
    "ExtendedUnified",
    "Fisheye",
    "Mei",
    "Mount",
    "Pinhole",
    "RadialTangential",
    "Scale",
    "VirtualCamera",
    "load_camera",
]


def __getattr__(name: str) -> object:
    # PyTorch takes a second to import, which `--help` and a user of cameras alone need not pay.
    if name == "DepthEstimator":
        from depthmaster_core.estimator import DepthEstimator

        return DepthEstimator
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
