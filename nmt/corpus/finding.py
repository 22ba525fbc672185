"""Finding a corpus's files, and reading them as pairs."""

import glob
import shlex
import shutil
import tarfile
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Protocol

from nmt.corpus.pairs import Codes, Languages, Notice, Pair, Skip
from nmt.corpus.readers import (
    BILINGUAL_ENDINGS,
    COMPRESSIONS,
    SEGMENT_ENDINGS,
    format_of,
    read_sides,
    read_table,
)
from nmt.corpus.readers.headings import OtherLanguages
from nmt.corpus.readers.variants import closest_pairs, codes_of
from nmt.system.checksums import checksum_of
from nmt.system.errors import UserError
from nmt.system.files import bundled
from nmt.system.text_file import TextFile

BUNDLED = "bundled:"  # starts the path of a corpus that ships with nmt
_ARCHIVES = (".zip", ".tgz", ".tar", ".tar.gz", ".tar.bz2", ".tar.xz")
_MEMORIES = (".tmx", ".xml", *BILINGUAL_ENDINGS)
_LISTED_MEMBERS = 20


class NoSuchCorpus(UserError):
    """No file has the name that was given."""


class Corpus(Protocol):
    @property
    def languages(self) -> Languages: ...

    @property
    def is_memory(self) -> bool:
        """Whether it is a translation memory, in which repeats are normal."""

    def digests(self) -> list[str]:
        """Checksums of its content, with the format that it is read in."""

    def pairs(self, skip: Skip) -> Iterator[Pair]:
        """Yield the pairs as they are written. Rows that hold no pair go to `skip`."""


@dataclass(frozen=True)
class LocalCorpus:
    files: tuple[TextFile, ...]  # a source and a target file, or one table
    languages: Languages

    def __str__(self) -> str:
        return " and ".join(map(str, self.files))

    @property
    def is_memory(self) -> bool:
        return len(self.files) == 1 and format_of(self.files[0]) in _MEMORIES

    def digests(self) -> list[str]:
        return [checksum_of(Path(f.path)) + format_of(f).removesuffix(".tsv") for f in self.files]

    def pairs(self, skip: Skip) -> Iterator[Pair]:
        if len(self.files) == 2:
            return read_sides(self.files[0], self.files[1], skip)
        pairs = read_table(self.files[0], self.languages, skip)
        return closest_pairs(pairs, str(self), self.languages, skip, joins_regions=True)


@dataclass(frozen=True)
class FolderCorpus(LocalCorpus):
    """The PO and XLIFF files in a folder and below it."""

    folder: Path

    def __str__(self) -> str:
        return str(self.folder)

    @property
    def is_memory(self) -> bool:
        return True

    def pairs(self, skip: Skip) -> Iterator[Pair]:
        skipped: list[tuple[TextFile, str, str, Sequence[str]]] = []
        codes: dict[TextFile, Codes] = {}
        others = []

        def skip_in_file(file: TextFile, reason: str, place: str, cells: Sequence[str]) -> None:
            skipped.append((file, reason, place and f"{file}, {place}", cells))

        def every_pair() -> Iterator[Pair]:
            for file in self.files:
                try:
                    for pair in read_table(file, self.languages, partial(skip_in_file, file)):
                        codes[file] = codes_of(pair, self.languages)
                        yield pair
                except OtherLanguages as error:
                    others.append(error.cause)

        left_out = yield from closest_pairs(
            every_pair(), str(self), self.languages, skip, joins_regions=False
        )
        for file, reason, place, cells in skipped:
            if codes.get(file) not in left_out:
                skip(reason, place, cells)
        if len(others) == len(self.files):
            raise UserError(f"no file in {self} has the languages. For example, {others[0]}")
        if others:
            skip(Notice(f"files in other languages are left out: {len(others):,}"), "", [])


def bilingual_corpus(file: TextFile, languages: Languages) -> LocalCorpus:
    """One file with both languages, or a folder of PO and XLIFF files."""
    if not (folder := Path(file.path)).is_dir():
        return LocalCorpus((file,), languages)
    if not (files := tuple(replace(file, path=path) for path in _bilingual_files(folder))):
        raise NoSuchCorpus(f"the folder {file} holds no PO or XLIFF file.")
    return FolderCorpus(files, languages, folder)


