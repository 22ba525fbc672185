"""SubRip and WebVTT. A sentence is translated whole, and then shared out among its cues."""

import html
from collections.abc import Iterator
from functools import partial
from itertools import zip_longest

import regex

from nmt.documents.captions import WORD_TIME, Cue, CueLine, Sentence, sentences_of
from nmt.documents.document import Code, Declared, Document, Kind, Text, Unit, merged, plain, spelt
from nmt.documents.edits import EditedText
from nmt.documents.ruby import with_readings_after_words
from nmt.documents.source import Source
from nmt.documents.tagging import trimmed

_TIME = r"(\d{1,9}+(?:\s?:\s?\d{1,9}+){1,2}(?:[.,:]\d++)?)"
_TIMES = regex.compile(rf"[ \t]*+{_TIME}\s*+-++>\s*+{_TIME}")
_DAMAGED_TIMES = regex.compile(r"[\s\d]++:\d(?:.*-->|[\s\d:.,]*+-++>)")
_ONLY_TIMES = regex.compile(r"\s*+\d++:\d++(?::\d|[.,]\d{3}).*-->")  # no text looks like this
_READING = r"<(?P<reading>rt)\b[^<>]*+>[^<]*+(?:</rt>)?"
_TAG = r"<(?P<end>/?)(?P<name>(?i:[bcisuv]|font|lang|rt|ruby|span)\b|\d)[^<>]*+>"
_CODE = regex.compile(rf"{_READING}|{_TAG}|\{{(?:\\|[A-Za-z]:)[^{{}}]*+\}}")
_NEW_SPEAKER = regex.compile(r"\s*+(?:[-–—](?![\d>]|->)|>>|&gt;&gt;|♪)\s*+")


class SubRip(Document):
    kind = "SubRip"

    def __init__(self, source: Source, target_lang: str) -> None:
        super().__init__(source, target_lang)
        self._file = EditedText(source.text())
        self._lines = self._file.text.split("\n")
        self._cues = [lines for lines in self._read_cues() if lines]
        sentences = sentences_of(self._cues)
        self._sentences = [(sentence, self._add(sentence)) for sentence in sentences]

    def _add(self, sentence: Sentence) -> Unit:
        accepts = partial(self._accepts, plain(sentence.text))
        return self.add(sentence.text, sentence.number + 1, accepts=accepts)

    def write(self) -> bytes:
        shares = {
            line: share
            for sentence, unit in self._sentences
            if unit.changed
            for line, share in sentence.shares(unit.changed)
        }
        last_words = ""
        for lines in self._cues:
            if not any(line in shares for line in lines):
                continue
            # A translation may have fewer words than cues. Its last words then stay on the screen.
            if words := [text for line in lines if (text := plain(shares.get(line, line.text)))]:
                last_words = " ".join(words)
            else:
                shares[lines[0]] = [last_words, *shares.get(lines[0], [])]
            start = self._file.line_starts[lines[0].number]
            end = self._file.line_starts[lines[-1].number] + len(self._lines[lines[-1].number])
            self._file.replace(start, end, partial(self._written, lines, shares))
        return self._file.write()

    def _written(self, lines: list[CueLine], shares: dict[CueLine, Text]) -> str:
        """A line without words is left out, since a blank line ends a cue. Its codes stay."""
        rows = list[str]()
        codes = ""  # of such lines at the start
        for line in lines:
            if line not in shares:
                row = self._lines[line.number]
            else:
                row = line.head + spelt(shares[line], self._escaped) + line.tail
            if line not in shares or plain(shares[line]):
                rows.append(codes + row)
                codes = ""
            elif rows:
                rows[-1] += row.strip()
            else:
                codes += row.strip()
        return "\n".join(rows) + codes

    def _read_cues(self) -> Iterator[list[CueLine]]:
        timed = list[int]()
        for number in range(len(self._lines)):
            if self._is_times(number, timed[-1] if timed else None):
                timed.append(number)
        if not timed and self._file.text.strip().removeprefix("WEBVTT"):
            raise self.source.malformed(1, self.kind, "it has no cue with times")
        for number, following in zip_longest(timed, timed[1:], fillvalue=len(self._lines) + 1):
            if not (times := _TIMES.match(self._lines[number])):
                raise self.source.malformed(number + 1, self.kind, "its times are not understood")
            cue = Cue(number, *map(_seconds, times.groups()))
            yield [self._line(cue, n) for n in self._payload(number + 1, following)]

    def _is_times(self, number: int, last_times: int | None) -> bool:
        """Text may look like times, as `10:30 -> 11:45` does. Its place tells it apart."""
        line = self._lines[number]
        if ">" not in line:
            return False
        if _ONLY_TIMES.match(line):
            return True
        if last_times is None:
            starts_a_cue = True
        else:
            before = self._lines[max(last_times + 1, number - 2) : number]
            has_number = len(before) == 2 and _is_number(before[1])
            starts_a_cue = has_number or not all(text.strip() for text in before)
        return starts_a_cue and bool(_TIMES.match(line) or _DAMAGED_TIMES.match(line))

    def _payload(self, first: int, next_times: int) -> list[int]:
        """The lines of a cue's text. Players go on after a blank line, and need none at the end."""
        numbers = [n for n, line in enumerate(self._lines[first:next_times], first) if line.strip()]
        is_numbered = numbers and _is_number(self._lines[numbers[-1]])
        is_last_text = next_times > len(self._lines) and numbers[-1:] == [first + len(numbers) - 1]
        return numbers[:-1] if is_numbered and not is_last_text else numbers

    def _line(self, cue: Cue, number: int) -> CueLine:
        line = self._lines[number]
        parts = Text()
        end = 0
        for match in _CODE.finditer(line):
            parts += line[end : match.start()], _code_of(match)
            end = match.end()
        parts = with_readings_after_words(merged([*parts, line[end:]]), "".join)
        head, text, tail = trimmed(merged(parts))
        if dash := _NEW_SPEAKER.match(plain(text[:1])):
            more, text, end_tags = trimmed(merged([plain(text[:1])[dash.end() :], *text[1:]]))
            head = [*head, dash[0], *more]
            tail = end_tags + tail
        has_voice = any(isinstance(code, Code) and code.name == "v" for code in head)
        text = [self._unescaped(part) if isinstance(part, str) else part for part in text]
        return CueLine(cue, number, spelt(head), text, spelt(tail), bool(dash) or has_voice)

    def _accepts(self, source: str, text: Text) -> bool:
        """Players take a line with `-->` for the times of a new cue."""
        words = plain(text)
        has_new_arrow = words.count("-->") > source.count("-->")
        return not (has_new_arrow or "\n" in words or _CODE.search(words))

    def _unescaped(self, text: str) -> str:
        return text

    def _escaped(self, text: str) -> str:
        return text


