"""The checks that give a translation its flags."""

import math
import operator
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import regex

from nmt.text.languages import words_of
from nmt.text.numbers import Number, conventions_of, unmatched_numbers
from nmt.text.segments import Segment
from nmt.text.spans import Span, blanked, find_spans
from nmt.translation.known_words import KnownWords
from nmt.translation.loading import LoadedModel
from nmt.translation.markup.protection import Protection
from nmt.translation.result import Flag, Translation, confidence, flagged
from nmt.translation.terms.glossary import Term

_LENGTH_SPREADS = 3.5  # standard deviations
_LENGTH_SLACK = 20  # characters, since the length of a short text's translation varies most
_LEAST_LENGTH = 0.42  # of the usual one
_COPIED_START = 3  # letters
_COPIED_SHARE, _FEWEST_COPIED_WORDS = 0.8, 3
# re is twice as fast as regex here, and the lookahead spares it the ends of words.
_STUTTER = re.compile(r"(?=[^ ]{4})([^\W\d_]{1,4}?)\1\1\1")
# A loop is this many words that come again after at most this many others.
_REPEATS = [(1, 0), (2, 1), (3, 2), (5, None)]
_LOOP = regex.compile(r"(?i)(?<![\w-])((?:\p{L}++ ){0,5}?\p{L}++)(?:,? \1(?![\w-]))+")
_TAG_IN_WORD = regex.compile(r"(?<=\p{L})(\0++)(\p{Ll}++)")
_SHOWN = 5  # examples in a reason


def length_error(source: int, target: int, ratio: float) -> float:
    """A translation's extra characters. They vary as the root of the length (Gale and Church)."""
    return (target - ratio * source) / math.sqrt(source + _LENGTH_SLACK)


class Checker:
    def __init__(self, model: LoadedModel, known: KnownWords, protection: Protection) -> None:
        self.known, self.protection, config = known, protection, model.config
        self.thresholds = model.calibration.thresholds if model.calibration else None
        self.ours, self.theirs = map(conventions_of, (config.source_lang, config.target_lang))

    def of_search(self, found: Translation, cap: float, *, is_given: bool = False) -> list[Flag]:
        """The flags that only the model's own scores show."""
        flags = [Flag("cut", "It stops at the length limit.")] if found.tokens > cap else []
        if limits := self.thresholds:
            least = limits.unsure_if_given if is_given else limits.unsure
            if confidence(found) < least:
                flags.append(Flag("unsure", "The model finds it unlikely."))
        return flags

    def check(
        self, sentence: Segment, found: Translation, terms: Sequence[Term], protect: bool
    ) -> Translation:
        """Compare a translation with its source, and add the flags."""
        source, text, flags = _words_only(sentence), found.text, []
        spans = find_spans(text)
        if protect and (spans or sentence.spans):
            lost, stray = self.protection.faults(sentence, text, spans)
            if lost or stray:
                found = replace(found, missing=(*found.missing, *(lost or stray)))
            if stray and not lost:
                flags.append(Flag("missing", f"Added or out of order: {_listed(stray)}."))
            text = _without_spans(text, spans, sentence.spans)
        if found.missing and not flags:
            flags.append(Flag("missing", f"It lacks {_listed(found.missing)}."))
        for term in terms:  # a glossary may change a number, and teaches the model a word
            source = blanked(source, [Span(term.place.start, term.place.stop, source[term.place])])
            text = text.replace(term.translation, "\0" * len(term.translation), 1)
        source, text = map(self.protection.without_codes, (source, text))
        given, written = words_of(source), words_of(text)
        flags += self._numbers(source, text, given, written)
        if not self.known.lists_all(given):
            flags += self._unknown(source, found, written)
        flags += _repeats(source, text, given, written)
        flags += self._length(source, text)
        flags += self._untranslated(given, written)
        return flagged(found, flags)

    def _numbers(self, source: str, text: str, given: list[str], written: list[str]) -> list[Flag]:
        lost, invented = unmatched_numbers(source, text, self.ours, self.theirs)
        if lost or invented:
            return [Flag("number", _number_reason(lost, invented), [*map(self._localised, lost)])]
        if self.ours.cardinals.keys().isdisjoint(map(str.casefold, given)):
            return []
        ours = {self.ours.cardinals.get(word.casefold()) for word in given} - {None}
        theirs = {self.theirs.cardinals.get(word.casefold()) for word in written} - {None}
        # A number in words has changed if each side has one that the other has nowhere.
        if ours - theirs and theirs - ours:
            ours -= {*self.theirs.spelt(text), *map(int, regex.findall(r"\d{1,2}", text))}
            theirs -= {*self.ours.spelt(source), *map(int, regex.findall(r"\d{1,2}", source))}
            if ours and theirs:
                return [Flag("number", f"{ours.pop()} has become {theirs.pop()}.")]
        return []

    def _localised(self, number: Number) -> Span:
        return Span(number.start, number.end, self.ours.localised(number.text, self.theirs))

    def _unknown(self, source: str, found: Translation, written: list[str]) -> list[Flag]:
        known, in_translation = self.known, {word.casefold() for word in written}
        invented = {word for word in in_translation if not known.is_target_word(word)}
        loans = in_translation - invented if known.lexicon else ()  # the same in both languages
        invented_starts = {word[:_COPIED_START] for word in invented}
        words, names = list[str](), list[Span]()
        for start, end, text, kind in known.unknown(source):
            is_name, folded = "name" in kind, text.casefold()
            if folded in loans or (is_name and known.holds_name(found.text, text)):
                continue
            # A model often gets a derived word right. Where it fails, it tends to copy its start.
            is_copied = folded in invented or (
                not text.islower() and folded[:_COPIED_START] in invented_starts
            )
            if is_name and known.copies_names and kind != "name or phrase":
                names.append(Span(start, end, text, name=kind))
            elif kind != "derived" or is_copied or self._is_lost_number(folded, found.text):
                words.append(text)
        flags = [Flag("unknown", f"The model has not learnt {_listed(words)}.")] if words else []
        if names:
            reason = f"It lacks the name {_listed([name.text for name in names])}."
            # Among several unknown words, a capital says little, and repair would not help.
            flags.append(Flag("unknown", reason, names if len(words) < 2 else ()))
        return flags

    def _is_lost_number(self, word: str, text: str) -> bool:
        value = self.ours.cardinals.get(word)
        return bool(value and str(value) not in text and value not in self.theirs.spelt(text))

    def _length(self, source: str, text: str) -> list[Flag]:
        if not (limits := self.thresholds):
            return []
        given, written = (len(" ".join(each.split())) for each in (source, text))
        error, usual = (
            length_error(given, written, limits.length_ratio),
            given * limits.length_ratio,
        )
        is_halved = max(given, usual) >= _LENGTH_SLACK and written < _LEAST_LENGTH * usual
        if abs(error) <= _LENGTH_SPREADS * limits.length_spread and not is_halved:
            return []
        return [Flag("length", f"It is far {'longer' if error > 0 else 'shorter'} than usual.")]

    def _untranslated(self, given: list[str], written: list[str]) -> list[Flag]:
        """Names are often copied, so only words in lower case, or without a case, count."""
        if (in_translation := set(written)).isdisjoint(given):
            return []
        words = [word for word in given if not word[0].isupper()]
        is_copy = len(words) >= _FEWEST_COPIED_WORDS or (len(given) > 2 and given == written)
        copied = sum(map(in_translation.__contains__, words))
        left = self.known.wrongly_copied(given, written)
        if is_copy and words and copied >= _COPIED_SHARE * len(words):
            return [Flag("untranslated", "It copies the source.", left=left)]
        return (
            [Flag("unknown", f"It does not translate {_listed(left)}.", left=left)] if left else []
        )