def _bilingual_files(folder: Path) -> list[Path]:
    """Hidden ones are left out, since a Mac writes one beside each file that it copies."""
    paths = sorted(folder.rglob("[!.]*"))
    return [path for path in paths if path.suffix.lower() in BILINGUAL_ENDINGS and path.is_file()]


def find_corpus(name: str, key: str, languages: Languages, encoding: str, scratch: Path) -> Corpus:
    """Find a prefix's two files, or one table. A pipe is copied to `scratch`, to be read again."""
    is_bundled = name.startswith(BUNDLED)
    path = bundled("data") / name.removeprefix(BUNDLED) if is_bundled else Path(name)
    if path.is_file() and path.name.casefold().endswith(_ARCHIVES):
        raise UserError(f"{key}: {path} is an archive. {_how_to_unpack(path, key, languages)}")
    if path.exists() and not path.is_dir():
        paths = [path]
    elif languages.source.casefold() == languages.target.casefold():
        raise UserError(
            f"data.source_lang and data.target_lang are both {languages.source}, so the prefix "
            f"in {key} would name one file twice."
        )
    else:
        try:
            source = _side(path, languages.source, ["-src", "-ref"], key)
        except NoSuchCorpus:
            if path.is_dir() and _bilingual_files(path):
                return bilingual_corpus(TextFile(path, encoding, "data.encoding"), languages)
            raise
        paths = [source, _side(path, languages.target, ["-ref", "-src"], key)]
    files = (TextFile(_rereadable(p, scratch), encoding, "data.encoding", str(p)) for p in paths)
    return LocalCorpus(tuple(files), languages)


def find_text(name: str, key: str, encoding: str, scratch: Path) -> TextFile:
    """Find a file in one language."""
    if not Path(name).exists():
        raise NoSuchCorpus(f"{key}: there is no file {name}.")
    return TextFile(_rereadable(Path(name), scratch), encoding, "data.encoding", name)


def _how_to_unpack(path: Path, key: str, languages: Languages) -> str:
    with TextFile(path).reading(" as an archive"):
        if path.suffix.casefold() == ".zip":
            with zipfile.ZipFile(path) as archive:
                names = archive.namelist()
        else:
            with tarfile.open(path) as members:
                names = [member.name for member in islice(members, _LISTED_MEMBERS)]
    sides = (
        {name.removesuffix(f".{code}") for name in names if name.endswith(f".{code}")}
        for code in languages.both
    )
    if prefixes := sorted(next(sides) & next(sides)):
        return f"Unpack it, and give {shlex.quote(f'{key}={path.parent / prefixes[0]}')}."
    return (
        f"Unpack it, and name a file or a prefix. It holds: {', '.join(names[:_LISTED_MEMBERS])}."
    )


def _side(prefix: Path, language: str, roles: list[str], key: str) -> Path:
    """Find one language's file. WMT adds a role to the name, and `roles` are tried in order."""
    similar = sorted(prefix.parent.glob(f"{glob.escape(prefix.name)}[.-]*"))
    for role in ("", *roles):
        wanted = {
            f"{prefix.name}{role}.{language}{ending}{compression}".casefold()
            for ending in ("", ".txt", *SEGMENT_ENDINGS)
            for compression in ("", *COMPRESSIONS)
        }
        paths = [path for path in similar if path.name.casefold() in wanted]
        if len(paths) == 1:
            return paths[0]
        if paths:
            raise UserError(f"{key}: both {paths[0]} and {paths[1]} exist. Move one of them away.")
    if prefix.is_dir():
        hint = " It is a folder without PO or XLIFF files; name a file or a prefix inside it, "
        hint += f"such as {prefix / 'train'}."
    else:
        hint = f" Nearby: {', '.join(path.name for path in similar[:6])}." if similar else ""
    raise NoSuchCorpus(f"{key}: there is no file {prefix}, and no {prefix}.{language}.{hint}")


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
