"""A recording's messages, put through the sensors that the node would run."""

from collections import Counter, deque
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from depthmaster_core.errors import DepthMasterError
from depthmaster_core.messages import reading
from depthmaster_core.recordings.cameras import find_topic, with_cameras
from depthmaster_core.recordings.frames import FrameTree
from depthmaster_core.recordings.recording import Record, Recording
from depthmaster_core.sensor.measurement import Measurement
from depthmaster_core.sensor.parameters import Parameters
from depthmaster_core.sensor.sensor import Sensor
from depthmaster_core.sensor.settings import Settings, info_beside

if TYPE_CHECKING:
    from depthmaster_core.estimator import DepthEstimator

# A frame waits for the CameraInfo, transforms and anchors that were recorded just after it.
LOOK_AHEAD, MOST_WAITING = 0.15, 30  # seconds, and frames


class Outcome(NamedTuple):
    time: int  # when the frame was recorded, in nanoseconds
    sensor: Sensor
    measurement: Measurement | DepthMasterError


class RecordedCamera:
    """One camera's topics. Those that it lacks, or has no need of, are empty."""

    def __init__(self, recording: Recording, settings: Settings) -> None:
        image = settings["image"] or f"{settings.name}/image"
        self.image = find_topic(recording, image, reading.IMAGE, reading.COMPRESSED_IMAGE)
        self.settings, self.setting = settings, settings.camera(self.image)
        self.info = self.anchors = ""
        if settings["camera_info"]:
            self.info = find_topic(recording, settings["camera_info"], reading.CAMERA_INFO)
        elif self.setting.needs_info:
            with suppress(DepthMasterError):
                self.info = find_topic(recording, info_beside(self.image), reading.CAMERA_INFO)
        if settings["anchors"]:
            kinds = reading.SCAN, reading.CLOUD, reading.RANGE
            self.anchors = find_topic(recording, settings["anchors"], *kinds)
        # The first holds also for the frames before it.
        first = next(recording.records([self.info]), None)
        self.infos: deque[Any] = deque([first.message] if first else [], maxlen=100)

    def info_for(self, image: Any) -> Any:
        stamp = reading.nanoseconds(image.header)
        earlier = (i for i in reversed(self.infos) if reading.nanoseconds(i.header) <= stamp)
        return next(earlier, self.infos[0] if self.infos else None)


class Replay:
    """every: takes one in so many of each camera's frames."""

    def __init__(self, recording: Recording, parameters: Parameters, every: int = 1) -> None:
        parameters = with_cameras(recording, parameters)
        self.cameras = [
            RecordedCamera(recording, Settings(parameters, name)) for name in parameters.cameras
        ]
        self.frames = sum(-(-recording.counts[camera.image] // every) for camera in self.cameras)
        needs_tf = any(camera.anchors or camera.settings["base_frame"] for camera in self.cameras)
        self._recording, self._every, self._tree = recording, every, FrameTree(recording, needs_tf)

    def sensors(self, estimator: "DepthEstimator") -> list[Sensor]:
        """One for each of `cameras`."""
        return [Sensor(estimator, c.settings, c.setting, self._tree.pose) for c in self.cameras]

    def outcomes(self, sensors: list[Sensor]) -> Iterator[Outcome]:
        for frame in self._frames(sensors):
            for camera, sensor in zip(self.cameras, sensors, strict=True):
                if frame.topic == camera.image:
                    yield Outcome(frame.time, sensor, _measured(sensor, camera, frame.message))

    def _frames(self, sensors: list[Sensor]) -> Iterator[Record]:
        images, seen = {camera.image for camera in self.cameras}, Counter[str]()
        others = {topic for camera in self.cameras for topic in (camera.info, camera.anchors)}
        waiting: deque[Record] = deque()
        for record in self._recording.records([*images, *others, *self._tree.topics]):
            while waiting and (
                record.time - waiting[0].time > LOOK_AHEAD * 1e9 or len(waiting) >= MOST_WAITING
            ):
                yield waiting.popleft()
            if record.topic not in images:
                self._hear(record, sensors)
            elif seen[record.topic] % self._every == 0:
                waiting.append(record)
            seen[record.topic] += 1
        yield from waiting

    def _hear(self, record: Record, sensors: list[Sensor]) -> None:
        if record.topic in self._tree.topics:
            self._tree.add(record)
        for camera, sensor in zip(self.cameras, sensors, strict=True):
            if record.topic == camera.info:
                camera.infos.append(record.message)
            elif record.topic == camera.anchors:
                sensor.hear(record.message)


def _measured(sensor: Sensor, camera: RecordedCamera, image: Any) -> Measurement | DepthMasterError:
    try:
        return sensor.measure(image, camera.info_for(image))
    except DepthMasterError as error:
        return DepthMasterError(f"{camera.image}: {error}")
