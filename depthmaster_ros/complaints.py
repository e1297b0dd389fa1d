"""What to log, so that a fault in every frame does not flood the log."""

import threading
import time

REPEAT_AFTER = 30.0  # seconds before the same complaint is logged again
MOST_COMPLAINTS = 5  # different ones in that time


class Complaints:
    def __init__(self) -> None:
        self._made: dict[str, float] = {}
        self._lock = threading.Lock()

    def allow(self, complaint: str) -> bool:
        """Whether to log it now."""
        with self._lock:
            now = time.monotonic()
            self._made = {text: at for text, at in self._made.items() if now - at < REPEAT_AFTER}
            if complaint in self._made or len(self._made) >= MOST_COMPLAINTS:
                return False
            self._made[complaint] = now
            return True
