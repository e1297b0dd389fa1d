"""Which part may import which, read from the source, so that imports inside functions count."""

import ast
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BASE = "PIL cv2 filelock huggingface_hub imagecodecs numpy rich safetensors torch typer yaml"
ROS = """ament_index_python diagnostic_msgs geometry_msgs launch launch_ros rcl_interfaces rclpy
    sensor_msgs std_msgs tf2_msgs"""
TRAINING = "embreex h5py lightning omegaconf scipy transformers"

# Besides itself, the core, and a base install: what a folder may import as it loads, and what only
# once it is needed. The longest match holds.
RULES = {
    "depthmaster_core": ("", ""),
    "depthmaster_core/backends": ("", "tensorrt"),  # OpenVINO goes through `import_quietly`
    "depthmaster_core/recordings": ("rosbags", ""),
    "depthmaster_cli": ("", "depthmaster_training lightning"),
    "depthmaster_ros": (ROS, "tf2_ros"),
    "training/depthmaster_training": (TRAINING, ""),
}


def imports(node, deferred=False):
    """Each top-level package that is imported, and whether that waits for a call or may fail."""
    if isinstance(node, ast.Import):
        yield from ((alias.name.split(".")[0], deferred) for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        yield ("." if node.level else node.module.split(".")[0]), deferred
    for_types = isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"
    deferred = deferred or for_types or isinstance(node, ast.FunctionDef | ast.Try)
    for child in ast.iter_child_nodes(node):
        yield from imports(child, deferred)


def forbidden(path, text):
    folder = max((name for name in RULES if path.is_relative_to(name)), key=len)
    at_once, later = RULES[folder]
    own = next(part for part in path.parts if part.startswith("depthmaster_"))
    allowed = {own, "depthmaster_core", *BASE.split(), *at_once.split(), *sys.stdlib_module_names}
    return {
        name
        for name, deferred in imports(ast.parse(text))
        if name not in allowed and not (deferred and name in later.split())
    }


def test_each_part_imports_only_what_it_may():
    paths = {path.relative_to(ROOT) for name in RULES for path in (ROOT / name).rglob("*.py")}
    broken = {str(path): forbidden(path, (ROOT / path).read_text()) for path in paths}
    assert len(paths) > 100 and {path: names for path, names in broken.items() if names} == {}


@pytest.mark.parametrize(
    ("folder", "text"),
    [
        ("depthmaster_core", "def f():\n    import rclpy"),
        ("depthmaster_core/model", "def f():\n    from depthmaster_training import trainer"),
        ("depthmaster_core/backends", "def f():\n    import openvino"),
        ("depthmaster_cli", "import depthmaster_training.trainer"),
        ("depthmaster_ros", "def f():\n    from cv_bridge import CvBridge"),
        ("depthmaster_ros", "from sensor_msgs_py import point_cloud2"),
        ("training/depthmaster_training", "import depthmaster_ros"),
    ],
)
def test_a_breach_is_seen(folder, text):
    assert forbidden(Path(folder, "new.py"), text)
