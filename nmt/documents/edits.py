"""Edits to a document's text. Every byte outside of them stays."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable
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
        self._original, self._edits = original.removeprefix("\ufeff"), list[_Edit]()
        self._mark = original[: len(original) - len(self._original)]
        self.text = _LINE_END.sub("\n", self._original)
        self.line_starts = [0, *(found.end() for found in regex.finditer("\n", self.text))]
        self._original_starts = [0, *(found.end() for found in _LINE_END.finditer(self._original))]
        self._line_end = found[0] if (found := _LINE_END.search(self._original)) else "\n"

    def line_of(self, place: int) -> int:
        return bisect_right(self.line_starts, place)

    def replace(self, start: int, end: int, new: Callable[[], str | None]) -> None:
        """`new` is called on writing, and gives None to change nothing. Edits may be nested."""
        self._edits.append(_Edit(start, end, new))

    def prepend(self, text: str) -> None:
        self._edits.insert(0, _Edit(0, 0, lambda: text))

    def part(self, start: int, end: int) -> str:
        """On writing, this stretch with the edits inside it. An edit's `new` may call it."""
        return self._edited(start, end, lambda a, b: self.text[a:b], str)

    def write(self) -> bytes:
        def original(start: int, end: int) -> str:
            return self._original[self._original_place(start) : self._original_place(end)]

        self._edits.sort(key=lambda edit: (edit.start, edit.start != edit.end, -edit.end))
        text = self._edited(0, len(self.text), original, lambda s: s.replace("\n", self._line_end))
        return (self._mark + text).encode()

    def _edited(
        self, start: int, end: int, old: Callable[[int, int], str], spell: Callable[[str], str]
    ) -> str:
        parts, first = list[str](), bisect_left(self._edits, start, key=lambda edit: edit.start)
        for number in range(first, bisect_right(self._edits, end, key=lambda edit: edit.start)):
            edit = self._edits[number]
            if start <= edit.start and edit.end <= end and (new := edit.new()) is not None:
                parts += old(start, edit.start), spell(new)
                start = edit.end
        return "".join(parts) + old(start, end)

    def _original_place(self, place: int) -> int:
        line = self.line_of(place) - 1
        return self._original_starts[line] + place - self.line_starts[line]
