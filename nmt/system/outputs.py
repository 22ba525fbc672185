"""Where a command writes its result. Nothing that it reads, and nobody's work, is lost by that."""

import filecmp
import os
import re
import shutil
import stat
import sys
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from fnmatch import fnmatch
from itertools import count
from pathlib import Path
from typing import IO

from nmt.system.console import log
from nmt.system.errors import UserError
from nmt.system.files import atomically, read_json, real_path

STANDARD_OUTPUT = ("-", "/dev/stdout")

# Other names in these folders are the user's, who may well keep translations beside a model.
_MODEL_FILES = (
    *("config.json", "nmt.json", "checks.json", "checksums.json", "shared_vocabulary.json"),
    *("model.safetensors", "model.bin", "tokenizer.model", "README.md"),
)
_RUN_FILES = (
    *("config.yaml", "origin.json", "memory.json", "results.json", "parent-test.json"),
    *("checksums.json", "dropped.jsonl", "metrics.jsonl", "tokenizer.model", "card.md", ".lock"),
    *("test*.src", "test*.ref", "test*.hyp"),
    *("checkpoints", "snapshots", "tensorboard", "parent", "teacher", "reverse", "synthetic"),
    *("seen", "seen-by-parents", "records"),
)
_PAGE_OR_PLOT = rb'(?s).*<meta name="generator" content="nmt">|\x89PNG.*Software\0Matplotlib'


@contextmanager
def opened_output(
    name: str,
    reads: Iterable[str | Path] = (),
    *,
    option: str = "-o",
    is_expendable: Callable[[Path], bool] = lambda _: False,
) -> Iterator[IO[bytes]]:
    """Open the output. An existing file stays until the new one is complete, and is backed up.

    Args:
        reads: The files, models and runs that the command reads. The output may be none of them.
        is_expendable: Whether the existing file needs no backup. It is asked at the last moment.
    """
    from xopen import xopen

    if name in STANDARD_OUTPUT:
        yield sys.stdout.buffer
        return
    path = Path(name)
    _check_writable(path)
    _check_not_stored(path, option)
    _check_not_read(path, reads, option)
    with nullcontext(path) if is_descriptor(name) else atomically(path) as partial:
        try:
            output = xopen(partial, "ab" if is_descriptor(name) else "wb", threads=0)
        except OSError as error:
            raise UserError(f"cannot write {name}: {error.strerror}") from None
        with output:
            yield output
        is_replaced = partial != path and path.is_file() and path.stat().st_size > 0
        if is_replaced and not (_has_same_content(path, partial) or is_expendable(path)):
            log.warning(f"The earlier {name} is kept as {_backed_up(path)}.")


def write_output(
    path: Path,
    content: bytes,
    reads: Iterable[str | Path] = (),
    is_expendable: Callable[[Path], bool] = lambda _: False,
) -> None:
    with opened_output(str(path), reads, is_expendable=is_expendable) as output:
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
    _check_not_stored(path, "-o")


def is_descriptor(name: str) -> bool:
    """The shell has opened such a file, perhaps for appending, so it must not be replaced."""
    is_numbered = real_path(Path(name).parent) == real_path("/dev/fd")
    return is_numbered or name in (*STANDARD_OUTPUT, "/dev/stderr")


def is_same_file(first: str | Path, second: str | Path) -> bool:
    """Also through a symbolic or a hard link. "-" is the file on standard input."""
    try:
        stats = [os.fstat(0) if name == "-" else Path(name).stat() for name in (first, second)]
    except OSError:  # one of them is not written yet
        return real_path(first) == real_path(second)
    return os.path.samestat(*stats) and stat.S_ISREG(stats[0].st_mode)


def starts_like(path: Path, pattern: bytes) -> bool:
    with path.open("rb") as file:
        return re.match(pattern, file.read(4096)) is not None


def is_page_or_plot(path: Path) -> bool:
    """Whether it is a page or a plot that a command drew, and can draw again."""
    return starts_like(path, _PAGE_OR_PLOT)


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


def _check_not_read(path: Path, reads: Iterable[str | Path], option: str) -> None:
    for name in reads:
        is_folder = Path(name).is_dir()
        files: Iterable[str | Path] = (
            Path(name).rglob("*") if is_folder and path.exists() else [name]
        )
        for file in files:
            if is_same_file(file, path) and (not is_folder or _store_of(Path(file))):
                what = "its standard input" if file == "-" else file
                raise UserError(
                    f"{option} {path} would overwrite {what}, which the command uses. "
                    "Name another file."
                )


def _check_not_stored(path: Path, option: str) -> None:
    if folder := _store_of(path) or _store_of(real_path(path)):
        raise UserError(
            f"{option} {path} would overwrite a part of the model or run in {folder}. "
            "Name another place."
        )


def _store_of(path: Path) -> Path | None:
    """The model, export or run of which this path is a part, whether or not it exists yet."""
    path = real_path(path.parent) / path.name
    for part in (path, *path.parents):
        if any(fnmatch(part.name.lower(), name.lower()) for name in _stored_names(part.parent)):
            return part.parent
    return None


def _stored_names(folder: Path) -> list[str]:
    def has(*names: str) -> bool:
        return any(os.path.lexists(folder / name) for name in names)

    names = list[str]()
    if has("tokenizer.model", "config.json") and has("model.safetensors", "model.bin"):
        names += _MODEL_FILES
    if has("config.yaml") and has("origin.json"):
        names += _RUN_FILES
    if names:
        with suppress(OSError, UserError, TypeError):
            names += map(str, read_json(folder / "checksums.json"))
    return names


def _has_same_content(first: Path, second: Path) -> bool:
    """A workbook or a Word file also holds the time at which it was written."""
    if zipfile.is_zipfile(first) and zipfile.is_zipfile(second):
        with suppress(zipfile.BadZipFile):
            return _members(first) == _members(second)
    filecmp.clear_cache()
    return filecmp.cmp(first, second, shallow=False)


def _members(path: Path) -> dict[str, tuple[int, int]]:
    with zipfile.ZipFile(path) as archive:
        members = (info for info in archive.infolist() if info.filename != "docProps/core.xml")
        return {info.filename: (info.file_size, info.CRC) for info in members}


def _backed_up(path: Path) -> Path:
    """Copy it to NAME.~1~ or the next free number, as `cp --backup` does. Builds ignore those."""
    for number in count(1):
        backup = path.with_name(f"{path.name}.~{number}~")
        try:
            backup.touch(stat.S_IMODE(path.stat().st_mode), exist_ok=False)
        except FileExistsError:
            if backup.is_file() and not backup.is_symlink() and _has_same_content(path, backup):
                break
            continue
        try:
            with atomically(backup) as partial:
                shutil.copy2(path, partial)
        except BaseException:
            backup.unlink()
            raise
        break
    return backup
