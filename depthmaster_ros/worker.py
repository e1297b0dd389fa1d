"""A thread that always works on the newest frame."""

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class Worker(Generic[T]):
    def __init__(self, work: Callable[[T], None]) -> None:
        self._work = work
        self._waiting: T | None = None
        self._changed = threading.Condition()
        self._stopped = False
        self._thread = threading.Thread(target=self._run, name="depthmaster", daemon=True)
        self._thread.start()

    def offer(self, item: T) -> bool:
        """Make this the next item. Returns whether it displaced one that was waiting."""
        with self._changed:
            displaced, self._waiting = self._waiting is not None, item
            self._changed.notify()
        return displaced

    @property
    def has_next(self) -> bool:
        return self._waiting is not None

    def stop(self, patience: float = 0) -> None:
        """Take no more items, and wait up to so many seconds for the one in hand."""
        with self._changed:
            self._stopped = True
            self._changed.notify()
        self._thread.join(patience)

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._stopped or self._waiting is not None)
                item, self._waiting = self._waiting, None
            if self._stopped or item is None:
                return
            self._work(item)
            del item  # or the last frame would stay in memory until the next