class WebVtt(SubRip):
    kind = "WebVTT"

    def __init__(self, source: Source, target_lang: str) -> None:
        super().__init__(source, target_lang)
        header = self._file.text.lstrip().partition("\n\n")[0]
        if match := regex.search(r"(?m)^Language: *([\w-]+)", self._file.text, endpos=len(header)):
            self.languages.append(Declared("source", match[1]))
            self._file.replace(*match.span(1), lambda: target_lang)

    def _is_times(self, number: int, last_times: int | None) -> bool:
        """A note may hold any arrow but that of the times."""
        line = self._lines[number]
        may_be_times = "-->" in line or bool(_TIMES.fullmatch(line.rstrip()))
        return may_be_times and super()._is_times(number, last_times)

    def _payload(self, first: int, next_times: int) -> list[int]:
        """A blank line ends a cue. A note, a style or the next cue's name may follow."""
        lines = self._lines[first:next_times]
        end = first + (lines.index("") if "" in lines else len(lines))
        blank = next((n for n in range(first + 1, end) if self._lines[n].isspace()), end)
        return [n for n in range(first, blank) if self._lines[n].strip()]

    def _accepts(self, source: str, text: Text) -> bool:
        return "\n" not in plain(text)

    def _unescaped(self, text: str) -> str:
        return html.unescape(text)

    def _escaped(self, text: str) -> str:
        return html.escape(text, quote=False)


def _code_of(match: regex.Match[str]) -> Code:
    name = (match["name"] or "").lower()
    if name.isalpha():
        kind: Kind = "close" if match["end"] else "open"
        return Code(kind, match[0], name)
    return Code("mark", match[0], WORD_TIME if name else match["reading"] or "")


def _is_number(line: str) -> bool:
    return line.strip(" \t\ufeff").isdigit()


def _seconds(time: str) -> float:
    *whole, last = regex.split(r"\s?:\s?", time.replace(",", "."))
    if len(whole) == 3:  # a colon before the milliseconds
        last = f"{whole.pop()}.{last}"
    return sum(float(part) * 60**n for n, part in enumerate(reversed([*whole, last])))
