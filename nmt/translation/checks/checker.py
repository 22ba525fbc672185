"""The checks that give a translation its flags."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import filterfalse
from statistics import quantiles

import regex

from nmt.config.settings import Direction
from nmt.store.calibration import Calibration, Thresholds
from nmt.text.languages import words_of
from nmt.text.literals import find_literals
from nmt.text.repeats import repeated_words, stutter, without_echoes
from nmt.text.segments import Segment
from nmt.text.spans import Span, blanked, find_markup, find_spans
from nmt.translation.checks.known_words import KnownWords
from nmt.translation.checks.number_check import NumberCheck
from nmt.translation.loaded_model import LoadedModel
from nmt.translation.markup.protection import Protection
from nmt.translation.result import Flag, Translation, confidence, flagged, listed
from nmt.translation.terms.glossary import Term

_LENGTH_SPREADS = 3.5  # standard deviations
_LENGTH_SLACK = 20  # characters, since the length of a short text's translation varies most
_LEAST_LENGTH = 0.42  # of the usual one
_COPIED_START = 3  # letters
_COPIED_SHARE = 0.8
_FEWEST_COPIED_WORDS = 3
_TAG_IN_WORD = regex.compile(r"(?<=\p{L})(\0++)(\p{Ll}++)")
_FEW_WORDS = 3  # so short a text gives a model little to go by


def length_error(source: int, target: int, ratio: float) -> float:
    """A translation's extra characters. They vary as the root of the length (Gale and Church)."""
    return (target - ratio * source) / math.sqrt(source + _LENGTH_SLACK)


def length_thresholds(pairs: Sequence[tuple[str, str]]) -> Thresholds:
    """What is usual for these pairs. No confidence is too low for them."""
    ratio = sum(len(b) for _, b in pairs) / max(1, sum(len(a) for a, _ in pairs))
    errors = [abs(length_error(len(source), len(target), ratio)) for source, target in pairs]
    usual = quantiles(errors, n=10, method="inclusive")[-1] if errors[1:] else errors[0]
    spread = usual / 1.645  # a misaligned pair cannot move this
    return Thresholds(
        length_ratio=ratio, length_spread=spread, unsure=-math.inf, unsure_if_given=-math.inf
    )


