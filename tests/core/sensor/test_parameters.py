import re
from pathlib import Path

import pytest
import yaml

from depthmaster_core import DepthMasterError
from depthmaster_core.mount import Mount
from depthmaster_core.sensor.declared import DECLARED, VIEW
from depthmaster_core.sensor.parameter_files import read_parameters
from depthmaster_core.sensor.parameters import Parameters
from depthmaster_core.sensor.settings import Settings
from depthmaster_core.sensor.topics import output_topics

ROOT = Path(__file__).parents[3]
MANUAL = (ROOT / "docs/node.md").read_text()
_VIEWING = Settings(Parameters({"views": "NAME"}))
TOPICS = output_topics(_VIEWING, False, True) | output_topics(_VIEWING, True, True)


def test_other_spellings_mean_the_same():
    clean = {"edge_tolerance": 0.0, "max_points": 100_000, "depth_encoding": "16UC1"}
    clean |= {"normals": True, "views": ["left", "up"], "mount.yaw": -45.0}
    other = {"edge_tolerance": 0, "max_points": 1e5, "depth_encoding": "16uc1"}
    other |= {"normals": "Yes", "views": "[left, 'up']", "mount.yaw": " -045"}
    assert Parameters(other).values == Parameters(clean).values


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("tokens", 1.5),
        ("tokens", True),
        ("edge_tolerance", float("nan")),
        ("camera_height", "0,3"),
        ("camera_height", -1),
        ("camera_height", ""),
        ("mount.pitch", "10°"),
        ("normals", 2),
        ("input_qos", "fast"),
        ("frame_id", ["a"]),
        ("cameras", ["a", "a"]),
        ("cameras", ["front-left"]),
        ("views", True),
        ("size", "640"),
    ],
)
def test_bad_values_are_named(name, value):
    with pytest.raises(DepthMasterError, match=f"{name} is .*, but must be"):
        Settings(Parameters({name: value}))


@pytest.mark.parametrize(
    ("given", "reason"),
    [
        ({"base_frame": "base_link", "mount.pitch": 5}, "leave one out"),
        ({"views": "left"}, "cut from a panorama or a wide lens"),
        ({"scan.min_height": 2}, "must be less than"),
    ],
)
def test_contradictions_are_refused(given, reason):
    with pytest.raises(DepthMasterError, match=reason):
        Settings(Parameters(given)).camera()


def test_a_camera_follows_the_shared_values_unless_it_has_its_own():
    given = {"cameras": ["a", "scan"], "mount.pitch": 5, "a.mount.yaw": 9, "scan.mount.pitch": 0}
    given |= {"scan.range_max": 7, "a.views": ["left", "x"], "view.x.pitch": 30}
    first, second = (Settings(Parameters(given), name) for name in given["cameras"])
    assert (first.mount, second.mount) == (Mount(0, 5, 9), Mount())
    assert first.scan.range_max == second.scan.range_max == 7 and not second.views
    assert [view.direction for view in first.views.values()] == [Mount(yaw=90), Mount(pitch=30)]


@pytest.mark.parametrize("name", ["camera_heigth", "Camera", "mount_pitch", "a.scan.rangemax"])
def test_a_misspelt_name_is_refused(name):
    with pytest.raises(DepthMasterError, match="did you mean"):
        Parameters({"cameras": "a", name: 1}).check_names()


def test_other_names_only_warn(caplog):
    given = {"use_sim_time": True, "robot_radius": 1, "rear.camera": "x", "view.up.fov": 60}
    Parameters(given).check_names()
    assert [line.split()[0] for line in caplog.messages] == sorted(given.keys() - {"use_sim_time"})


def test_a_parameter_file_gives_only_this_nodes(tmp_path):
    text = """
/**: {ros__parameters: {tokens: 9, mount: {yaw: 045}, mount: {roll: 1}}}
other: {ros__parameters: {tokens: 1}}
robot:
  depthmaster:
    ros__parameters: {scale.hold: 1e-1, views: [up]}
"""
    (tmp_path / "a.yaml").write_text(text, "utf-8-sig", newline="\r\n")
    parameters = Parameters(read_parameters(tmp_path / "a.yaml"))
    values = [parameters[name] for name in ("tokens", "mount.yaw", "scale.hold", "views")]
    assert values == [9, 45, 0.1, ("up",)]


@pytest.mark.parametrize("text", ["", "tokens: 9", "a: [", "other: {ros__parameters: {a: 1}}"])
def test_a_file_without_parameters_is_refused(tmp_path, text):
    (tmp_path / "a.yaml").write_text(text)
    with pytest.raises(DepthMasterError, match=r"a\.yaml"):
        read_parameters(tmp_path / "a.yaml")


@pytest.mark.parametrize(("kind", "camera"), [("pano", "equirect"), ("pinhole", "pinhole")])
def test_shipped_configs_hold_the_defaults_and_real_topics(kind, camera):
    given = read_parameters(ROOT / f"config/{kind}.yaml")
    assert given.keys() <= DECLARED.keys()
    assert Parameters(given).values == Parameters({"camera": camera}).values
    rviz = yaml.safe_load((ROOT / f"config/{kind}.rviz").read_text())
    for display in rviz["Visualization Manager"]["Displays"][1:]:
        topic = TOPICS[display["Topic"]["Value"].removeprefix("depthmaster/")]
        assert display["Class"].endswith(topic.type.rpartition("/")[2])
        assert display["Topic"]["Reliability Policy"].lower() == DECLARED["output_qos"].default
        assert display["Class"].endswith("Cloud2") or display["Normalize Range"] is False


def test_the_manual_lists_every_parameter_and_topic():
    for name, declared in (DECLARED | {f"view.NAME.{n}": d for n, d in VIEW.items()}).items():
        default = declared.default
        shown = {"": "", (): ""}.get(
            default, f"`{str(default).lower() if type(default) is bool else default}`"
        )
        live = "yes" if declared.live else ""
        assert f"| `{name}` | {shown} | {live} | {declared.description} |" in MANUAL
    assert [topic for topic in TOPICS if f"`~/{topic}`" not in MANUAL] == []


def test_the_manuals_examples_are_valid(tmp_path):
    examples = re.findall(r"```yaml\n(.*?)```", MANUAL, re.DOTALL)
    for example in examples:
        (tmp_path / "example.yaml").write_text(example)
        parameters = Parameters(read_parameters(tmp_path / "example.yaml"))
        assert parameters.given.keys() <= parameters.declared.keys()
        assert all(Settings(parameters, name).camera() for name in parameters.cameras)
    assert examples
