"""The largest inputs that are taken. Each is checked before anything of its size is made."""

from pathlib import Path

import yaml

from depthmaster_core.errors import DepthMasterError

MAX_SIDE, MAX_PIXELS = 16384, 16384 * 8192  # a 16K panorama
MAX_ASPECT = 32  # a view has at least one row of patches, so a thinner one would outgrow its tokens
MAX_FILE_BYTES = 1 << 20  # of a calibration or parameter file


def check_size(width: int, height: int, name: str = "the image") -> None:
    longer, shorter = max(width, height), min(width, height)
    if longer > MAX_SIDE or int(width) * int(height) > MAX_PIXELS:
        raise DepthMasterError(
            f"{name} is {width}x{height}, past the limit of {MAX_SIDE} pixels a side "
            f"and {MAX_PIXELS // 10**6} million in all; scale it down"
        )
    if longer > MAX_ASPECT * shorter > 0:
        raise DepthMasterError(
            f"{name} is {width}x{height}, past the limit of {MAX_ASPECT} to 1 between its sides"
        )


def read_limited(path: Path) -> bytes:
    """A calibration or parameter file, which may be a pipe, and so of no stated size."""
    with path.open("rb") as file:
        text = file.read(MAX_FILE_BYTES + 1)
    if len(text) > MAX_FILE_BYTES:
        raise DepthMasterError(f"it is past the limit of {MAX_FILE_BYTES >> 20} MiB")
    return text


class LimitedLoader(yaml.BaseLoader):
    """Refuses a short file whose aliases, by naming each other, stand for an enormous one."""

    def compose_document(self) -> yaml.Node | None:
        document = super().compose_document()
        pending, count = [document], 0
        while pending:
            node, count = pending.pop(), count + 1
            if isinstance(node, yaml.CollectionNode):
                is_mapping = isinstance(node, yaml.MappingNode)
                pending += [n for pair in node.value for n in pair] if is_mapping else node.value
            if count + len(pending) > MAX_FILE_BYTES // 2:  # more than a file could spell out
                raise DepthMasterError("its aliases stand for more values than the limit allows")
        return document
