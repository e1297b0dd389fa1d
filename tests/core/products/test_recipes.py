"""Nav2 is not run here. These hold its recipe to what the node gives by default."""

from pathlib import Path

import yaml

from depthmaster_core.products.cloud import MAX_POINTS, POINT
from depthmaster_core.products.scan import Scan

NAV2 = yaml.safe_load((Path(__file__).parents[3] / "config/nav2.yaml").read_text())
LAYER = NAV2["local_costmap"]["local_costmap"]["ros__parameters"]["depthmaster_layer"]


def test_a_free_bearing_clears_and_never_marks():
    scan = LAYER["scan"]
    assert scan["inf_is_valid"] and scan["clearing"]
    assert scan["obstacle_max_range"] < scan["raytrace_max_range"] < Scan.range_max


def test_the_cloud_fits_default_shared_memory_and_never_clears():
    assert MAX_POINTS * POINT.itemsize < 500 * 1024 and not LAYER["points"]["clearing"]
