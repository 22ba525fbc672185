"""A segment is text with a list of protected spans, which a translation must keep unchanged."""

import unicodedata
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import regex

from nmt.text.spans import Span, blanked, with_spans

_LETTER = regex.compile(r"\p{L}")
# Joiners stay in the scripts that need them, and so does the zero-width space between Thai words.
_INVISIBLE = regex.compile(
    r"[\0\u00ad\u2060-\u2064\u206a-\u206f\ufeff\p{Bidi_Control}]"
    r"|[\u200c\u200d](?<=[\p{Latin}\p{Greek}\p{Cyrillic}].)"
    r"|\u200b(?<![\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}].)"
)
_OTHER_LINE_BREAK = regex.compile(r"\r(?!\n)|[\v\f\x1c-\x1e\x85\u2028\u2029]")


def cleaned(text: str) -> str:
    """Compose accents, and drop invisible characters that would split a word for the model."""
    if not text.isprintable():
        text = _OTHER_LINE_BREAK.sub(" ", _INVISIBLE.sub("", text))
    return unicodedata.normalize("NFC", text)


@dataclass(frozen=True)
class Segment:
    """A line of the input, or a part of one such as a sentence."""

    text: str
    spans: tuple[Span, ...] = ()  # in order, and not overlapping
    line: int = 1  # for warnings, and with `offset` for the seed of sampling
    offset: int = 0  # where the text starts in its line
    placeholders: tuple[str, ...] = ()  # words that stand for masked spans, and must be copied

    def part(self, start: int, end: int) -> Self:
        """The text between these places, without outer spaces, and with the spans inside it."""
        text = self.text[start:end].strip()
        if len(text) == len(self.text):
            return self
        start = self.text.index(text, start)
        first, last = (bisect_left(self.spans, (place,)) for place in (start, start + len(text)))
        spans = tuple(span.moved(-start) for span in self.spans[first:last])
        return replace(self, text=text, spans=spans, offset=self.offset + start)

    def rewritten(self, change: Callable[[str], str]) -> Self:
        """Change each stretch of text between the spans."""
        if not self.spans:
            return self if (text := change(self.text)) == self.text else replace(self, text=text)
        parts = list[str]()
        spans = list[Span]()
        length = 0
        end = 0
        for span in self.spans:
            parts += change(self.text[end : span.start]), span.text
            spans.append(span.moved(length + len(parts[-2]) - span.start))
            length = spans[-1].end
            end = span.end
        return replace(self, text="".join(parts) + change(self.text[end:]), spans=tuple(spans))

    def protecting(self, more: Sequence[Span]) -> Self:
        return replace(self, spans=tuple(with_spans(self.text, self.spans, more))) if more else self

    def blanked(self, filler: str = "\0", tag_filler: str = "\0") -> str:
        return blanked(self.text, self.spans, filler, tag_filler) if self.spans else self.text

    @property
    def has_words(self) -> bool:
        return _LETTER.search(self.blanked()) is not None
