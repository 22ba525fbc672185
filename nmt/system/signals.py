"""Turn stop signals into the `Stopped` exception, at a moment when stopping is safe."""

import _thread
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from nmt.system.errors import Stopped

_REPEAT_SECONDS = 0.25
STOP_SIGNALS = [
    getattr(signal, name)
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGUSR1")
    if hasattr(signal, name)
]


class StopSignals:
    """Inside `with`, a stop signal raises `Stopped`. If `deferred`, it waits for `check`."""

    def __init__(self, *, deferred: bool) -> None:
        self._deferred = deferred
        self.received = 0

    def __enter__(self) -> "StopSignals":
        # nohup ignores SIGHUP so that the program outlives its terminal.
        self._previous = {
            number: signal.signal(number, self._receive)
            for number in STOP_SIGNALS
            if threading.current_thread() is threading.main_thread()  # no other gets signals
            if number.name != "SIGHUP" or signal.getsignal(number) != signal.SIG_IGN
        }
        return self

    def __exit__(self, *exception: object) -> None:
        for number, handler in self._previous.items():
            signal.signal(number, handler)

    def check(self) -> None:
        if self.received:
            raise Stopped(self.received)

    @contextmanager
    def at_once(self) -> Iterator[None]:
        """Do not defer signals inside this block. Use it for work that can safely be repeated."""
        deferred = self._deferred
        self._deferred = False
        try:
            self.check()
            yield
        finally:
            self._deferred = deferred

    def _receive(self, number: int, frame: FrameType | None) -> None:
        self.received = number
        if not self._deferred:
            self.check()


@contextmanager
def stopping_at_once() -> Iterator[None]:
    """A stop signal raises `Stopped`, even where a library swallows that or wraps it in an error.

    Imports do both. So the signal is repeated until the block has ended.
    """
    signals = _Repeated(deferred=False)
    ended = threading.Event()

    def repeat() -> None:
        while not ended.wait(_REPEAT_SECONDS):
            if signals.received:
                signals.is_repeat = True
                _thread.interrupt_main(signal.Signals(signals.received))

    with signals:
        repeater = threading.Thread(target=repeat, daemon=True)
        repeater.start()
        try:
            yield
        except Exception:
            signals.check()
            raise
        finally:
            ended.set()
            repeater.join()


class _Repeated(StopSignals):
    is_repeat = False

    def _receive(self, number: int, frame: FrameType | None) -> None:
        error = sys.exception() if self.is_repeat else None
        self.is_repeat = False
        while error and not isinstance(error, Stopped):
            error = error.__context__
        if not error:  # a repeat must not interrupt the cleaning up after the first signal
            super()._receive(number, frame)
