"""A data set in any of the formats, and what happens when part of it cannot be read."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from depthmaster_core.errors import DepthMasterError
from depthmaster_training.data.formats import hypersim, moge, samples, structured3d
from depthmaster_training.data.formats.panorama_splits import SPLITS
from depthmaster_training.data.sample import Sample

log = logging.getLogger(__name__)

FORMATS: dict[str, tuple[Callable[[Path], Sequence[Any]], Callable[[Any], Sample]]] = {
    "samples": (samples.find_samples, samples.read_sample),
    "hypersim": (hypersim.find_frames, hypersim.read_frame),
    "structured3d": (structured3d.find_rooms, structured3d.read_room),
    "moge": (moge.find_folders, moge.read_folder),
    **{name: (split.find, split.read) for name, split in SPLITS.items()},
}
_FAULTS = (OSError, SyntaxError, ValueError, TypeError, LookupError, DepthMasterError)


class UnreadableSample(DepthMasterError):
    pass


class Dataset:
    def __init__(self, root: Path, format: str = "samples") -> None:
        self.root, self.format = root.expanduser(), format.lower()
        if self.format not in FORMATS:
            raise DepthMasterError(f"format {format} is unknown; use one of {', '.join(FORMATS)}")
        find, self._read = FORMATS[self.format]
        try:
            self._entries = find(self.root)
        except _FAULTS as error:
            raise DepthMasterError(f"cannot open {root} as {format}: {_cause(error)}") from error
        if not self._entries:
            raise DepthMasterError(f"nothing under {root} is in the {format} format")
        self.skipped = 0

    def __len__(self) -> int:
        return len(self._entries)

    def name(self, index: int) -> str:
        """The sample's path from the root."""
        return Path(str(self._entries[index])).relative_to(self.root).as_posix()

    def read(self, index: int) -> Sample:
        entry = self._entries[index]
        try:
            return self._read(entry)
        except _FAULTS as error:
            raise UnreadableSample(f"sample {entry}: {_cause(error)}") from error

    def readable(self, indices: Iterable[int]) -> Iterator[tuple[str, Sample]]:
        """Those samples with their names. The others are logged, and counted in `skipped`."""
        for index in indices:
            try:
                sample = self.read(index)
            except UnreadableSample as error:
                self.skip(error)
            else:
                yield self.name(index), sample

    def skip(self, reason: object) -> None:
        log.warning("skipping %s", reason)
        self.skipped += 1


def _cause(error: Exception) -> str:
    return f"it lacks {error}" if isinstance(error, KeyError) else str(error)
