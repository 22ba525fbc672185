"""Edits to a document's text. Every byte outside of them stays."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable
from typing import NamedTuple

import regex

_LINE_END = regex.compile(r"\r{0,2}\n|\r")


class _Edit(NamedTuple):
    start: int
    end: int
    new: Callable[[], str | None]


class EditedText:
    """`text` has LF for every line end, and no byte order mark. All places count in it."""

    def __init__(self, original: str) -> None:
        self._original = original.removeprefix("\ufeff")
        self._edits: list[_Edit] = []
        self._is_sorted = True
        self._mark = original[: len(original) - len(self._original)]
        self.text = _LINE_END.sub("\n", self._original)
        self.line_starts = [0, *(end.end() for end in regex.finditer("\n", self.text))]
        self._original_starts = [0, *(end.end() for end in _LINE_END.finditer(self._original))]
        self._line_end = first_end[0] if (first_end := _LINE_END.search(self._original)) else "\n"

    def line_of(self, place: int) -> int:
        return bisect_right(self.line_starts, place)

    def replace(self, start: int, end: int, new: Callable[[], str | None]) -> None:
        """`new` is called on writing, and gives None to change nothing. Edits may be nested."""
        self._edits.append(_Edit(start, end, new))
        self._is_sorted = False

    def prepend(self, text: str) -> None:
        self._edits.insert(0, _Edit(0, 0, lambda: text))

    def part(self, start: int, end: int) -> str:
        """This stretch with its edits, but for insertions at its ends. An edit may call it."""
        edits = (e for e in self._edits_from(start, end) if e.end > start and e.start < end)
        return _edited(start, end, edits, lambda a, b: self.text[a:b], str)

    def write(self) -> bytes:
        def original(start: int, end: int) -> str:
            return self._original[self._original_place(start) : self._original_place(end)]

        def with_line_ends(text: str) -> str:
            return text.replace("\n", self._line_end)

        end = len(self.text)
        text = _edited(0, end, self._edits_from(0, end), original, with_line_ends)
        return (self._mark + text).encode()

    def _edits_from(self, start: int, end: int) -> list[_Edit]:
        """Those that start in this stretch. An edit comes before the edits inside it."""
        if not self._is_sorted:
            self._edits.sort(key=lambda edit: (edit.start, edit.start != edit.end, -edit.end))
            self._is_sorted = True
        first = bisect_left(self._edits, start, key=lambda edit: edit.start)
        return self._edits[first : bisect_right(self._edits, end, key=lambda edit: edit.start)]

    def _original_place(self, place: int) -> int:
        line = self.line_of(place) - 1
        return self._original_starts[line] + place - self.line_starts[line]


def _edited(
    start: int,
    end: int,
    edits: Iterable[_Edit],
    old: Callable[[int, int], str],
    spell: Callable[[str], str],
) -> str:
    parts = list[str]()
    for edit in edits:
        if start <= edit.start and edit.end <= end and (new := edit.new()) is not None:
            parts += old(start, edit.start), spell(new)
            start = edit.end
    return "".join(parts) + old(start, end)
