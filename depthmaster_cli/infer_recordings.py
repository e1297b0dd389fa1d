"""`depthmaster infer` on a video or a bag: a new bag, with the node's topics."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack
from fnmatch import fnmatch
from pathlib import Path
from typing import TYPE_CHECKING

from depthmaster_cli.terminal import complain, progress, say, writing
from depthmaster_core.errors import DepthMasterError
from depthmaster_core.files import atomic
from depthmaster_core.messages.packing import Message
from depthmaster_core.messages.reading import TRANSFORMS
from depthmaster_core.products.pictures import colored
from depthmaster_core.recordings.bag import Bag
from depthmaster_core.recordings.recording import is_video
from depthmaster_core.recordings.replay import Outcome, Replay
from depthmaster_core.recordings.video import Video, new_video
from depthmaster_core.recordings.writer import BagWriter, Storage, new_bag
from depthmaster_core.sensor.measurement import Measurement
from depthmaster_core.sensor.parameter_files import NODE_NAME
from depthmaster_core.sensor.parameters import Parameters
from depthmaster_core.sensor.sensor import Sensor
from depthmaster_core.sensor.topics import Topic

if TYPE_CHECKING:
    from depthmaster_core.estimator import DepthEstimator

Sink = Callable[[int, Measurement], None]  # takes the time of recording too

MOST_COMPLAINTS = 10  # different ones about one recording


def infer_recording(
    path: Path,
    stem: Path,
    parameters: Parameters,
    estimator: Callable[[], "DepthEstimator"],
    topics: list[str],
    every: int,
) -> bool:
    """Returns whether every frame gave a result. topics: those to write, or none for all."""
    storage = _storage(path)
    target = Path(f"{stem}.depth{'.bag' if storage == 'ros1' else ''}")
    preview = Path(f"{stem}.preview.mp4")
    for result in [target, preview] if is_video(path) else [target]:
        if result.exists():
            raise DepthMasterError(f"{result} exists; remove it, or choose another --out")
    with ExitStack() as stack:
        recording = stack.enter_context(Video(path) if is_video(path) else Bag(path))
        replay = Replay(recording, parameters, every)
        sensors = replay.sensors(estimator())
        chosen = _chosen(sensors, topics)
        stack.enter_context(writing(stem))
        rate = (
            recording.rate / every if isinstance(recording, Video) and len(sensors) == 1 else None
        )
        # A preview is kept only after its bag, since by itself it would block the next run.
        scratch = preview if rate is None else stack.enter_context(atomic(preview))
        sinks: list[Sink] = [
            _Publisher(stack.enter_context(new_bag(target, storage)), chosen).publish
        ]
        if rate is not None:
            add = stack.enter_context(new_video(scratch, rate))
            sinks.append(lambda time, measurement: add(colored(measurement.result.distance)))
        done, failed = _drain(progress(replay.outcomes(sensors), stem.name, replay.frames), sinks)
        if not done:
            raise DepthMasterError(f"no frame of {path} gave a result")
    for camera, sensor in zip(replay.cameras, sensors, strict=True):
        figures = "".join(f"\n  {name}: {value}" for name, value in sensor.figures().items())
        say(f"{camera.image}, at its last frame:{figures}")
    say(f"wrote results for {done} of {done + failed} frames to {target}")
    if recording.missing:
        complain(f"{path} is cut short: {recording.missing}")
    return not (failed or recording.missing)


class _Publisher:
    """Writes what the node would publish, at the time that the frame was recorded."""

    def __init__(self, bag: BagWriter, topics: dict[str, dict[str, Topic]]) -> None:
        self._bag, self._topics = bag, topics
        self._placed: dict[str, tuple[object, list[Message]]] = {}

    def publish(self, time: int, measurement: Measurement) -> None:
        camera = measurement.settings.name
        if camera not in self._placed or measurement.placement != self._placed[camera][0]:
            own = measurement.transforms().fields["transforms"]
            self._placed[camera] = measurement.placement, own
            # Only the last message is latched, so it holds every camera's frames.
            every = [transform for _, each in self._placed.values() for transform in each]
            self._bag.write("/tf_static", time, Message(TRANSFORMS, transforms=every))
        for name, topic in self._topics[camera].items():
            self._bag.write(f"/{NODE_NAME}/{name}", time, topic.make(measurement))


def _drain(outcomes: Iterable[Outcome], sinks: list[Sink]) -> tuple[int, int]:
    """How many frames gave a result, and how many did not."""
    done = failed = unanchored = 0
    complaints: set[str] = set()
    for time, sensor, measurement in outcomes:
        if isinstance(measurement, Measurement):
            done, unanchored = done + 1, unanchored + bool(sensor.warning)
            for sink in sinks:
                sink(time, measurement)
            continue
        failed += 1
        if str(measurement) not in complaints and len(complaints) < MOST_COMPLAINTS:
            complaints.add(str(measurement))
            complain(f"skipped a frame of {measurement}")
    if unanchored:
        say(f"warning: the scale was not anchored in {unanchored} of {done} frames")
    return done, failed


def _chosen(sensors: list[Sensor], patterns: list[str]) -> dict[str, dict[str, Topic]]:
    """By camera. A pattern is a part of a name, like `depth` or `front/points`."""
    names = [name for sensor in sensors for name in sensor.topics]
    wanted = set() if patterns else set(names)
    for pattern in patterns:
        shape = f"*/{pattern.strip('~/ ')}/*"
        if not (found := {name for name in names if fnmatch(f"/{NODE_NAME}/{name}/", shape)}):
            raise DepthMasterError(f"--topics names {pattern}, but they are {', '.join(names)}")
        wanted |= found
    return {s.settings.name: {n: t for n, t in s.topics.items() if n in wanted} for s in sensors}


def _storage(path: Path) -> Storage:
    """As the input's, so that whatever plays the one plays the other."""
    if path.suffix == ".bag":
        return "ros1"
    return "mcap" if path.suffix == ".mcap" or any(path.glob("*.mcap")) else "sqlite3"
