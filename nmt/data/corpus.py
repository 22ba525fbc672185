"""Finding a corpus's files, and reading them as pairs."""

import glob
import hashlib
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from nmt.config.settings import DataSettings
from nmt.data.pairs import Pair, Skip
from nmt.data.readers import COMPRESSIONS, SEGMENT_ENDINGS, format_of, read_sides, read_table
from nmt.errors import UserError
from nmt.paths import bundled
from nmt.text_file import TextFile

BUNDLED = "bundled:"  # starts the path of a corpus that ships with nmt


class Corpus(Protocol):
    def digests(self) -> list[str]:
        """Checksums of its content, with the format that it is read in."""

    def pairs(self, settings: DataSettings, skip: Skip) -> Iterator[Pair]:
        """Yield the pairs as they are written. Rows that hold none go to `skip`."""


@dataclass(frozen=True)
class LocalCorpus:
    files: tuple[TextFile, ...]  # a source and a target file, or one table

    def __str__(self) -> str:
        return " and ".join(map(str, self.files))

    def digests(self) -> list[str]:
        digests = []
        for file in self.files:
            with Path(file.path).open("rb") as content:
                checksum = hashlib.file_digest(content, "sha256").hexdigest()
            digests.append(checksum + format_of(file).removesuffix(".tsv"))
        return digests

    def pairs(self, settings: DataSettings, skip: Skip) -> Iterator[Pair]:
        if len(self.files) == 2:
            return read_sides(*self.files)
        return read_table(self.files[0], settings, skip)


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
        paths = [
            _side(path, settings.source_lang, ["-src", "-ref"], key),
            _side(path, settings.target_lang, ["-ref", "-src"], key),
        ]
    return LocalCorpus(
        tuple(
            TextFile(_rereadable(each, scratch), settings.encoding, "data.encoding", str(each))
            for each in paths
        )
    )


def _side(prefix: Path, language: str, roles: list[str], key: str) -> Path:
    """WMT marks a file as a source or a reference. Either will do, where the other is missing."""
    similar = sorted(prefix.parent.glob(f"{glob.escape(prefix.name)}[.-]*"))
    for role in ("", *roles):
        wanted = {
            f"{prefix.name}{role}.{language}{ending}{compression}".casefold()
            for ending in ("", ".txt", *SEGMENT_ENDINGS)
            for compression in ("", *COMPRESSIONS)
        }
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
