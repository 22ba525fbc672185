"""Log records that may quote a user's text. They reach that user, or nobody."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar

# These loggers quote what they are given: a text, a query or a form's bytes.
_QUOTING = ("nmt", "uvicorn.access", "uvicorn.error", "python_multipart.multipart")
_request_warnings = ContextVar[list[str] | None]("warnings", default=None)


@contextmanager
def without_quoting_logs() -> Iterator[None]:
    """A logger's filter does not apply to its children, so `nmt.server` is still heard."""

    def drop(record: logging.LogRecord) -> bool:
        warnings = _request_warnings.get()
        if warnings is not None and record.name == "nmt" and record.levelno >= logging.WARNING:
            warnings.append(record.getMessage())
        return False

    with ExitStack() as stack:
        for logger in map(logging.getLogger, _QUOTING):
            logger.addFilter(drop)
            stack.callback(logger.removeFilter, drop)
        yield


@contextmanager
def collected_warnings() -> Iterator[list[str]]:
    """Those of this request, also from `asyncio.to_thread`. Shared batches add none."""
    warnings: list[str] = []
    token = _request_warnings.set(warnings)
    try:
        yield warnings
    finally:
        _request_warnings.reset(token)
