"""Lines of different requests wait in a queue, and leave it together as a batch.

Only the batches run in threads. All else happens in the event loop, so nothing needs a lock.
"""

import asyncio
import math
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

from nmt.server import Refusal, failure
from nmt.system.workers import usable_cores

Work = Callable[[list[str]], Sequence[Any]]  # lines with equal work can share a batch
Item = tuple[Work, str]

SMALL_CHARACTERS = 1000  # a larger request waits in the other queue
MAX_WAITING_REQUESTS = 1000  # in each queue
MAX_WAITING_CHARACTERS = 500_000
_MAX_BATCHES_AT_ONCE = 16  # Python's share of the work cannot feed more
_SHORT_BATCH_SECONDS = 10
# A batch may wait to be filled, for a part of the time that the last one took.
_PATIENCE = 0.25
_MAX_PATIENCE_SECONDS = 0.02


class BatchSizes(NamedTuple):
    lines: int
    characters: int
    efficient_lines: int  # a smaller batch may wait to be filled
    # The engine takes batches in order. So after a small request, those of large ones are short.
    short_lines: int
    file_characters: int  # of one file wait for a batch at once


CPU_BATCHES = BatchSizes(128, 8000, efficient_lines=32, short_lines=16, file_characters=20_000)
GPU_BATCHES = BatchSizes(1024, 64_000, efficient_lines=256, short_lines=256, file_characters=64_000)


def batching_for(is_cpu: bool) -> tuple[int, BatchSizes]:
    """How many batches of a queue run at once, and their sizes.

    A GPU takes little longer for a large batch than for a small one, and runs them in turn.
    """
    if is_cpu:
        return min(usable_cores(), _MAX_BATCHES_AT_ONCE), CPU_BATCHES
    return 1, GPU_BATCHES


class Batcher:
    """Small and large requests have a queue and threads each, so neither blocks the other."""

    def __init__(self, batches_at_once: int, sizes: BatchSizes = CPU_BATCHES) -> None:
        self.sizes = sizes
        self._small = _Queue(batches_at_once, sizes)
        self._large = _Queue(batches_at_once, sizes)

    def submit(self, items: Sequence[Item]) -> asyncio.Future[list[Any]]:
        """Each item's result, in order. Cancelling the future drops the items that still wait."""
        job = _Job(items)
        if not items:
            job.answer.set_result([])
        elif job.characters > SMALL_CHARACTERS:
            self._large.add(job)
        else:
            self._small.add(job)
            self._large.short_until = job.answer.get_loop().time() + _SHORT_BATCH_SECONDS
        return job.answer


class _Job:
    """The items of one request."""

    def __init__(self, items: Sequence[Item]) -> None:
        self.answer: asyncio.Future[list[Any]] = asyncio.get_running_loop().create_future()
        self.lines = [line for _, line in items]
        self.characters = sum(map(len, self.lines))
        self.results: dict[int, Any] = {}
        self.waiting: dict[Work, deque[int]] = {}  # places in `lines`
        for place, (function, _) in enumerate(items):
            self.waiting.setdefault(function, deque()).append(place)

    def take(self, function: Work) -> int:
        place = self.waiting[function].popleft()
        if not self.waiting[function]:
            del self.waiting[function]
        return place

    def settle(self, place: int, result: Any) -> None:
        if self.answer.done():
            return
        self.results[place] = result
        if isinstance(result, Refusal):
            self.answer.set_exception(result)
        elif len(self.results) == len(self.lines):
            self.answer.set_result([self.results[n] for n in range(len(self.lines))])


_Batch = list[tuple[_Job, int]]


