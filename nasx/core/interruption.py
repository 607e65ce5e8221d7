"""Letting a step finish, and be saved, before Ctrl-C or SIGTERM takes effect."""

import signal
import threading
from types import FrameType
from typing import Any, Self


class Deferral:
    """While it is entered, the first signal is only noted. It is raised again on leaving, or by a second Ctrl-C."""

    def __init__(self) -> None:
        self.noted = 0
        self._handlers: dict[int, Any] = {}

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            handled = (n for n in (signal.SIGINT, signal.SIGTERM) if signal.getsignal(n) not in (None, signal.SIG_IGN))
            self._handlers = {number: signal.signal(number, self._note) for number in handled}
        return self

    def __exit__(self, *exception: object) -> None:
        while self._handlers:
            signal.signal(*self._handlers.popitem())
        if number := self.noted:
            self.noted = 0
            signal.raise_signal(number)

    def _note(self, number: int, frame: FrameType | None) -> None:
        # Schedulers and torchrun may each send their own SIGTERM; only a person presses Ctrl-C twice.
        insists, self.noted = self.noted == number == signal.SIGINT, number
        if insists:
            self.__exit__()
