"""The node's parameter files, read without ROS."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from depthmaster_core.errors import DepthMasterError
from depthmaster_core.limits import LimitedLoader, read_limited

NODE_NAME = "depthmaster"
_SECTION = "ros__parameters"


def read_parameters(path: Path) -> dict[str, Any]:
    """What the file gives to `/**`, or to a node named `depthmaster` in any namespace."""
    try:
        # Loading would make 045 octal, and lose the first of two `scan:` sections, which ROS joins.
        tree = yaml.compose(read_limited(path), LimitedLoader)
    except (yaml.YAMLError, RecursionError, DepthMasterError) as error:
        raise DepthMasterError(f"cannot read {path}: {error}") from error
    values = {}
    for key, value in _leaves(tree) if tree else ():
        node, section, name = key.partition(f".{_SECTION}.")
        if not section:
            raise DepthMasterError(f"{path} has {key or 'its content'} outside `{_SECTION}:`")
        if node.replace(".", "/").rpartition("/")[2] in ("*", "**", NODE_NAME):
            values[name] = value
    if not values:
        raise DepthMasterError(f"{path} has no parameters under `/**:` or `{NODE_NAME}:`")
    return values


def _leaves(tree: yaml.Node, path: tuple[str, ...] = ()) -> Iterator[tuple[str, Any]]:
    """Each value's dotted name, and its text or list of texts."""
    if isinstance(tree, yaml.MappingNode):
        for key, branch in tree.value:
            yield from _leaves(branch, (*path, str(key.value)))
    else:
        is_list = isinstance(tree, yaml.SequenceNode)
        yield ".".join(path), [item.value for item in tree.value] if is_list else tree.value
