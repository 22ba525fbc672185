"""Results go to standard output as UTF-8, and everything else to standard error."""

import io
import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

log = logging.getLogger("nmt")  # the whole package writes its notices here

_CONTROLS = {
    code: f"\\x{code:02x}" for code in (*range(0x20), *range(0x7F, 0xA0)) if chr(code) not in "\n\t"
}


def visible(text: str) -> str:
    """Escape control characters, so that a user's text cannot send commands to the terminal."""
    return text.translate(_CONTROLS)


class _NoticeHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        label = f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
        # A closed terminal must not keep a run from saving. The stream is looked up each time,
        # since the progress bar swaps it for one that prints above the bar.
        with suppress(OSError):
            print(label + visible(record.getMessage()), file=sys.stderr, flush=True)


@contextmanager
def console_output(*, quiet: bool = False) -> Iterator[None]:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    with notices(quiet=quiet):
        yield


@contextmanager
def notices(*, quiet: bool = False) -> Iterator[None]:
    """Print the package's log to standard error."""
    handler = _NoticeHandler()
    level = log.level
    log.setLevel(logging.ERROR if quiet else logging.INFO)
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)


@contextmanager
def only_errors() -> Iterator[None]:
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        yield
    finally:
        log.setLevel(level)
