"""The converted models in the cache. Those that were used longest ago make room for new ones."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from nmt.system.cache import Cache
from nmt.system.files import PARTIAL_PREFIX, remove

_KIND = "ctranslate2"
_MAX_MODELS = 16
_MAX_BYTES = 4 * 10**9


@contextmanager
def in_cache(cache: Cache, inputs: object, convert: Callable[[Path], None]) -> Iterator[Path]:
    """A converted model's folder. No process removes it before the block has ended."""
    while True:
        folder = cache.folder(_KIND, inputs, convert)
        with ExitStack() as stack:
            with suppress(OSError):  # a cache that cannot be written can still be read
                stack.enter_context(_lock_of(folder))
                os.utime(folder)
            if folder.is_dir():  # another process may have removed it before we had the lock
                _make_room(folder)
                yield folder
                return


def _make_room(in_use: Path) -> None:
    others = []
    for folder in in_use.parent.glob(f"{_KIND}-*/"):
        with suppress(OSError):  # another process may be removing it
            if folder != in_use:
                others.append((folder.stat().st_mtime_ns, _size_of(folder), folder))
    total = _size_of(in_use)
    for count, (_, size, folder) in enumerate(sorted(others, reverse=True), start=2):
        total += size
        if count > _MAX_MODELS or total > _MAX_BYTES:
            _remove_unless_locked(folder)
    for abandoned in in_use.parent.glob(f"{PARTIAL_PREFIX}*-{_KIND}-*"):
        name = abandoned.name[abandoned.name.index(_KIND) :]
        with suppress(OSError), _lock_of(abandoned.with_name(name)).acquire(blocking=False):
            remove(abandoned)


def _remove_unless_locked(folder: Path) -> None:
    lock = _lock_of(folder)
    with suppress(OSError), lock.acquire(blocking=False):  # its Timeout is an OSError
        # Renamed first, so that no process finds half of it.
        remove(folder.replace(folder.with_name(f"{PARTIAL_PREFIX}old-{folder.name}")))
        Path(lock.lock_file).unlink()


def _lock_of(folder: Path) -> FileLock:
    """The lock that `Cache` holds while it builds this folder."""
    return FileLock(folder.with_name(f"{folder.name}.lock"))


def _size_of(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.iterdir())
