"""Finding a corpus's files, and reading them as pairs."""

import glob
import hashlib
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Protocol

from nmt.config.settings import DataSettings
from nmt.data.table import Pair, table_pairs
from nmt.data.tsv import tsv_rows
from nmt.errors import UserError
from nmt.files import TextFile, bundled
from nmt.tokenizer import normalise

BUNDLED = "bundled:"  # starts the path of a corpus that ships with nmt
_COMPRESSIONS = ("", ".gz", ".bz2", ".xz", ".zst")


class Corpus(Protocol):
    def digests(self) -> list[str]:
        """Checksums of its content."""

    def pairs(self, settings: DataSettings, skipped: Counter[str]) -> Iterator[Pair]:
        """Yield the pairs as they are written. Rows that hold none are counted in `skipped`."""


@dataclass(frozen=True)
class LocalCorpus:
    files: tuple[TextFile, ...]  # a source and a target file, or one table

    def __str__(self) -> str:
        return " and ".join(map(str, self.files))

    def digests(self) -> list[str]:
        digests = []
        for file in self.files:
            with Path(file.path).open("rb") as content:
                digests.append(hashlib.file_digest(content, "sha256").hexdigest())
        return digests

    def pairs(self, settings: DataSettings, skipped: Counter[str]) -> Iterator[Pair]:
        if len(self.files) == 2:
            return _aligned_pairs(*self.files)
        return table_pairs(tsv_rows(self.files[0]), str(self), settings, skipped)


def find_corpus(name: str, key: str, settings: DataSettings, scratch: Path) -> Corpus:
    """Find the files of a prefix, or one table. A pipe is copied to `scratch`, to be read once."""
    is_bundled = name.startswith(BUNDLED)
    path = bundled("data") / name.removeprefix(BUNDLED) if is_bundled else Path(name)
    if path.exists() and not path.is_dir():
        paths = [path]
    elif settings.source_lang.casefold() == settings.target_lang.casefold():
        raise UserError(
            f"data.source_lang and data.target_lang are both {settings.source_lang}, so the prefix "
            f"in {key} would name one file twice."
        )
    else:
        paths = [_side(path, lang, key) for lang in (settings.source_lang, settings.target_lang)]
    return LocalCorpus(
        tuple(
            TextFile(_rereadable(each, scratch), settings.encoding, "data.encoding", str(each))
            for each in paths
        )
    )


def _side(prefix: Path, language: str, key: str) -> Path:
    wanted = {f"{prefix.name}.{language}{suffix}".casefold() for suffix in _COMPRESSIONS}
    similar = sorted(prefix.parent.glob(f"{glob.escape(prefix.name)}.*"))
    found = [path for path in similar if path.name.casefold() in wanted]
    if len(found) == 1:
        return found[0]
    if found:
        raise UserError(f"{key}: both {found[0]} and {found[1]} exist. Move one of them away.")
    if prefix.is_dir():
        hint = f" It is a folder; name a file or a prefix inside it, such as {prefix / 'train'}."
    else:
        hint = f" Nearby: {', '.join(path.name for path in similar[:6])}." if similar else ""
    raise UserError(f"{key}: there is no file {prefix}, and no {prefix}.{language}.{hint}")


def _rereadable(path: Path, scratch: Path) -> Path:
    try:
        with path.open("rb") as content:
            if path.is_file():
                return path
            with tempfile.NamedTemporaryFile(dir=scratch, delete=False) as copy:
                shutil.copyfileobj(content, copy)
            return Path(copy.name)
    except (PermissionError, FileNotFoundError, IsADirectoryError) as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from None


def _aligned_pairs(source_file: TextFile, target_file: TextFile) -> Iterator[Pair]:
    """Blank lines at the very end count for nothing, so blank pairs wait for a later one."""
    source_count = target_count = yielded = 0
    lines = zip_longest(source_file, target_file, fillvalue="")
    for number, (source, target) in enumerate(lines, start=1):
        if not _is_blank(source):
            source_count = number
        if not _is_blank(target):
            target_count = number
        if number in (source_count, target_count):
            for _ in range(number - 1 - yielded):
                yield "", ""
            yield source, target
            yielded = number
    if source_count != target_count:
        raise UserError(
            f"the two sides differ in length: {source_file} has {source_count} lines, and "
            f"{target_file} has {target_count}. Each line must translate the same line of the "
            "other file."
        )


def _is_blank(line: str) -> bool:
    return not line[:1].isalnum() and not normalise(line)
