"""Worker processes that never outlive their parent."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import contextmanager, suppress
from functools import cache
from itertools import chain, islice
from typing import Any, NamedTuple, TypeVar

from nmt.system.errors import RunError
from nmt.system.signals import STOP_SIGNALS
from nmt.system.threads import granted_cores, requested_threads

Item = TypeVar("Item")
Result = TypeVar("Result")

_MAX_WORKERS = 16  # one process reads for all workers, and cannot keep more of them busy


def usable_cores() -> int:
    """The cores that affinity, a CPU quota, OMP_NUM_THREADS and --threads leave to this process."""
    cores = granted_cores()
    return min(cores, requested_threads() or cores)


def chunked(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    remaining = iter(items)
    return iter(lambda: list(islice(remaining, size)), [])


def parallel_map(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map` on all cores, in order and in constant memory. A few items run in this process."""
    remaining = iter(items)
    # torchrun asks for one thread in each of its processes, but the others wait for this work.
    processes = int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    workers = min(usable_cores() * processes, granted_cores(), _MAX_WORKERS)
    first = list(islice(remaining, 4))
    if len(first) < 4 or workers == 1:
        yield from map(function, chain(first, remaining))
        return
    with worker_pool(workers) as pool:
        pending: deque[Future[Result]] = deque()
        for item in chain(first, remaining):
            pending.append(pool.submit(function, item))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)


@contextmanager
def worker_pool(workers: int, set_up: Callable[[], None] | None = None) -> Iterator[Executor]:
    """Each worker calls `set_up` before its first task."""
    import loky  # unlike multiprocessing, it does not run the user's script again

    arguments = (lifeline(), set_up)
    with loky.ProcessPoolExecutor(workers, initializer=_serve_parent, initargs=arguments) as pool:
        try:
            yield pool
        except BaseException as error:
            pool.shutdown(kill_workers=True)
            if isinstance(error, BrokenExecutor):
                raise RunError(
                    "a worker process was killed, perhaps because memory ran out."
                ) from None
            raise


def process_context() -> Any:
    """Its processes do not run the user's script again, so a script needs no guard."""
    from loky.backend import get_context

    return get_context("loky")


class Lifeline(NamedTuple):
    """The end of a pipe into which the parent never writes. It closes when the parent is gone."""

    reader: Any

    def exit_when_cut(self) -> None:
        def watch() -> None:
            with suppress(EOFError, OSError):
                self.reader.recv_bytes()
            os._exit(1)

        threading.Thread(target=watch, daemon=True).start()


def lifeline() -> Lifeline:
    return Lifeline(_pipe()[0])


@cache
def _pipe() -> tuple[Any, Any]:
    return multiprocessing.Pipe(duplex=False)


def _serve_parent(parent: Lifeline, set_up: Callable[[], None] | None) -> None:
    for number in STOP_SIGNALS:  # a terminal and Slurm signal all processes, and the parent decides
        signal.signal(number, signal.SIG_IGN)
    parent.exit_when_cut()
    if set_up:
        set_up()


def torchrun_processes() -> int:
    """How many processes torchrun started for this command, over all machines. Without it, one."""
    return int(os.environ.get("WORLD_SIZE", 1)) if "LOCAL_RANK" in os.environ else 1
