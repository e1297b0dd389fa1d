"""Which topics of a recording are its cameras."""

import logging
import re

from depthmaster_core.errors import DepthMasterError
from depthmaster_core.messages.encodings import DEPTH_FORMAT
from depthmaster_core.messages.reading import COMPRESSED_IMAGE, IMAGE
from depthmaster_core.recordings.recording import Recording
from depthmaster_core.sensor.parameters import Parameters

log = logging.getLogger(__name__)


def with_cameras(recording: Recording, parameters: Parameters) -> Parameters:
    """Where they name no camera or image topic, the parameters with every one that is recorded."""
    if parameters["cameras"] or parameters["image"]:
        return parameters
    topics = [t for t in recording.topics(IMAGE, COMPRESSED_IMAGE) if _is_camera(recording, t)]
    if not topics:
        held = ", ".join(recording.types) or "no messages"
        raise DepthMasterError(f"{recording.path} has no camera's images; it holds {held}")
    if len(topics) == 1:
        return Parameters(parameters.given | {"image": topics[0]})
    names = _names(topics)
    images = {f"{name}.image": topic for name, topic in zip(names, topics, strict=True)}
    return Parameters(parameters.given | {"cameras": names} | images)


def find_topic(recording: Recording, name: str, *types: str) -> str:
    """As it is recorded: with or without its first slash, or compressed."""
    topics = {topic.lstrip("/"): topic for topic in recording.topics(*types)}
    if found := topics.get(name.lstrip("/")) or topics.get(f"{name}/compressed".lstrip("/")):
        return found
    kinds = " or ".join(kind.rpartition("/")[2] for kind in types)
    others = f", only on {', '.join(topics.values())}" if topics else ""
    raise DepthMasterError(f"{recording.path} has no {kinds} on {name}{others}")


def _is_camera(recording: Recording, topic: str) -> bool:
    """Neither a depth image, nor the compressed copy of another topic."""
    raw, _, transport = topic.rpartition("/")
    if transport == "compressed" and raw in recording.topics(IMAGE):
        return False
    image = next(recording.records([topic])).message
    if DEPTH_FORMAT.match(image.format if hasattr(image, "format") else image.encoding):
        log.info("leaving out %s, which holds depth", topic)
        return False
    return True


def _names(topics: list[str]) -> list[str]:
    """What tells each from the others: `left` for /stereo/left/image_raw."""
    paths = [topic.removesuffix("/compressed").split("/") for topic in topics]
    shared = set.intersection(*map(set, paths))
    words = [
        re.findall(r"[A-Za-z0-9]+", " ".join(p for p in path if p not in shared)) for path in paths
    ]
    names = ["_".join(own) for own in words]
    if len(set(names)) == len(names) and all(name[:1].isalpha() for name in names):
        return names
    return [f"camera{number}" for number in range(len(topics))]
