"""What every format gives: units of text with inline codes, as XLIFF calls them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, Literal, NamedTuple

import regex

from nmt.documents.source import Source

# "open" and "close" enclose text. A "word" stands for words, and a "mark" between them. A "lone"
# code is one of those two, as its neighbours tell. A "break" ends a line, and a "note" follows
# its word.
Kind = Literal["open", "close", "word", "mark", "lone", "break", "note"]
# What an apostrophe means in a message: a quote, as in Java's MessageFormat, or nothing. Where
# that is "unknown", the program may be ICU, in which one before a brace is a quote.
Quoting = Literal["java", "none", "unknown"]

LINK = "a"  # the name of a link's codes

_LETTER = regex.compile(r"\p{L}")


@dataclass(frozen=True, eq=False)
class Code:
    """Markup inside a text. It is copied, and only its format reads `data`."""

    kind: Kind
    data: Any
    name: str = ""  # an opening and a closing code with equal names are a pair
    is_fixed: bool = False  # such codes must keep their order


Text = list[str | Code]


@dataclass(eq=False)
class Unit:
    """A paragraph, a message or a subtitle's sentence. Its format gives all but the last three."""

    text: Text
    line: int  # in the file; in a Word file, the paragraph's number
    is_message: bool = False  # a program fills in its placeholders
    doubt: str = ""  # why a reviewer should look at it, however well it is translated
    accepts: Callable[[Text], bool] = lambda _: True  # whether the format can hold a translation
    context: str | None = None  # such as a msgctxt. A memory prefers a match that has the same.
    quoting: Quoting = "none"
    max_characters: int | None = None
    translation: Text | None = None
    is_reused: bool = False
    notes: list[str] = field(default_factory=list)

    @property
    def has_words(self) -> bool:
        return _LETTER.search(plain(self.text)) is not None

    @property
    def changed(self) -> Text | None:
        """The translation, unless it equals the source, whose bytes can then stay."""
        return None if self.translation == self.text else self.translation


class Declared(NamedTuple):
    """A language that a file says it has."""

    side: Literal["source", "target"]
    code: str


class Draft(NamedTuple):
    """A translation in the file that an earlier run flagged, and nobody has approved."""

    line: int
    source: str
    translation: str
    notes: list[str]  # each a flag's name, a colon and its reason


class Merge(NamedTuple):
    """What became of the translations in an earlier output."""

    kept: int
    differing: int  # of those kept, how many the input translates otherwise
    outdated: int  # their sources have changed or gone
    is_whole: bool  # whether the new file has everything that a person may have written


class Document(ABC):
    """A subclass reads its units when it is made. `write` uses the translations set on them."""

    place = "line"  # what `Unit.line` counts

    def __init__(self, source: Source, target_lang: str) -> None:
        self.source = source
        self.target_lang = target_lang
        self.units: list[Unit] = []
        self.languages: list[Declared] = []
        self.kept = 0  # units that have a translation already
        self.drafts: list[Draft] = []
        self.merge: Merge | None = None

    def add(self, text: Iterable[str | Code], line: int, **how: Any) -> Unit:
        """A unit for this text. One without letters is its own translation."""
        unit = Unit(merged(text), line, **how)
        if unit.has_words:
            self.units.append(unit)
        else:
            unit.translation = unit.text
        return unit

    def place_of(self, line: int) -> str:
        """A unit's place, in words for a reviewer."""
        return f"{self.place} {line}"

    def wrong_sizes(self) -> Iterator[tuple[Unit, str]]:
        """Once the translations are set, those that break a limit of the file, with the reason."""
        for unit in self.units:
            size = len(plain(unit.translation or []))
            if unit.max_characters is not None and size > unit.max_characters:
                yield unit, over_the_limit(size, unit.max_characters, "characters")

    @abstractmethod
    def write(self) -> bytes:
        """The translated file."""


def is_template(source_lang: str, target_lang: str) -> bool:
    """Whether a file declares a translation into its own language, such as en into en-US."""
    shorter, longer = sorted(
        (regex.split("[-_]", code.lower()) for code in (source_lang, target_lang)), key=len
    )
    return longer[: len(shorter)] == shorter


def over_the_limit(size: int, limit: int, measure: str) -> str:
    return f"It has {size:,} {measure}, and the file allows {limit:,}. Shorten it."


def merged(parts: Iterable[str | Code]) -> Text:
    """Join neighbouring strings, so that equal texts are equal lists."""
    text: Text = []
    for is_string, group in groupby(filter(None, parts), lambda part: isinstance(part, str)):
        run = list(group)
        text += [plain(run)] if is_string else run
    return text


def plain(text: Sequence[str | Code]) -> str:
    return "".join(part for part in text if isinstance(part, str))


def is_note(raised: str) -> bool:
    """Whether raised or lowered text is a sign, and no word to translate."""
    return len(raised) == 1 or not _LETTER.search(raised)


def with_codes(text: str, codes: regex.Pattern[str], kind: Kind = "word") -> Text:
    """The text with a code for each match, which holds the matched string."""
    parts = Text()
    end = 0
    for match in codes.finditer(text):
        parts += text[end : match.start()], Code(kind, match[0])
        end = match.end()
    return merged([*parts, text[end:]])


def spelt(text: Text, escape: Callable[[str], str] = str) -> str:
    """A text whose codes hold strings, as one string."""
    return "".join(escape(part) if isinstance(part, str) else part.data for part in text)
