"""The one text reader, which every command uses."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Self

import regex
import webencodings
from xopen import xopen

from nmt.system.errors import UserError
from nmt.system.progress_bar import advance

MAX_LINE_CHARACTERS = 1_000_000

_BLOCK_CHARACTERS = 2**16
# The "surrogateescape" handler puts a surrogate in place of each byte that it cannot decode.
_SURROGATE = regex.compile("[\ud800-\udfff]")
_DOCUMENT_SIGNATURES = ("%PDF-", "PK\x03\x04", "{\\rtf")


@dataclass(frozen=True)
class TextFile:
    """A plain or compressed text file, a pipe, or "-" for standard input."""

    path: str | Path
    encoding: str = "utf-8"
    encoding_option: str = "--encoding"
    label: str | None = None  # the user's name for it, where `path` is our copy
    is_encoding_named: bool = False  # then even UTF-8 overrules what the file declares

    @classmethod
    def given(cls, path: str | Path, encoding: str | None, option: str = "--encoding") -> Self:
        """A file with the encoding that the user named, if any."""
        return cls(path, encoding or "utf-8", option, is_encoding_named=encoding is not None)

    def __str__(self) -> str:
        return self.label or ("standard input" if self.path == "-" else str(self.path))

    @property
    def is_regular(self) -> bool:
        """False for a pipe, which can be read only once."""
        return self.path != "-" and Path(self.path).is_file()

    def __iter__(self) -> Iterator[str]:
        """Yield the lines without their ends. Only LF ends a line, since corpora hold stray CRs."""
        with self.reading(), self._opened() as stream:
            yield from _counted(self._lines(stream), stream)

    def blocks(self) -> Iterator[str]:
        """Yield the text in blocks. XML needs this, because one line may be the whole file."""
        with self.reading(), self._opened() as stream:
            number = 1
            for block in _counted(iter(lambda: stream.read(_BLOCK_CHARACTERS), ""), stream):
                undecoded = _SURROGATE.search(block)
                number += block.count("\n", 0, undecoded.start() if undecoded else None)
                if undecoded or is_full_of_nuls(block):
                    raise self.not_text(f"{self}, line {number if undecoded else 1},")
                yield block

    def head(self, size: int) -> bytes:
        """At most so many of its first bytes."""
        with self.reading(), xopen(self.path, "rb", threads=0) as stream:
            return stream.read(size)

    def declaring(self, encoding: str | None) -> Self:
        """Use the encoding that the file declares, unless the user named one."""
        is_named = self.is_encoding_named or self.encoding != "utf-8"
        return replace(self, encoding=encoding) if encoding and not is_named else self

    def marked(self, start: bytes) -> Self:
        """Use the encoding that a byte order mark in the file's first bytes declares."""
        _, encoding = webencodings.decode(start[:3], "utf-8")
        return self.declaring(encoding.name)

    @contextmanager
    def reading(self, manner: str = "") -> Iterator[None]:
        """Turn any error of the library that reads this file into a UserError that names it."""
        try:
            yield
        except UnicodeError as error:
            raise self.not_text(f"{self}") from error
        except (UserError, MemoryError):
            raise
        except Exception as error:
            reason = getattr(error, "strerror", None) or error
            raise UserError(f"cannot read {self}{manner}: {reason}") from error

    def _opened(self) -> IO[str]:
        return xopen(
            self.path, encoding=self.encoding, errors="surrogateescape", newline="\n", threads=0
        )

    def _lines(self, stream: IO[str]) -> Iterator[str]:
        raw_lines = iter(lambda: stream.readline(MAX_LINE_CHARACTERS + 2), "")
        for number, raw in enumerate(raw_lines, start=1):
            line = raw.removesuffix("\n").removesuffix("\r")
            self._check(line, number)
            if number > 1:
                yield line
            elif raw.endswith("\n"):
                yield line.removeprefix("\ufeff")
            elif raw != "\ufeff":
                yield from line.removeprefix("\ufeff").split("\r")  # no LF at all: an old Mac file

    def _check(self, line: str, number: int) -> None:
        if number == 1 and line.startswith(_DOCUMENT_SIGNATURES):
            raise UserError(f"{self} is not text but a document or archive. Save it as plain text.")
        if not is_encodable(line) or is_full_of_nuls(line):
            raise self.not_text(f"{self}, line {number},")
        if len(line) > MAX_LINE_CHARACTERS:
            raise too_long(f"{self}, line {number},")

    def not_text(self, place: str) -> UserError:
        return UserError(
            f"{place} is not text in {self.encoding}. If the file has another encoding, such as "
            f"cp1252 or utf-16, name it with {self.encoding_option}. A binary file cannot be read."
        )


def _counted(texts: Iterator[str], stream: IO[str]) -> Iterator[str]:
    """Report the bytes that are read from the disk. A pipe cannot tell them."""
    characters = 0
    reported = 0
    for text in texts:
        yield text
        characters += len(text)
        if characters >= _BLOCK_CHARACTERS:
            characters = 0
            with suppress(OSError):
                place = os.lseek(stream.fileno(), 0, os.SEEK_CUR)
                advance(place - reported, "bytes")
                reported = place


def too_long(place: str) -> UserError:
    return UserError(
        f"{place} is over the limit of {MAX_LINE_CHARACTERS:,} characters. "
        "Give each sentence or paragraph a line or a cell of its own."
    )


def is_encodable(text: str) -> bool:
    """False if the text holds a lone surrogate, which is what an undecodable byte becomes."""
    return text.isascii() or not _SURROGATE.search(text)


def is_full_of_nuls(line: str) -> bool:
    """Many NULs mean binary data, or UTF-16 that happens to be valid UTF-8. One is harmless."""
    return "\0" in line and line.rstrip("\0").count("\0") > max(1, len(line) // 5)
