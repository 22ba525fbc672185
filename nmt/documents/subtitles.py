"""SubRip and WebVTT. A sentence is translated whole, and then shared out among its cues."""

import html
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import groupby, zip_longest

import regex

from nmt.documents.document import Code, Declared, Document, Text, merged, plain, spelt
from nmt.documents.edits import EditedText
from nmt.documents.source import Source
from nmt.documents.tagging import trimmed
from nmt.documents.wrapping import split_like

_TIME = r"(\d++(?:\s?:\s?\d++){1,2}(?:[.,:]\d++)?)"
_TIMES = regex.compile(rf"[ \t]*+{_TIME}\s*+-+>\s*+{_TIME}")
_LIKE_TIMES = regex.compile(r"[\s\d]*+\d?:\d.*->")
_TAG = r"<(?P<end>/?)(?P<name>(?i:[bcisuv]|font|lang|rt|ruby|span)\b|\d)[^<>]*+>"
_CODE = regex.compile(rf"{_TAG}|\{{(?:\\|[A-Za-z]:)[^{{}}]*+\}}")
_NEW_SPEAKER = regex.compile(r"\s*+(?:[-–—](?!\d)|>>|&gt;&gt;|♪)\s*+")
_NAMED_SPEAKER = regex.compile(r"\p{Lu}[\p{Lu} ]++:|[(\[][^)\]]*+[)\]]$")
_END = regex.compile(r"""(?:[\p{STerm}…♪\]]|^\(.*\))["'\p{Pi}\p{Pf}\p{Pe}]*+$""")
_TITLE = regex.compile(r"\b(?:Mr|Mrs|Ms|Dr|Prof|St|\d\d?)\.$")
# A sentence does not run across a longer pause. Captions without punctuation are cut at a length.
_PAUSE_SECONDS, _MOST_CHARACTERS = 2.0, 300


@dataclass(frozen=True)
class _Cue:
    line: int
    start: float  # in seconds
    end: float


@dataclass(frozen=True)
class _Line:
    """A line of a cue. Its dash and the codes around it stay where they are."""

    cue: _Cue
    number: int  # in the file, from 0
    head: str
    text: Text
    tail: str
    is_new_speaker: bool

    @cached_property
    def words(self) -> str:
        return plain(self.text)

    def continues(self, last: "_Line") -> bool:
        has_ended = _END.search(last.words) and not _TITLE.search(last.words)
        is_soon = self.cue == last.cue or -0.1 < self.cue.start - last.cue.end <= _PAUSE_SECONDS
        is_new = self.is_new_speaker or _NAMED_SPEAKER.match(self.words)
        if self.cue != last.cue and regex.search(r"<\d", spelt(self.text + last.text)):
            return False  # a word's own time must stay in its cue
        return is_soon and not (has_ended or is_new) and bool(self.words and last.words)


