"""From the lines of cues to spoken sentences, and from a sentence's translation back to its lines.

Captions that roll show a spoken line in several cues, and may add its words one by one.
"""

import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, groupby, repeat

import regex

from nmt.documents.document import Code, Text, merged, plain
from nmt.documents.wrapping import split_like
from nmt.text.languages import UNSPACED_LETTER

WORD_TIME = "time"  # the name of the code for a word's own time

_NAMED_SPEAKER = regex.compile(r"\p{Lu}[\p{Lu} ]++:|[(\[][^)\]]*+[)\]]$")
# These two are matched backwards, from the end of a line.
_END = regex.compile(r"""(?r)(?:[\p{STerm}…♪\]]|^\(.*\))["'\p{Pi}\p{Pf}\p{Pe}]{0,9}""")
_TITLE = regex.compile(r"(?r)\b(?:Mr|Mrs|Ms|Dr|Prof|St|\d\d?)\.")
_WORD = regex.compile(rf"[{UNSPACED_LETTER}]|[^\s{UNSPACED_LETTER}]+")
_NEXT_WORD = regex.compile(rf"[\W{UNSPACED_LETTER}]")
_PAUSE_SECONDS = 2.0  # a sentence does not run across a longer pause
_MOST_CHARACTERS = 300  # captions without punctuation are cut here
_MOST_ROWS = 8  # that a cue repeats


@dataclass(frozen=True)
class Cue:
    number: int  # of its line of times, from 0
    start: float  # in seconds
    end: float


@dataclass(frozen=True, eq=False)
class CueLine:
    """Its dash and the codes around it stay where they are."""

    cue: Cue
    number: int  # in the file, from 0
    head: str
    text: Text
    tail: str
    is_new_speaker: bool

    @cached_property
    def words(self) -> str:
        return " ".join(plain(self.text).split())

    @property
    def codes(self) -> list[Code]:
        return [part for part in self.text if isinstance(part, Code)]


class SpokenLine:
    def __init__(self, line: CueLine) -> None:
        self.showings = [line]
        self.whole = line  # the first showing with all of its words

    def show(self, line: CueLine) -> None:
        self.showings.append(line)
        if line.words != self.whole.words:
            self.whole = line

    def continues(self, last: "SpokenLine") -> bool:
        words = self.whole.words
        last_words = last.whole.words
        start = self.showings[0].cue
        has_ended = _END.match(last_words) and not _TITLE.match(last_words)
        is_new = self.whole.is_new_speaker or _NAMED_SPEAKER.match(words)
        earlier = [line.cue for line in last.showings if line.cue.number < start.number]
        is_soon = not earlier or -0.1 < start.start - earlier[-1].end <= _PAUSE_SECONDS
        return is_soon and not (has_ended or is_new) and bool(words and last_words)

    @property
    def has_timed_codes(self) -> bool:
        """Whether its codes follow the voice, as words' times and a moving highlight do."""
        codes = [code.data for code in self.whole.codes]
        return any(code.name == WORD_TIME for code in self.whole.codes) or any(
            [code.data for code in line.codes] != codes
            or (codes and plain(line.text[:1]) != plain(self.whole.text[:1]))
            for line in self.showings
        )


class Sentence:
    def __init__(self, lines: list[SpokenLine]) -> None:
        self._lines = lines
        self._has_timed_codes = any(line.has_timed_codes for line in lines)
        self.number = lines[0].showings[0].number
        if self._has_timed_codes:
            self.text: Text = [" ".join(line.whole.words for line in lines)]
        else:
            self.text = [part for line in lines for part in (" ", *line.whole.text)][1:]

    def shares(self, translation: Text) -> Iterator[tuple[CueLine, Text]]:
        """Each line of a cue with its part of the translation, which may be empty."""
        cues = [list(lines) for _, lines in groupby(self._lines, lambda line: line.showings[0].cue)]
        by_cue = split_like(translation, [sum(map(_length, lines)) for lines in cues])
        for lines, cue_share in zip(cues, chain(by_cue, repeat([])), strict=False):
            by_line = split_like(cue_share, list(map(_length, lines)))
            for spoken, share in zip(lines, chain(by_line, repeat([])), strict=False):
                for line in spoken.showings:
                    yield line, self._shown(share, line, spoken)

    def _shown(self, share: Text, line: CueLine, spoken: SpokenLine) -> Text:
        if rest := len(spoken.whole.words) - len(line.words):
            share = split_like(share, [len(line.words), rest])[0]
        return _with_codes_like(plain(share), line.text) if self._has_timed_codes else share


def _length(line: SpokenLine) -> int:
    return len(line.whole.words) + 1


def sentences_of(cues: Iterable[list[CueLine]]) -> Iterator[Sentence]:
    lines = list[SpokenLine]()
    length = 0
    for line in _spoken_lines(cues):
        if lines and not (length < _MOST_CHARACTERS and line.continues(lines[-1])):
            yield Sentence(lines)
            lines = []
            length = 0
        lines.append(line)
        length += len(line.whole.words)
    if lines:
        yield Sentence(lines)


def _spoken_lines(cues: Iterable[list[CueLine]]) -> list[SpokenLine]:
    spoken = list[SpokenLine]()
    screen = list[SpokenLine]()
    for lines in cues:
        counts = range(min(len(screen), len(lines), _MOST_ROWS), 0, -1)
        repeated = next((screen[-n:] for n in counts if _repeats(lines, screen[-n:])), [])
        for old, line in zip(repeated, lines, strict=False):
            old.show(line)
        new = list(map(SpokenLine, lines[len(repeated) :]))
        spoken += new
        screen = repeated + new
    return spoken


def _repeats(lines: list[CueLine], screen: list[SpokenLine]) -> bool:
    """Whether a cue starts with these lines of the cue before. The last of them may have grown."""
    *before, last = (line.whole.words for line in screen)
    words = lines[len(before)].words
    if not last or before != [line.words for line in lines[: len(before)]]:
        return False
    is_soon = lines[0].cue.start - screen[-1].showings[-1].cue.end <= _PAUSE_SECONDS
    if words == last:  # a line stays on the screen through a pause, above the next one
        return is_soon or len(lines) > len(screen)
    return is_soon and words.startswith(last) and bool(_NEXT_WORD.match(words, len(last)))


def _with_codes_like(words: str, source: Text) -> Text:
    """Put the source's codes between these words, each as far along the line as it was."""
    source_words = plain(source)
    source_starts = [word.start() for word in _WORD.finditer(source_words)]
    spans = [word.span() for word in _WORD.finditer(words)]
    starts = [*(start for start, _ in spans), len(words)]
    ends = [0, *(end for _, end in spans)]
    text = Text()
    offset = done = 0
    for part in source:
        if isinstance(part, str):
            offset += len(part)
            continue
        along = bisect_left(source_starts, offset) * len(spans) / max(1, len(source_starts))
        count = math.floor(along) if part.kind == "open" else math.ceil(along)
        follows_a_space = source_words[offset - 1 : offset].isspace()
        cut = max(done, starts[count] if follows_a_space else ends[count])
        text += words[done:cut], part
        done = cut
    return merged([*text, words[done:]])
