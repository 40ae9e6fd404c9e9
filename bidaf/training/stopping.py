"""Requests to stop, held back until the run's state is whole."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

# Ctrl-C, kill, and a closed terminal. Windows has no SIGHUP, but has Ctrl-Break.
_NAMES = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")


class StopRequests:
    def __init__(self) -> None:
        self.signals: list[int] = []
        self._interruptible = False

    @contextmanager
    def collected(self) -> Iterator[None]:
        numbers = [getattr(signal, name) for name in _NAMES if hasattr(signal, name)]
        if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
            numbers.remove(signal.SIGHUP)  # under nohup
        previous = {number: signal.signal(number, self._receive) for number in numbers}
        try:
            yield
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)

    @contextmanager
    def interruptible(self) -> Iterator[None]:
        """For work that changes no state: a second request raises KeyboardInterrupt in it."""
        self._interruptible = True
        try:
            yield
        finally:
            self._interruptible = False

    def _receive(self, number: int, _frame: object) -> None:
        self.signals.append(number)
        if self._interruptible and len(self.signals) > 1:
            self._interruptible = False
            raise KeyboardInterrupt
