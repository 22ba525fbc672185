"""What a reader is told about a corpus, and what it gives back."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

from nmt.config.settings import DataSettings

Pair = tuple[str, str]
Codes = tuple[str, str]  # of the source's language, and of the target's
IdPair = tuple[list[int], list[int]]
Skip = Callable[[str, str, Sequence[str]], None]  # reports a row: the reason, its place, its cells

PAIRS_AT_ONCE = 10_000  # what a worker process gets at a time
DROPPED_FILE = "dropped.jsonl"
# The reason for skipping a title, a repeated header or another sheet. These hold no pair.
NOT_IN_TABLE = "not part of the table"


class Notice(str):
    """A reason for `Skip` that skips nothing. It tells the user how a file was read."""


class CorpusWarning(Notice):
    """A notice that the user should act on, because the file may be wrong."""


class AnnotatedPair(tuple[str, str]):
    """A pair with what its file says about it."""

    codes: Codes  # the variants of the two languages
    context: str | None = None  # such as a PO entry's msgctxt
    versions: Sequence[tuple[str, str]] = ()  # a TMX unit's targets, each after its date

    @classmethod
    def of(cls, pair: Pair, codes: Codes, context: str | None = None) -> Self:
        annotated = cls(pair)
        annotated.codes = codes
        annotated.context = context
        return annotated


class Languages(NamedTuple):
    """The languages of one corpus."""

    source: str
    target: str
    columns: list[str] | None = None  # those of a headerless table's first columns
    merge_variants: bool = False

    @classmethod
    def of(cls, settings: DataSettings) -> Self:
        """The settings must be those of one direction."""
        ((source, target),) = settings.directions
        return cls(source, target, settings.column_langs, settings.merge_variants)

    @property
    def both(self) -> tuple[str, str]:
        return self.source, self.target
