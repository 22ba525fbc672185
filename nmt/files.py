"""Our own files: written whole or not at all, and read with a check of their version."""

import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from nmt.errors import UserError

PARTIAL_PREFIX = ".partial-"


@contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """Yield a place to write a file or a new folder, which becomes `path` once it is whole."""
    if path.exists() and not path.is_file() and not path.is_dir():
        yield path  # a device or a pipe must not be replaced
        return
    path = path.resolve()
    partial = path.with_name(f"{PARTIAL_PREFIX}{os.getpid()}-{path.name}")
    try:
        yield partial
        for file in partial.iterdir() if partial.is_dir() else [partial]:
            with file.open("rb+") as written:
                os.fsync(written.fileno())
        if path.is_file():
            shutil.copymode(path, partial)
        partial.replace(path)
    except OSError as error:
        if error.filename in (None, str(partial)):
            error.filename = str(path)
        raise
    finally:
        remove(partial)


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """A full disk's error does not say where it struck."""
    try:
        yield
    except OSError as error:
        error.filename = error.filename or str(path)
        raise


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    elif path.exists():
        path.unlink()


def write_bytes(path: Path, content: bytes | memoryview) -> None:
    with atomically(path) as partial:
        partial.write_bytes(content)


def write_lines(path: Path, lines: Iterable[str]) -> None:
    write_bytes(path, "".join(f"{line}\n" for line in lines).encode())


def write_json(path: Path, content: Any) -> None:
    write_lines(path, [json.dumps(content, indent=2)])


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise UserError(f"{path} is damaged: {error}") from error


def read_versioned(path: Path, supported: int, unstated: int | None = None) -> dict[str, Any]:
    content = read_json(path)
    version = content.get("format_version", unstated) if isinstance(content, dict) else None
    check_format_version(version, supported, path)
    return content


def check_format_version(found: object, supported: int, path: Path) -> None:
    if not isinstance(found, int):
        raise UserError(f"{path} has no format_version, so nmt did not write it.")
    if found > supported:
        raise UserError(
            f"{path} has format version {found}, which is newer than this nmt reads "
            f"({supported}). Upgrade nmt."
        )