class Checker:
    def __init__(
        self,
        direction: Direction,
        calibration: Calibration | None,
        model: LoadedModel | None = None,
    ) -> None:
        """Without a model, it checks another system's translations."""
        known = KnownWords(direction, calibration.lexicon if calibration else None)
        self.known = known
        self.protection = Protection(known, model)
        self.thresholds = calibration.thresholds if calibration else None
        self.numbers = NumberCheck(*direction, known.is_function_word, known.is_usually_lower_case)

    def of_search(
        self, translation: Translation, cap: float, *, is_given: bool = False
    ) -> list[Flag]:
        """The flags that only the model's own scores show."""
        flags = [Flag("cut", "It breaks off before its end.")] if translation.tokens > cap else []
        if limits := self.thresholds:
            least = limits.unsure_if_given if is_given else limits.unsure
            if confidence(translation) < least:
                flags.append(Flag("unsure", "The model was guessing. Compare it with the source."))
        return flags

    def check(
        self, sentence: Segment, translation: Translation, terms: Sequence[Term], protect: bool
    ) -> Translation:
        """Compare a translation with its source, and add the flags."""
        source = _words_only(sentence)
        text = translation.text
        flags = []
        spans = find_spans(text)
        if protect and (spans or sentence.spans):
            lost, stray = self.protection.faults(sentence, text, spans)
            if lost or stray:
                translation = replace(translation, missing=(*translation.missing, *(lost or stray)))
            if stray and not lost:
                flags.append(Flag("missing", f"Added or out of order: {listed(stray)}."))
            text = _without_spans(text, spans, sentence.spans)
        if translation.missing and not flags:
            flags.append(Flag("missing", f"It lacks {listed(translation.missing)}."))
        for term in terms:  # a glossary may change a number, and teaches the model a word
            source = blanked(source, [Span(term.place.start, term.place.stop, source[term.place])])
            text = text.replace(term.translation, "\0" * len(term.translation), 1)
        source, text = map(self.protection.without_codes, (source, text))
        given = words_of(source)
        written = words_of(text)
        flags += self.numbers.flags(source, text)
        if protect:
            flags += self._changed_literals(sentence, translation.text, terms)
        if not self.known.lists_all(given):
            flags += self._unknown(source, translation, written)
        flags += self._repeats(source, text, given, written)
        flags += self._length(source, text)
        flags += self._untranslated(given, written)
        if not flags and len(given) <= _FEW_WORDS:
            flags += self._made_up(given, written)
        return flagged(translation, flags)

    def _changed_literals(self, sentence: Segment, text: str, terms: Sequence[Term]) -> list[Flag]:
        """Some literals are left to the model, since they may be words. It must not hide that."""
        source = sentence.blanked()
        source = blanked(source, find_markup(source))
        changed = []
        flags = []
        for literal in find_literals(source):
            form = self.known.form_of(literal)
            is_term = any(
                t.place.start < literal.end and literal.start < t.place.stop for t in terms
            )
            if form == "access key":
                if not is_term and (marks := literal.signs & set("_&~")).isdisjoint(text):
                    flags.append(Flag("missing", f"It lacks the access key “{marks.pop()}”."))
            elif form and not is_term and literal.text not in text:
                changed.append(literal.text)
        if changed:
            reason = f"It changes {listed(changed)}. If that is code or a name, put it back."
            flags.append(Flag("unsure", reason))
        return flags

    def without_echoes(self, sentence: Segment, text: str) -> str:
        """Write once what is flagged and twice in a row. Grammar may double a common word."""
        repeated = self._unusual_repeats(words_of(sentence.blanked()), text, words_of(text))
        return without_echoes(text, filterfalse(self.known.is_common_in_target, repeated))

    def _unusual_repeats(self, given: list[str], text: str, written: list[str]) -> Iterator[str]:
        return filterfalse(self.known.may_be_doubled, repeated_words(given, text, written))

    def _repeats(self, source: str, text: str, given: list[str], written: list[str]) -> list[Flag]:
        repeated = stutter(source, text) or next(self._unusual_repeats(given, text, written), None)
        return [Flag("repeats", f"It repeats “{repeated.removesuffix(' …')}”.")] if repeated else []

    def _made_up(self, given: list[str], written: list[str]) -> list[Flag]:
        copies = set(map(str.casefold, given))
        words = [w for w in written if w.casefold() not in copies and self.known.is_made_up(w)]
        reason = f"The model may have made up {listed(words)}."
        return [Flag("unknown", reason)] if words else []

    def _unknown(self, source: str, translation: Translation, written: list[str]) -> list[Flag]:
        known = self.known
        in_translation = {word.casefold() for word in written}
        invented = {word for word in in_translation if not known.is_target_word(word)}
        loans = in_translation - invented  # the same in both languages
        invented_starts = {word[:_COPIED_START] for word in invented}
        words = list[str]()
        names = list[Span]()
        for start, end, text, kind in known.unknown(source):
            is_name = "name" in kind
            folded = text.casefold()
            # In "ein Vietnam-Schild", the article belongs to the noun after the name.
            may_be_name = is_name or (text[0].isupper() and source[end : end + 1] == "-")
            if folded in loans or (may_be_name and known.holds_name(translation.text, text)):
                continue
            # A model often gets a derived word right. Where it fails, it tends to copy its start.
            is_copied = folded in invented or (
                not text.islower() and folded[:_COPIED_START] in invented_starts
            )
            if is_name and known.copies_names:
                names.append(Span(start, end, text, name=kind))
            elif kind != "derived" or is_copied or self._is_lost_number(folded, translation.text):
                words.append(text)
        flags = [Flag("unknown", f"The model has not learnt {listed(words)}.")] if words else []
        if names:
            texts = listed([name.text for name in names])
            reason = f"The model has not learnt {texts}. If that is a name, it is missing."
            # Among several unknown words, a capital says little, and repair would not help.
            flags.append(Flag("unknown", reason, names if len(words) < 2 else ()))
        return flags

    def _is_lost_number(self, word: str, text: str) -> bool:
        if not (value := self.numbers.ours.cardinals.get(word)):
            return False
        return str(value) not in text and value not in self.numbers.theirs.spelt(text)

    def _length(self, source: str, text: str) -> list[Flag]:
        if any(map(str.isalpha, source)) and not any(map(str.isalnum, text)):
            return [Flag("length", "It has no words.")]
        if not (limits := self.thresholds):
            return []
        given, written = (len(" ".join(side.split())) for side in (source, text))
        error = length_error(given, written, limits.length_ratio)
        usual = given * limits.length_ratio
        is_halved = max(given, usual) >= _LENGTH_SLACK and written < _LEAST_LENGTH * usual
        if abs(error) <= _LENGTH_SPREADS * limits.length_spread and not is_halved:
            return []
        if error > 0:
            return [Flag("length", "It is so long that it may add something.")]
        return [Flag("length", "It is so short that it may leave something out.")]

    def _untranslated(self, given: list[str], written: list[str]) -> list[Flag]:
        """Names are often copied, so only words in lower case, or without a case, count."""
        if (in_translation := set(written)).isdisjoint(given):
            return []
        words = [word for word in given if not word[0].isupper()]
        is_copy = len(words) >= _FEWEST_COPIED_WORDS or (len(given) > 2 and given == written)
        copied = sum(map(in_translation.__contains__, words))
        left = self.known.wrongly_copied(given, written)
        if is_copy and words and copied >= _COPIED_SHARE * len(words):
            return [Flag("untranslated", "It copies the source.")]
        return [Flag("unknown", f"It does not translate {listed(left)}.")] if left else []


def _words_only(sentence: Segment) -> str:
    """The sentence with its spans blanked. A tag inside a word moves behind the word."""
    if not sentence.spans:
        return sentence.text
    return _TAG_IN_WORD.sub(r"\2\1", sentence.blanked(" ", "\0")).replace("\0", " ")


def _without_spans(text: str, in_text: Sequence[Span], expected: Sequence[Span]) -> str:
    """Blank the source's spans in its translation."""
    owed = Counter(span.text for span in expected)
    text = blanked(text, [span for span in in_text if span.text in owed], " ", " ")
    for span, count in (owed - Counter(span.text for span in in_text)).items():
        text = text.replace(span, " ", count)
    return text
