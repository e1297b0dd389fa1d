"""Finding a bag's topics, and the picture that belongs to each measurement."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from depthmaster_core.errors import DepthMasterError
from depthmaster_core.messages.depth_images import to_depth
from depthmaster_core.messages.reading import (
    CAMERA_INFO,
    CLOUD,
    COMPRESSED_IMAGE,
    IMAGE,
    nanoseconds,
)
from depthmaster_core.recordings.bag import Bag, Record
from depthmaster_core.sensor.settings import info_beside

_HELD = 60  # messages of each kind, while their partner is awaited


@dataclass(frozen=True)
class Topics:
    image: str
    truth: str  # depth images or clouds
    info: str | None

    @classmethod
    def of(cls, bag: Bag, image: str | None, truth: str | None, info: str | None) -> "Topics":
        """What is not named must be the only one of its kind."""
        pictures = bag.topics(IMAGE, COMPRESSED_IMAGE)
        depths = [topic for topic in pictures if _holds_depth(bag, topic)]
        image = _chosen("--image", image, [topic for topic in pictures if topic not in depths])
        truth = _chosen("--depth", truth, depths + bag.topics(CLOUD))
        infos = bag.topics(CAMERA_INFO)
        sibling = info_beside(image)
        info = info or (sibling if sibling in infos else None)
        return cls(image, truth, _chosen("--info", info, infos) if info or infos else None)


def pairs(records: Iterable[Record], topics: Topics, slop: float) -> Iterator[tuple[Any, Any]]:
    """Each measurement, after the image that is nearest to it, if that is within `slop` seconds."""
    images: deque[Any] = deque(maxlen=_HELD)
    waiting: deque[Any] = deque(maxlen=_HELD)

    def settled(until: float) -> Iterator[tuple[Any, Any]]:
        while images and waiting and (stamp := nanoseconds(waiting[0].header)) <= until:
            gaps = [abs(nanoseconds(image.header) - stamp) for image in images]
            truth = waiting.popleft()
            if min(gaps) <= slop * 1e9:
                yield images[gaps.index(min(gaps))], truth

    for topic, _, message in records:
        (images if topic == topics.image else waiting).append(message)
        if images:
            yield from settled(nanoseconds(images[-1].header))
    yield from settled(float("inf"))


def _holds_depth(bag: Bag, topic: str) -> bool:
    try:
        to_depth(next(bag.records([topic])).message)
    except DepthMasterError:
        return False
    return True


def _chosen(option: str, named: str | None, candidates: list[str]) -> str:
    matching = [t for t in candidates if not named or t.lstrip("/") == named.lstrip("/")]
    if len(matching) != 1:
        have = ", ".join(candidates) or "none"
        raise DepthMasterError(f"{option} must name one fitting topic, and the bag has {have}")
    return matching[0]
