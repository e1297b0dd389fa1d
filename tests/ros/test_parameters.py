from pathlib import Path

import pytest
import yaml
from rclpy.parameter import Parameter

from depthmaster_core import DepthMasterError
from depthmaster_ros import outputs
from depthmaster_ros.parameters import DECLARED, Parameters, describe

ROOT = Path(__file__).parents[2]
TOPICS = (
    outputs.PINHOLE_TOPICS | outputs.PANORAMA_TOPICS | outputs.COMMON_TOPICS | outputs.NORMAL_TOPICS
)


def changed(**values):
    return Parameters().changed([Parameter(name, value=v) for name, v in values.items()], False)


def test_other_spellings_mean_the_same():
    assert changed(edge_tolerance=0, max_points=1e5, depth_encoding="16uc1") == Parameters(
        edge_tolerance=0.0, max_points=100_000, depth_encoding="16UC1"
    )


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("tokens", 1.5),
        ("tokens", True),
        ("edge_tolerance", float("nan")),
        ("edge_tolerance", "0,1"),
        ("normals", 2),
        ("input_qos", "fast"),
    ],
)
def test_bad_values_are_named(name, value):
    with pytest.raises(DepthMasterError, match=f"{name} is .*, but must be"):
        changed(**{name: value})


@pytest.mark.parametrize(("kind", "camera"), [("pano", "equirect"), ("pinhole", "pinhole")])
def test_shipped_configs_hold_the_defaults_and_real_topics(kind, camera):
    values = yaml.safe_load((ROOT / f"config/{kind}.yaml").read_text())["/**"]["ros__parameters"]
    assert values.keys() <= DECLARED.keys() and changed(**values) == Parameters(camera=camera)
    displays = yaml.safe_load((ROOT / f"config/{kind}.rviz").read_text())["Visualization Manager"][
        "Displays"
    ]
    for display in displays[1:]:
        topic = TOPICS[display["Topic"]["Value"].replace("depthmaster", "~")]
        assert display["Class"].endswith(topic.type.__name__)


def test_the_manual_lists_every_parameter_and_topic():
    manual = (ROOT / "docs/node.md").read_text()
    for name, declared in DECLARED.items():
        default = (
            str(declared.default).lower()
            if isinstance(declared.default, bool)
            else declared.default
        )
        live = "yes" if declared.metadata["live"] else ""
        assert f"| `{name}` | `{default}` | {live} | {describe(declared)} |" in manual
    assert all(f"`{topic}`" in manual for topic in TOPICS)
