"""Built engines on disk, under everything that would make them stale."""

import hashlib
import logging
import os
import shutil
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TypeVar

from filelock import FileLock

from depthmaster_core.errors import DepthMasterError
from depthmaster_core.files import PARTIAL, atomic
from depthmaster_core.model.loading import digest

log = logging.getLogger(__name__)
T = TypeVar("T")


def cache_folder() -> Path:
    user = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "depthmaster"
    return Path(os.environ.get("DEPTHMASTER_CACHE") or user).expanduser()


def cached_engine(
    label: str, key: object, build: Callable[[Path], None], load: Callable[[Path], T]
) -> T:
    """Load the engine stored under `key`, building it first if it is absent or damaged.

    `build` writes the path that it is given, and may leave scratch files beside it.
    """
    name = hashlib.sha256(repr((key, _source_digest())).encode()).hexdigest()[:16]
    path = cache_folder() / f"{label}-{name}" / "engine"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if path.exists():
                try:
                    return load(path)
                except RuntimeError:
                    log.warning("%s is damaged, and will be rebuilt", path)
            log.info("building the engine %s; this happens once, and may take minutes", label)
            for abandoned in path.parent.glob(f"{PARTIAL}*"):  # by a build that was killed
                shutil.rmtree(abandoned)
            with atomic(path) as scratch:
                build(scratch)
            return load(path)
    except OSError as error:
        raise DepthMasterError(
            f"cannot keep engines in {cache_folder()} ({error}); "
            "set DEPTHMASTER_CACHE to a writable folder"
        ) from error


@cache
def _source_digest() -> str:
    """Of the code that defines the graph, so that an upgrade never runs an old one."""
    core = Path(__file__).parents[1]
    return digest(
        core / "views.py", *sorted([*core.glob("model/*.py"), *core.glob("backends/*.py")])
    )
