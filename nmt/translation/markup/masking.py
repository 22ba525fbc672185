"""A sentence without its protected spans. Tags are removed, and numbers replace the other spans.

Numbers are the placeholders because nearly every model has learnt to copy them.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, count

import regex

from nmt.text.languages import WORD_CHARACTER, is_word_character
from nmt.text.segments import Segment
from nmt.text.spans import Span, paired_tags
from nmt.translation.loaded_model import LoadedModel
from nmt.translation.terms.glossary import Term

# Models often spell out smaller and rounder numbers.
_NUMBERS = [str(number) for number in range(13, 100) if number % 10]
# One placeholder takes all of %02d:%02d, or of {folder}/{name}.txt.
_JOINT = regex.compile(r"[-:/\\._]{0,3}")
# Among many spans, one placeholder also takes a whole list, which a model would reorder.
_LIST_JOINT = regex.compile(r"[-:/\\._,;|\s]{0,3}")
_MANY_SPANS = 5
_HEAD = regex.compile(r"\P{L}*:(?=\s)")
_TAIL = regex.compile(r"(?r)[:(\[]\P{L}*")
_WORD_START, _WORD_END = (regex.compile(f"{way}{WORD_CHARACTER}*") for way in ("(?r)", ""))


def best_copied_numbers(model: LoadedModel) -> list[str]:
    """The possible placeholders, starting with those that this model is likeliest to copy."""
    pairs = zip(model.encode_sources(_NUMBERS), model.encode_targets(_NUMBERS), strict=True)
    copied = [sum(log_probs[:-1]) for log_probs in model.engine.score(list(pairs), None)]
    return [number for _, number in sorted(zip(copied, _NUMBERS, strict=True), reverse=True)]


class MaskedSentence:
    def __init__(self, original: Segment, numbers: Sequence[str], terms: Sequence[Term]) -> None:
        """A number that the sentence or one of its terms already holds is not used."""
        self.original = original
        self.spans = _with_nests_joined(original)
        self.text = ""
        self.placeholders: dict[str, str] = {}  # the text that each one replaces
        self.places: list[int] = []  # where each span belongs in the masked text
        text = original.text
        used = " ".join([original.text, *(term.translation for term in terms)])
        free = (number for number in chain(numbers, map(str, count(1001))) if number not in used)
        joint = _LIST_JOINT if sum(not s.is_tag for s in self.spans) > _MANY_SPANS else _JOINT
        end = 0
        last = ""
        is_glued = False
        for span in self.spans:
            between = text[end : span.start]
            end = span.end
            if last and not span.is_tag and joint.fullmatch(between):
                self.placeholders[last] += between + span.text
            else:
                last = "" if span.is_tag else next(free)
                self._append(between, is_glued)
                self._append(last)
                if last:
                    self.placeholders[last] = span.text
            self.places.append(len(self.text) - len(last))
            is_glued = span.kind in ("open", "close") and span.name not in ("br", "img", "")
        self._append(text[end:], is_glued)
        self.places = list(map(self._outside_words, self.spans, self.places))
        placeholders = tuple(self.placeholders)
        self.segment = replace(original, text=self.text, spans=(), placeholders=placeholders)

    def _append(self, text: str, is_glued: bool = False) -> None:
        """A tag inside a word, as in <b>M</b>ädchen, does not split it."""
        would_join = is_word_character(self.text[-1:]) and is_word_character(text[:1])
        is_one_word = is_glued and self.text[-1:].isalpha() and text[:1].islower()
        self.text += f" {text}" if would_join and not is_one_word else text

    def _outside_words(self, span: Span, place: int) -> int:
        """A tag inside a word moves to the word's edge."""
        start = _WORD_START.match(self.text, 0, place)
        end = _WORD_END.match(self.text, place)
        if not (span.is_tag and start and start[0] and end and end[0]):
            return place
        return start.start() if span.kind == "open" else end.end()


def wordless_ends(sentence: Segment) -> list[Span]:
    """A start such as "%s: " and an end such as " (%d/%d): %s", which are no part of the clause."""
    text = sentence.blanked("\0", "T")
    ends = (end for end in (_HEAD.match(text), _TAIL.match(text)) if end and "\0" in end[0])
    return [Span(*end.span(), sentence.text[slice(*end.span())], "mark") for end in ends]


def _with_nests_joined(sentence: Segment) -> list[Span]:
    """Pairs of tags that hold the same text become one pair, so that they are placed once."""
    spans = list(sentence.spans)
    pairs = paired_tags(spans)
    inner = set[int]()
    for first, last in pairs.items():  # an inner pair comes before the pair around it
        if pairs.get(first + 1) != last - 1:
            continue
        a, b, c, d = (spans[index] for index in (first, first + 1, last - 1, last))
        if (a.end, c.end) == (b.start, d.start):
            spans[first] = a._replace(end=b.end, text=a.text + b.text)
            spans[last] = d._replace(start=c.start, text=c.text + d.text)
            inner.update((first + 1, last - 1))
    return [span for index, span in enumerate(spans) if index not in inner]