class _Queue:
    def __init__(self, batches_at_once: int, sizes: BatchSizes) -> None:
        self._slots = batches_at_once
        self._sizes = sizes
        self._threads = ThreadPoolExecutor(batches_at_once)
        self._jobs = deque[_Job]()  # those with lines that wait, in the order of their turns
        self._requests = 0  # not yet answered
        self._characters = 0  # of those requests
        self._batches = 0
        self._lines_in_batches = 0
        self._lines_waiting = 0
        self._lines_expected = 0
        self._patient_until = 0.0
        self._timer: asyncio.TimerHandle | None = None
        self._timer_due = 0.0
        self.short_until = 0.0

    def add(self, job: _Job) -> None:
        is_full = self._characters + job.characters > MAX_WAITING_CHARACTERS
        if is_full or self._requests >= MAX_WAITING_REQUESTS:
            raise Refusal("The server has too much to do. Try again shortly.", 429)
        self._requests += 1
        self._characters += job.characters
        job.answer.add_done_callback(partial(self._leave, job))
        self._jobs.append(job)
        self._lines_waiting += len(job.lines)
        self._start_soon()

    def _leave(self, job: _Job, _: object) -> None:
        self._requests -= 1
        self._characters -= job.characters
        if job.waiting:
            self._jobs.remove(job)
            self._lines_waiting -= sum(map(len, job.waiting.values()))

    def _share(self) -> int:
        """Batches of equal size keep all of the engine's workers busy."""
        return math.ceil((self._lines_waiting + self._lines_in_batches) / self._slots)

    def _start_soon(self) -> None:
        """Clients that were just answered tend to ask again, so the next batch waits for them."""
        if not (self._jobs and self._batches < self._slots):
            return
        loop = asyncio.get_running_loop()
        is_full = self._lines_waiting >= self._lines_expected
        when = 0.0 if is_full else self._patient_until
        if not self._timer or when < self._timer_due:
            if self._timer:
                self._timer.cancel()
            self._timer = loop.call_at(when, self._start)
            self._timer_due = when

    def _start(self) -> None:
        self._timer = None
        now = asyncio.get_running_loop().time()
        limit = self._sizes.short_lines if now < self.short_until else self._sizes.lines
        most = min(self._share(), limit)
        while self._jobs and self._batches < self._slots:
            function = next(iter(self._jobs[0].waiting))
            batch = self._take(function, most)
            self._batches += 1
            self._lines_waiting -= len(batch)
            self._lines_in_batches += len(batch)
            lines = [job.lines[place] for job, place in batch]
            running = asyncio.wrap_future(self._threads.submit(_results, function, lines))
            running.add_done_callback(partial(self._finish, batch, now))

    def _take(self, function: Work, most: int) -> _Batch:
        """The jobs give a line each in turn, so that a short one ends before a long one."""
        batch = _Batch()
        characters = 0
        passed_over: list[_Job] = []
        while self._jobs and len(batch) < most and characters < self._sizes.characters:
            job = self._jobs.popleft()
            if function not in job.waiting:
                passed_over.append(job)
                continue
            batch.append((job, place := job.take(function)))
            characters += len(job.lines[place])
            if job.waiting:
                self._jobs.append(job)
        self._jobs.extendleft(reversed(passed_over))
        return batch

    def _finish(self, batch: _Batch, began: float, running: asyncio.Future[Sequence[Any]]) -> None:
        now = running.get_loop().time()
        expected = self._lines_waiting + len({job for job, _ in batch})
        self._lines_expected = min(self._share(), expected, self._sizes.efficient_lines)
        self._patient_until = now + min((now - began) * _PATIENCE, _MAX_PATIENCE_SECONDS)
        self._batches -= 1
        self._lines_in_batches -= len(batch)
        for (job, place), result in zip(batch, running.result(), strict=True):
            job.settle(place, result)
        self._start_soon()


def _results(function: Work, lines: list[str]) -> Sequence[Any]:
    """A batch that fails is halved, until only the line that causes it gets a refusal."""
    try:
        return function(lines)
    except Exception as error:
        if len(lines) == 1:
            return [error if isinstance(error, Refusal) else failure(error)]
    half = len(lines) // 2
    return [*_results(function, lines[:half]), *_results(function, lines[half:])]
