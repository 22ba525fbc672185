"""Group lines into chunks, without keeping a line waiting for others that may never come."""

import queue
import threading
from collections.abc import Iterable, Iterator

_CHUNK_LINES = 4096
_CHUNK_CHARACTERS = 1_000_000
_READ_AHEAD_LINES = 64
_PATIENCE_SECONDS = 0.05


def chunks_as_they_come(lines: Iterable[str]) -> Iterator[list[str]]:
    """A file gives full chunks. When a pipe or a keyboard falls silent, the chunk ends there."""
    arrivals: queue.Queue[str | Exception] = queue.Queue(_READ_AHEAD_LINES)
    threading.Thread(target=_read, args=(lines, arrivals), daemon=True).start()
    chunk: list[str] = []
    characters = 0
    while True:
        try:
            arrival = arrivals.get(timeout=_PATIENCE_SECONDS)
        except queue.Empty:
            arrival = None
        if isinstance(arrival, str):
            chunk.append(arrival)
            characters += len(arrival)
            if len(chunk) < _CHUNK_LINES and characters < _CHUNK_CHARACTERS:
                continue
        if chunk:
            yield chunk
            chunk, characters = [], 0
        if isinstance(arrival, StopIteration):
            return
        if isinstance(arrival, Exception):
            raise arrival


def _read(lines: Iterable[str], arrivals: queue.Queue[str | Exception]) -> None:
    try:
        for line in lines:
            arrivals.put(line)
        arrivals.put(StopIteration())
    except Exception as error:
        arrivals.put(error)