class SubRip(Document):
    kind = "SubRip"

    def __init__(self, source: Source, target_lang: str) -> None:
        super().__init__(source, target_lang)
        self._file = EditedText(source.text())
        self._lines = self._file.text.split("\n")
        sentence, length = list[_Line](), 0
        for line in self._text_lines():
            if sentence and not (length < _MOST_CHARACTERS and line.continues(sentence[-1])):
                self._add_sentence(sentence)
                sentence, length = [], 0
            sentence.append(line)
            length += len(line.words)
        if sentence:
            self._add_sentence(sentence)

    def write(self) -> bytes:
        return self._file.write()

    def _text_lines(self) -> Iterator[_Line]:
        timed = [
            n for n, line in enumerate(self._lines) if _LIKE_TIMES.match(line) or _TIMES.match(line)
        ]
        if not timed and self._file.text.strip().removeprefix("WEBVTT"):
            raise self.source.malformed(1, self.kind, "it has no cue with times")
        for number, following in zip_longest(timed, timed[1:], fillvalue=len(self._lines) + 1):
            if not (times := _TIMES.match(self._lines[number])):
                raise self.source.malformed(number + 1, self.kind, "its times are not understood")
            cue = _Cue(number, *map(_seconds, times.groups()))
            yield from (self._line(cue, n) for n in self._payload(number + 1, following))

    def _payload(self, first: int, next_times: int) -> list[int]:
        """The lines of a cue's text. Players go on after a blank line, and need none at the end."""
        numbers = [n for n, line in enumerate(self._lines[first:next_times], first) if line.strip()]
        is_numbered = numbers and self._lines[numbers[-1]].strip(" \t\ufeff").isdigit()
        return numbers[:-1] if is_numbered else numbers

    def _line(self, cue: _Cue, number: int) -> _Line:
        line, parts, end = self._lines[number], Text(), 0
        for found in _CODE.finditer(line):
            name = (found["name"] or "0").lower()
            kind = "close" if found["end"] else "open" if name.isalpha() else "mark"
            parts += line[end : found.start()], Code(kind, found[0], name)  # type: ignore[arg-type]
            end = found.end()
        head, text, tail = trimmed(merged([*parts, line[end:]]))
        if dash := _NEW_SPEAKER.match(plain(text[:1])):
            more, text, end_tags = trimmed(merged([plain(text[:1])[dash.end() :], *text[1:]]))
            head, tail = [*head, dash[0], *more], end_tags + tail
        has_voice = any(isinstance(code, Code) and code.name == "v" for code in head)
        text = [self._unescaped(part) if isinstance(part, str) else part for part in text]
        return _Line(cue, number, spelt(head), text, spelt(tail), bool(dash) or has_voice)

    def _add_sentence(self, lines: list[_Line]) -> None:
        text = [part for line in lines for part in (" ", *line.text)][1:]
        unit = self.add(text, lines[0].number + 1, accepts=self._accepts)
        cues = [list(own) for _, own in groupby(lines, lambda line: line.cue)]
        lengths = [sum(len(line.words) + 1 for line in own) for own in cues]
        shares = cache(lambda: split_like(unit.changed, lengths) if unit.changed else [])
        for place, own in enumerate(cues):
            start, last = self._file.line_starts[own[0].number], own[-1].number
            end = self._file.line_starts[last] + len(self._lines[last])
            self._file.replace(start, end, partial(self._written, shares, own, place))

    def _written(
        self, shares: Callable[[], list[Text]], lines: list[_Line], place: int
    ) -> str | None:
        """With fewer words than cues, the last words stay on the screen."""
        if not shares():
            return None
        share, written = shares()[: place + 1][-1], ""
        parts = split_like(share, [len(line.words) + 1 for line in lines])
        for number, line in enumerate(lines):
            text = spelt(parts[number], self._escaped) if number < len(parts) else ""
            written += "\n" * bool(number and text) + line.head + text + line.tail
        return written

    def _accepts(self, text: Text) -> bool:
        return not regex.search(r"\d\s*-+>|\n", words := plain(text)) and not _CODE.search(words)

    def _unescaped(self, text: str) -> str:
        return text

    def _escaped(self, text: str) -> str:
        return text


class WebVtt(SubRip):
    kind = "WebVTT"

    def __init__(self, source: Source, target_lang: str) -> None:
        super().__init__(source, target_lang)
        header = self._file.text.lstrip().partition("\n\n")[0]
        if found := regex.search(r"(?m)^Language: *([\w-]+)", self._file.text, endpos=len(header)):
            self.languages.append(Declared("source", found[1]))
            self._file.replace(*found.span(1), lambda: target_lang)

    def _payload(self, first: int, next_times: int) -> list[int]:
        """A blank line ends a cue. A note, a style or the next cue's name may follow."""
        lines = self._lines[first:next_times]
        end = first + (lines.index("") if "" in lines else len(lines))
        blank = next((n for n in range(first + 1, end) if self._lines[n].isspace()), end)
        return [n for n in range(first, blank) if self._lines[n].strip()]

    def _accepts(self, text: Text) -> bool:
        return "\n" not in plain(text)

    def _unescaped(self, text: str) -> str:
        return html.unescape(text)

    def _escaped(self, text: str) -> str:
        return html.escape(text, quote=False)


def _seconds(time: str) -> float:
    *whole, last = regex.split(r"\s?:\s?", time.replace(",", "."))
    if len(whole) == 3:  # a colon before the milliseconds
        last = f"{whole.pop()}.{last}"
    return sum(float(each) * 60**n for n, each in enumerate(reversed([*whole, last])))
