"""What has happened to the frames, and so why nothing is coming out."""

import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from diagnostic_msgs.msg import DiagnosticStatus

QUIET = 3.0  # seconds without a frame before the camera counts as silent
FATES = "published", "dropped", "failed", "unwanted"


class Health:
    """Each frame that is received is in the end counted as one of the `FATES`."""

    def __init__(self) -> None:
        self.last_frame = time.monotonic()
        self._busy_since: float | None = None
        self.failure = ""  # why the latest frame gave nothing
        self._took = 0.0  # seconds, for the latest frame that was measured
        self._counts = dict.fromkeys(("received", *FATES), 0)
        self._counting = threading.Lock()
        self._recent: deque[tuple[float, float]] = deque(maxlen=20)  # arrival and finish times

    def count(self, name: str, frames: int = 1) -> None:
        with self._counting:
            self._counts[name] += frames

    def receive(self) -> None:
        self.count("received")
        self.last_frame = time.monotonic()

    def succeed(self, arrival: float) -> None:
        self.count("published")
        self.failure = ""
        self._recent.append((arrival, time.monotonic()))

    def fail(self, reason: str) -> None:
        self.count("failed")
        self.failure = reason

    @property
    def is_held_up(self) -> bool:
        """Whether the frame in hand is taking far longer than the one before."""
        busy_since = self._busy_since
        return busy_since is not None and time.monotonic() - busy_since > QUIET + 2 * self._took

    @contextmanager
    def working(self) -> Iterator[None]:
        self._busy_since = start = time.monotonic()
        try:
            yield
            self._took = time.monotonic() - start
        finally:
            self._busy_since = None

    def verdict(self, silence: str, wanted: bool, warning: str) -> tuple[bytes, str]:
        """A diagnostic level and its reason. `silence` is the reason if no frames arrive."""
        if time.monotonic() - self.last_frame > QUIET:
            return DiagnosticStatus.WARN, silence
        if not wanted:
            return DiagnosticStatus.OK, "idle: no output has a subscriber"
        if self.is_held_up:
            return (
                DiagnosticStatus.WARN,
                "still working on a frame; the first of each shape may build an engine",
            )
        if self.failure:
            return DiagnosticStatus.ERROR, self.failure
        if warning:
            return DiagnosticStatus.WARN, warning
        return DiagnosticStatus.OK, "publishing" if self._recent else "waiting for the first result"

    def figures(self) -> dict[str, object]:
        figures: dict[str, object] = {f"frames {name}": n for name, n in self._counts.items()}
        recent = list(self._recent)
        if recent:
            arrival, finish = recent[-1]
            figures["latency (ms)"] = f"{1000 * (finish - arrival):.0f}"
        if len(recent) > 1:
            first, last = recent[0][1], recent[-1][1]
            # Once results stop, the time since the last one counts, so the rate falls.
            span = max(last, time.monotonic() - (last - first) / (len(recent) - 1)) - first
            figures["rate (Hz)"] = f"{(len(recent) - 1) / span:.2f}"
        return figures
