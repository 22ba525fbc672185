"""The flagged lines of a job: their counts for a summary, and the lines themselves for review."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from nmt.translation.result import SEVERITIES, Translation, confidence

_NAMED_LINES = 3  # with more flagged lines, the summary only counts them


class FlaggedLine(NamedTuple):
    number: int
    source: str
    translation: Translation
    place: str  # such as "line 8", or "footnote 2" in a Word file

    @property
    def reasons(self) -> str:
        return " ".join(flag.reason for flag in self.translation.flags)


class FlaggedLines:
    def __init__(
        self, *, keeps_all: bool = False, file: str = "", models: Sequence[str] = ()
    ) -> None:
        """A review names the `file` and the `models`."""
        self.file = file
        self.models = models
        self.noun = "line"  # a document has segments
        self.place = "line"  # what a line's number counts
        self.warning = ""  # of the model as a whole
        self.total = 0
        self.count = 0
        self.by_flag = Counter[str]()
        self._lines: list[FlaggedLine] = []
        self._room = math.inf if keeps_all else _NAMED_LINES

    def add(
        self, source: str, translation: Translation, number: int | None = None, place: str = ""
    ) -> None:
        """Take the next line of the input."""
        self.total += 1
        if translation.flags:
            self.count += 1
            self.by_flag.update(translation.flags)
            if self.count <= self._room:
                number = number or self.total
                place = place or f"{self.place} {number}"
                self._lines.append(FlaggedLine(number, source, translation, place))

    def worst_first(self) -> list[FlaggedLine]:
        def rank(line: FlaggedLine) -> tuple[int, float]:
            severity = sum(SEVERITIES[flag] for flag in line.translation.flags)
            return -severity, confidence(line.translation)

        return sorted(self._lines, key=rank)

    @property
    def needs_attention(self) -> bool:
        return bool(self.count or (self.warning and self.total))

    def summary(self) -> str:
        counts = ", ".join(f"{count:,} {flag}" for flag, count in self.by_flag.most_common())
        lines = self.noun if self.total == 1 else f"{self.noun}s"
        text = f"{self.count:,} of {self.total:,} {lines} flagged{': ' * bool(counts)}{counts}."
        text += f" {self.warning}".rstrip()
        named = self._lines if self.count <= _NAMED_LINES else []
        return text + "".join(f"\n  {line.place.capitalize()}: {line.reasons}" for line in named)