def _number_reason(lost: Sequence[Number], invented: Sequence[Number]) -> str:
    """The same digits are on both lists if their separator, or a word after them, is wrong."""
    old, new = ({each.text: None for each in side} for side in (lost, invented))
    reasons = {
        "It lacks": [text for text in old if text not in new],
        "The source has no": [text for text in new if text not in old],
        "It changes the value of": [text for text in old if text in new],
    }
    return " ".join(f"{words} {_listed(texts)}." for words, texts in reasons.items() if texts)


def without_loops(text: str) -> str:
    """Words that come twice in a row, only once."""
    return _LOOP.sub(r"\1", text)


def _repeats(source: str, text: str, given: list[str], written: list[str]) -> list[Flag]:
    if (stutter := _STUTTER.search(text)) and not _STUTTER.search(source):
        return [Flag("repeats", f"It repeats “{stutter[1]}”.")]
    written = list(map(str.lower, written))
    has_pair_twice = len(set(pairwise(written))) < len(written) - 1
    if not (has_pair_twice or any(map(operator.eq, written, written[1:]))):
        return []
    given = list(map(str.lower, given))
    for size, gap in _REPEATS:
        repeated = _repeated(written, size, gap)
        if repeated and not _repeated(given, max(1, size // 2), None if gap is None else gap + 2):
            return [Flag("repeats", f"It repeats “{' '.join(repeated)}”.")]
    return []


def _repeated(words: Sequence[str], size: int, gap: int | None) -> tuple[str, ...]:
    """A run of `size` words that comes again within `gap` words, or with None anywhere."""
    seen: dict[tuple[str, ...], int] = {}
    for place, run in enumerate(zip(*(words[n:] for n in range(size)), strict=False)):
        if run in seen and (gap is None or place - seen[run] - size <= gap):
            return run
        seen[run] = place
    return ()


def _words_only(sentence: Segment) -> str:
    """The sentence with its spans blanked. A tag inside a word moves behind the word."""
    if not sentence.spans:
        return sentence.text
    return _TAG_IN_WORD.sub(r"\2\1", sentence.blanked(" ", "\0")).replace("\0", " ")


def _without_spans(text: str, found: Sequence[Span], expected: Sequence[Span]) -> str:
    """Blank the source's spans in its translation."""
    owed = Counter(span.text for span in expected)
    text = blanked(text, [span for span in found if span.text in owed], " ", " ")
    for span, count in (owed - Counter(span.text for span in found)).items():
        text = text.replace(span, " ", count)
    return text


def _listed(texts: Sequence[str]) -> str:
    return ", ".join(f"“{text[:60]}”" for text in texts[:_SHOWN]) + ", and more" * (
        len(texts) > _SHOWN
    )
