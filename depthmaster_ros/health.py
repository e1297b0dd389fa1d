"""What has happened to the frames, and so why nothing is coming out."""

import time
from collections import deque

from diagnostic_msgs.msg import DiagnosticStatus

QUIET = 3.0  # seconds without a frame before the camera counts as silent


class Health:
    def __init__(self) -> None:
        self.received = self.dropped = self.failed = self.published = 0
        self.last_frame = time.monotonic()
        self.busy_since: float | None = None
        self.failure = ""  # why the latest frame gave nothing
        self._recent: deque[tuple[float, float]] = deque(maxlen=20)  # arrival and finish times

    def succeed(self, arrival: float) -> None:
        self.published += 1
        self.failure = ""
        self._recent.append((arrival, time.monotonic()))

    def fail(self, reason: str) -> None:
        self.failed += 1
        self.failure = reason

    def verdict(self, silence: str, wanted: bool, warning: str) -> tuple[bytes, str]:
        """A diagnostic level and its reason. `silence` is the reason if no frames arrive."""
        now, busy_since, recent = time.monotonic(), self.busy_since, list(self._recent)
        if now - self.last_frame > QUIET:
            return DiagnosticStatus.WARN, silence
        if not wanted:
            return DiagnosticStatus.OK, "idle: no output has a subscriber"
        if self.failure:
            return DiagnosticStatus.ERROR, self.failure
        usual = recent[-1][1] - recent[-1][0] if recent else 0
        if busy_since and now - busy_since > QUIET + 2 * usual:
            return (
                DiagnosticStatus.WARN,
                "still working on a frame; the first of each shape may build an engine",
            )
        if warning:
            return DiagnosticStatus.WARN, warning
        return DiagnosticStatus.OK, "publishing" if recent else "waiting for the first result"

    def figures(self) -> dict[str, object]:
        figures: dict[str, object] = {
            "frames received": self.received,
            "frames published": self.published,
            "frames dropped": self.dropped,
            "frames failed": self.failed,
        }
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
