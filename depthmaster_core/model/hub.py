"""Files from the Hugging Face hub."""

import logging
from pathlib import Path

import huggingface_hub

from depthmaster_core.errors import DepthMasterError

log = logging.getLogger(__name__)


def hub_file(repository: str, name: str, advice: str) -> Path:
    """The file's cached copy, with no network call, or else a fresh download."""
    cached = huggingface_hub.try_to_load_from_cache(repository, name)
    if isinstance(cached, str):
        return Path(cached)
    log.info("downloading %s from %s", name, repository)
    try:
        return Path(huggingface_hub.hf_hub_download(repository, name))
    except Exception as error:  # the HTTP client, and so its exceptions, differ by hub version
        cause = " ".join(str(error.__cause__ or error).split())
        raise DepthMasterError(
            f"cannot download {name} from {repository} ({cause}); {advice}"
        ) from error
