"""Paths, atomic writes, and JSON files that carry a format version."""

import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from nmt.system.errors import UserError

PARTIAL_PREFIX = ".partial-"


@contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path for a file or a folder, and rename it to `path` on success."""
    if path.exists() and not path.is_file() and not path.is_dir():
        yield path  # a device or a pipe must not be replaced
        return
    path = real_path(path)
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
    """Add the path to an OSError, because the error for a full disk names no file."""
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
    write_bytes(path, as_json(content))


def as_json(content: Any) -> bytes:
    return f"{json.dumps(content, indent=2)}\n".encode()


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise UserError(f"{path} is damaged: {error}") from error


def check_format_version(version: object, supported: int, path: Path) -> None:
    if not isinstance(version, int):
        raise UserError(f"{path} has no format_version, so nmt did not write it.")
    if version > supported:
        raise UserError(
            f"{path} has format version {version}, which is newer than this nmt reads "
            f"({supported}). To upgrade, run `git pull` and `pip install .` in your clone of nmt."
        )


def user_path(name: str) -> Path:
    """Expand a leading ~, which a shell does not expand after `key=`."""
    return Path(os.path.expanduser(name))  # noqa: PTH111


def hub_name(place: str | Path) -> str | None:
    """hf://OWNER/NAME, if that is what the user typed. A `Path` keeps only one of its slashes."""
    first, *rest = Path(place).parts or [""]
    return f"hf://{'/'.join(rest)}" if first == "hf:" else None


def as_typed(path: Path) -> str:
    return hub_name(path) or str(path)


def real_path(path: str | Path) -> Path:
    """Follow symbolic links. `Path.resolve` would raise a RuntimeError at a loop of them."""
    return Path(os.path.realpath(path))


def bundled(folder: str) -> Path:
    """Find `configs` or `data`: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parents[1]
    in_wheel = package / "bundled" / folder
    return in_wheel if in_wheel.is_dir() else package.parent / folder
