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
        self.stopped = False
        threading.Thread(target=self._run, name="depthmaster", daemon=True).start()

    def offer(self, item: T) -> bool:
        """Make this the next item. Returns whether it displaced one that was waiting."""
        with self._changed:
            displaced, self._waiting = self._waiting is not None, item
            self._changed.notify()
        return displaced

    def stop(self) -> None:
        """Take no more items. Does not wait for the one in hand."""
        with self._changed:
            self.stopped = True
            self._changed.notify()

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self.stopped or self._waiting is not None)
                item, self._waiting = self._waiting, None
            if self.stopped or item is None:
                return
            self._work(item)
