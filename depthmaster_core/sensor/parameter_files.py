"""The node's parameter files, read without ROS."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from depthmaster_core.errors import DepthMasterError

NODE_NAME = "depthmaster"
_SECTION = "ros__parameters"


def read_parameters(path: Path) -> dict[str, Any]:
    """What the file gives to `/**`, or to a node named `depthmaster` in any namespace."""
    try:
        # All is read as text, or 045 would be octal and 1e-3 a word.
        tree = yaml.load(path.read_bytes(), yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise DepthMasterError(f"cannot read {path}: {error}") from error
    values = {}
    for key, value in _leaves(tree):
        node, section, name = key.partition(f".{_SECTION}.")
        if not section:
            raise DepthMasterError(f"{path} has {key or 'its content'} outside `{_SECTION}:`")
        if node.replace(".", "/").rpartition("/")[2] in ("*", "**", NODE_NAME):
            values[name] = value
    if not values:
        raise DepthMasterError(f"{path} has no parameters under `/**:` or `{NODE_NAME}:`")
    return values


def _leaves(tree: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[str, Any]]:
    if isinstance(tree, dict):
        for key, branch in tree.items():
            yield from _leaves(branch, (*path, key))
    else:
        yield ".".join(path), tree
