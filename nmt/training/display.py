"""A progress bar on a terminal, and plain lines anywhere else."""

import logging
import sys
import time
from datetime import datetime, timedelta

from rich import progress as bars
from rich.console import Console

from nmt.training.metrics_log import Row
from nmt.training.progress import Progress

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_LINES = 20


class Display:
    def __init__(self, progress: Progress, *, is_silent: bool) -> None:
        self._progress = progress
        self._first_share, self._started = progress.share_done, time.monotonic()
        self._last_line = self._started - _SECONDS_BETWEEN_LINES / 2
        self._figures = ""
        self._bar = bars.Progress(
            bars.BarColumn(bar_width=16),
            bars.TextColumn("{task.description}", markup=False),
            console=Console(stderr=True, soft_wrap=True),
            disable=is_silent or not sys.stderr.isatty(),
            transient=True,
            redirect_stdout=False,
            refresh_per_second=2,
        )
        self._task = self._bar.add_task("", total=1.0)

    def __enter__(self) -> "Display":
        if not self._bar.disable:
            self._bar.start()
        return self

    def __exit__(self, *exception: object) -> None:
        if not self._bar.disable:
            self._bar.stop()

    def show(self, recent: Row) -> None:
        now, share = time.monotonic(), self._progress.share_done
        if "loss" in recent:
            self._figures = (
                f"loss {recent['loss']:.2f}  {recent['tokens_per_second']:,.0f} tokens/s"
            )
        gained = max(share - self._first_share, 1e-6)
        left = timedelta(seconds=round((now - self._started) * (1 - share) / gained))
        status = f"{share:4.0%}  step {self._progress.step:,}  {self._figures}  {left} left"
        if not self._bar.disable:
            self._bar.update(self._task, completed=share, description=status)
        elif now - self._last_line >= _SECONDS_BETWEEN_LINES:
            self._last_line = now
            log.info(f"{status}, until {datetime.now() + left:%a %H:%M}")
