"""More threads for a caller who translates one sentence at a time on CTranslate2.

A translator's threads are fixed, and a file is fastest with a worker for each core. So a second
translator is opened, whose threads share one sentence. They wait for each other after every
product, which makes them many times slower where other work has a core. Then it is closed again.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import perf_counter
from typing import Any

_TRIALS = 16  # sentences that show the usual speed
# The most that the second translator may lose, and the most that it saves up
_PATIENCE_SECONDS = 0.5


class SingleSentences:
    def __init__(self, usual: Any, open_threaded: Callable[[], Any]) -> None:
        """`open_threaded` gives None if it cannot open the same model again."""
        self._usual = usual
        self._open = open_threaded
        self._lock = threading.Lock()
        self.threaded: Any = None
        self._count = self._tokens = 0
        self._seconds = self._saved = 0.0

    @contextmanager
    def translator(self, tokens: int) -> Iterator[Any]:
        """The faster translator for a sentence of this length."""
        if self._saved < -_PATIENCE_SECONDS or not self._lock.acquire(blocking=False):
            yield self._usual
            return
        try:
            if self._count == _TRIALS and not self.threaded:
                self.threaded = self._open()
            started = perf_counter()
            yield self.threaded or self._usual
            self._record(tokens, perf_counter() - started)
        finally:
            self._lock.release()

    def _record(self, tokens: int, seconds: float) -> None:
        if not self.threaded:
            self._count = self._count + 1
            self._tokens = self._tokens + tokens
            self._seconds += seconds
            return
        usual = self._seconds * tokens / self._tokens
        self._saved = min(self._saved + usual - seconds, _PATIENCE_SECONDS)
        if self._saved < -_PATIENCE_SECONDS:
            self.threaded = None
