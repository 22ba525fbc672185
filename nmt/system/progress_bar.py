"""How far long work has come: a bar on a terminal, and anywhere else a line every 20 seconds.

Whoever knows the size of a job opens a bar. The code that does the work only calls `advance`, which
does nothing where no bar is open.
"""

import logging
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Literal

from nmt.system.console import log

Unit = Literal["bytes", "source tokens", "other"]

_SECONDS_UNSEEN = 2.0  # shorter work gets no bar
_SECONDS_BETWEEN_DRAWINGS = 0.5
_SECONDS_BETWEEN_LINES = 20.0
_LONG = timedelta(minutes=10)


@dataclass(eq=False)
class Bar:
    label: str
    total: float  # 0 if it is not known
    unit: Unit = "other"
    done: float = 0.0
    done_before: float = 0.0  # by an earlier command
    started: float = field(default_factory=time.monotonic)

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.started

    @property
    def fraction(self) -> float | None:
        """Below 1, since work may take more than was expected."""
        is_known = self.total and self.done > self.done_before
        return min(self.done / self.total, 0.99) if is_known else None

    def __str__(self) -> str:
        if self.fraction is None:
            return f"{self.label}  {timedelta(seconds=round(self.seconds))} so far"
        seconds = self.seconds * max(self.total - self.done, 0) / (self.done - self.done_before)
        left = timedelta(seconds=round(seconds))
        until = f", until {datetime.now() + left:%a %H:%M}" if left > _LONG else ""
        return f"{self.fraction:4.0%}  {self.label}  {left} left{until}"


_open: list[Bar] = []  # the innermost is last


def advance(amount: float, unit: Unit) -> None:
    for bar in _open[-1:]:
        bar.done += amount * (bar.unit == unit)


@contextmanager
def progress_bar(
    label: str, total: float = 0, unit: Unit = "other", done: float = 0.0
) -> Iterator[Bar]:
    """A bar inside another one is shown in its place."""
    bar = Bar(label, total, unit, done, done)
    with ExitStack() as stack:
        if not _open and log.isEnabledFor(logging.INFO):
            stack.enter_context(_showing())
        _open.append(bar)
        stack.callback(_open.remove, bar)
        yield bar


@contextmanager
def _showing() -> Iterator[None]:
    """A thread shows the bars, so they move on while one long call is at work."""
    closed = threading.Event()
    is_terminal = sys.stderr is not None and sys.stderr.isatty()
    thread = threading.Thread(target=_draw if is_terminal else _log, args=[closed], daemon=True)
    thread.start()
    try:
        yield
    finally:
        closed.set()
        thread.join()


def _shown() -> list[Bar]:
    return [bar for bar in _open if bar.seconds >= _SECONDS_UNSEEN][-1:]


def _log(closed: threading.Event) -> None:
    wait = _SECONDS_BETWEEN_LINES / 2
    while not closed.wait(wait):
        wait = _SECONDS_BETWEEN_LINES
        for bar in _shown():
            log.info(bar)


def _draw(closed: threading.Event) -> None:
    if closed.wait(_SECONDS_UNSEEN):
        return
    from rich.console import Console
    from rich.live import Live
    from rich.progress_bar import ProgressBar
    from rich.table import Table
    from rich.text import Text

    console = Console(stderr=True, soft_wrap=True)
    live = Live(console=console, auto_refresh=False, transient=True, redirect_stdout=False)
    with suppress(OSError), live:  # the terminal may be closed
        while not closed.is_set():
            row = Table.grid(padding=(0, 1))
            for bar in _shown():
                total = None if bar.fraction is None else 1
                row.add_row(ProgressBar(total, bar.fraction or 0, width=16), Text(str(bar)))
            live.update(row, refresh=True)
            closed.wait(_SECONDS_BETWEEN_DRAWINGS)
