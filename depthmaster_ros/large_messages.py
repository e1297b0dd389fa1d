"""An environment in which messages of several megabytes move quickly."""

import os
import shutil
from pathlib import Path

_PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
_PROFILE_FILES = ("DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml")
_SHARED_MEMORY, _ROOM = Path("/dev/shm"), 256 << 20  # a container often has only 64 MB

# The C library otherwise hands each frame's buffers back to the kernel, and faults them in again.
_KEEP_BUFFERS = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(256 << 20)}


def large_message_environment(profile: Path) -> dict[str, str]:
    """Variables to add, which leave the user's own settings alone. profile: config/fastdds.xml."""
    variables = {name: value for name, value in _KEEP_BUFFERS.items() if name not in os.environ}
    chosen = any(map(os.environ.get, (*_PROFILE_VARIABLES, "FASTDDS_BUILTIN_TRANSPORTS")))
    if chosen or any(Path(name).exists() for name in _PROFILE_FILES):
        return variables
    if not _SHARED_MEMORY.is_dir() or shutil.disk_usage(_SHARED_MEMORY).free < _ROOM:
        return variables
    transports = {"FASTDDS_BUILTIN_TRANSPORTS": "UDPv4"}
    return variables | transports | dict.fromkeys(_PROFILE_VARIABLES, str(profile))
