"""How many CPU threads this process may keep busy."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

# Torch, and numpy's BLAS, read these when they are imported. The first one is the fallback.
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")


def granted_cores() -> int:
    """The cores that the affinity and a container's CPU quota leave to this process."""
    import loky

    return loky.cpu_count()


def requested_threads() -> int | None:
    """What OMP_NUM_THREADS asks for. In a list, the first number is for the outermost level."""
    first = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    return int(first) or None if first.isdecimal() else None


@contextmanager
def limited_threads(threads: int | None) -> Iterator[None]:
    """Hold this process and its children to `threads`, or else to the cores that it was granted."""
    with ExitStack() as stack:
        if count := _limit(threads):
            for name in _THREAD_VARIABLES:
                stack.callback(_set_variable, name, os.environ.get(name))
                _set_variable(name, str(count))
            if torch := sys.modules.get("torch"):
                stack.callback(torch.set_num_threads, torch.get_num_threads())
                torch.set_num_threads(count)
        yield


def _limit(threads: int | None) -> int | None:
    """None leaves each library its default. Torch's counts no hyper-threads, and sees no quota."""
    cores = granted_cores()
    if threads:
        return min(threads, cores)
    return cores if cores < (requested_threads() or os.cpu_count() or 1) else None


def _set_variable(name: str, value: str | None) -> None:
    if value is None:
        os.environ.pop(name, None)
    else:
        os.environ[name] = value
