"""Where a command writes its result."""

import os
import stat
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO

from nmt.system.console import log
from nmt.system.errors import UserError
from nmt.system.files import atomically, real_path


@contextmanager
def opened_output(name: str, protected: Sequence[str] = ()) -> Iterator[IO[bytes]]:
    """Open the output. An existing file, even the input, stays until the new one is complete."""
    from xopen import xopen

    if name in ("-", "/dev/stdout"):
        yield sys.stdout.buffer
        return
    path = Path(name)
    _check_writable(path)
    if real_path(path) in map(real_path, protected):
        raise UserError(f"-o {name} would overwrite a file that the command reads.")
    # The shell has opened such a file, perhaps for appending, so it must not be replaced.
    is_descriptor = name == "/dev/stderr" or real_path(path.parent) == real_path("/dev/fd")
    with nullcontext(path) if is_descriptor else atomically(path) as partial:
        try:
            output = xopen(partial, "ab" if is_descriptor else "wb", threads=0)
        except OSError as error:
            raise UserError(f"cannot write {name}: {error.strerror}") from None
        with output:
            yield output


def _check_writable(path: Path) -> None:
    """Renaming a new file over a read-only one would succeed, so look at its mode."""
    try:
        mode = path.stat().st_mode
    except FileNotFoundError:
        return
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror}") from None
    if stat.S_ISDIR(mode):
        raise UserError(f"cannot write {path}: it is a folder.")
    if not (mode & 0o222 and os.access(path, os.W_OK)):
        raise UserError(f"cannot write {path}: it is read-only.")


def write_output(path: Path, content: bytes) -> None:
    with opened_output(str(path)) as output:
        output.write(content)
    log.info(f"Wrote {path}.")


def output_format(path: Path, suffixes: Sequence[str], option: str = "-o") -> str:
    suffix = path.suffix.lower()
    if suffix not in suffixes:
        raise UserError(f"{option} {path}: the name should end in one of {', '.join(suffixes)}.")
    return suffix


def check_new_folder(path: Path) -> None:
    if os.path.lexists(path) and not (path.is_dir() and not any(path.iterdir())):
        raise UserError(f"{path} exists already. Name a new folder.")
