"""A document's bytes, and their text."""

import codecs
from dataclasses import dataclass
from typing import Self

from nmt.system.errors import UserError
from nmt.system.text_file import TextFile, is_full_of_nuls

MAX_BYTES = 50_000_000
MAX_DEPTH = 256  # it is also libxml2's limit


@dataclass(frozen=True)
class Source:
    file: TextFile  # its name, and the encoding that the user gave
    content: bytes

    @classmethod
    def read(cls, file: TextFile) -> Self:
        if len(content := file.head(MAX_BYTES + 1)) > MAX_BYTES:
            raise UserError(f"{file} is over the limit of {MAX_BYTES:,} bytes. Split it.")
        return cls(file, content)

    def __str__(self) -> str:
        return str(self.file)

    def text(self, declared: str | None = None) -> str:
        """The encoding that the file declares counts, unless the user named one."""
        is_marked = self.content.startswith(codecs.BOM_UTF8)  # an editor left an old declaration
        file = self.file.marked(self.content).declaring(None if is_marked else declared)
        try:
            text = self.content.decode(file.encoding)
        except UnicodeError as error:
            line = self.content.count(b"\n", 0, getattr(error, "start", 0)) + 1
            raise file.not_text(f"{self}, line {line},") from None
        except LookupError:
            raise UserError(
                f"{self} declares the encoding {declared}, which is not known. "
                f"Name the right one with {file.encoding_option}."
            ) from None
        if is_full_of_nuls(text):
            raise file.not_text(str(self))
        return text

    def malformed(self, line: int, kind: str, reason: str) -> UserError:
        return UserError(f"{self}, line {line:,}, cannot be read as {kind}: {reason}.")

    def too_deep(self, limit: int = MAX_DEPTH) -> UserError:
        return UserError(f"{self} is nested deeper than the limit of {limit} levels.")


def is_utf_8(encoding: str) -> bool:
    """Whether a file's declaration still holds for its translation, which is always UTF-8."""
    try:
        return codecs.lookup(encoding).name == "utf-8"
    except LookupError:
        return False
