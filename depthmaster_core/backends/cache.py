"""Built engines on disk, under everything that would make them stale."""

import hashlib
import logging
import os
import shutil
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TypeVar

from filelock import FileLock

from depthmaster_core.backends.backend import EngineError, EngineRefused
from depthmaster_core.files import PARTIAL, atomic
from depthmaster_core.model.loading import digest

log = logging.getLogger(__name__)
T = TypeVar("T")


def cache_folder() -> Path:
    user = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "depthmaster"
    return Path(os.environ.get("DEPTHMASTER_CACHE") or user).expanduser()


def cached_engine(
    label: str,
    key: object,
    build: Callable[[Path], None],
    load: Callable[[Path], T],
    verify: Callable[[T], None],
) -> T:
    """Load the engine stored under `key`, building it first if it is absent or damaged.

    `build` writes the path that it is given, and may leave scratch files beside it. Only an engine
    that passes `verify` is stored. A refusal is remembered, so that no later start waits for it.
    """
    name = hashlib.sha256(repr((key, _source_digest())).encode()).hexdigest()[:16]
    path = cache_folder() / f"{label}-{name}" / "engine"
    refusal, checksum = path.with_name("refused.txt"), path.with_name("checksum.txt")

    def stored() -> T | None:
        if refusal.exists():
            raise EngineRefused(f"{refusal.read_text()} (to try again, delete {refusal})")
        # A runtime checks only an engine's outline, and would run on damaged weights.
        with suppress(FileNotFoundError, RuntimeError, ValueError):
            return load(path) if checksum.read_text() == _checksum(path) else None
        return None

    try:
        if engine := stored():  # without the lock, which a read-only folder cannot give
            return engine
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if engine := stored():  # by a process that held the lock meanwhile
                return engine
            if path.exists():
                log.warning("%s is damaged or stale, and will be rebuilt", path)
            log.info("building the engine %s; this happens once, and may take minutes", label)
            for abandoned in path.parent.glob(f"{PARTIAL}*"):  # by a build that was killed
                shutil.rmtree(abandoned)
            with atomic(path) as scratch:
                try:
                    build(scratch)
                    verify(engine := load(scratch))
                except EngineRefused as error:
                    refusal.write_text(str(error))
                    raise
                except RuntimeError as error:
                    raise EngineError(f"cannot build the engine {label}: {error}") from error
                checksum.write_text(_checksum(scratch))
            return engine
    except OSError as error:
        raise EngineError(
            f"cannot keep engines in {cache_folder()} ({error}); "
            "set DEPTHMASTER_CACHE to a writable folder"
        ) from error


def _checksum(path: Path) -> str:
    value = 0
    with path.open("rb") as file:
        while chunk := file.read(1 << 20):
            value = zlib.crc32(chunk, value)
    return f"{value:08x}"


@cache
def _source_digest() -> str:
    """Of the code that defines the graph, so that an upgrade never runs an old one."""
    core = Path(__file__).parents[1]
    return digest(
        core / "views.py", *sorted([*core.glob("model/*.py"), *core.glob("backends/*.py")])
    )
