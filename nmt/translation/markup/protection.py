"""Which spans of a line are protected, and whether a translation keeps them."""

import html
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import regex

from nmt.config.options import Options
from nmt.text.languages import locale_of
from nmt.text.literals import LiteralToken
from nmt.text.numbers import conventions_of
from nmt.text.segments import Segment, cleaned
from nmt.text.spans import LITERAL, Span, blanked, count_spans, find_markup, find_spans, paired_tags
from nmt.text.unknown import is_unknown
from nmt.translation.checks.known_words import KnownWords
from nmt.translation.loaded_model import LoadedModel
from nmt.translation.markup.masking import best_copied_numbers

# A model is shown spans as they are only within these limits. Beyond them it is slow to fail.
_MOST_SHOWN_SPANS = 10
_LONGEST_SHOWN_SPAN = 40
_LONGEST_SHOWN_SENTENCE = 1000
_ENTITY = regex.compile(r"&#?\w{1,32};")
_LANGUAGE_TAG = regex.compile(r"<\d+\D+>")  # tells a model which language to write
_PERCENTAGE = regex.compile(r"%\d+")
_PLAINLY_CODE = regex.compile(r"^[-$/.#@:`\\]|\(\)|::|\p{Ll}_\p{Ll}|^\p{Ll}++\p{Lu}")
_WORD_IN_BRACKETS = regex.compile(r"<[\p{L}-]{4,}+>")
_WORD_IN_CODE = regex.compile(r"\p{L}\p{Ll}{2,}+")
# Signs such as € and →, with the numbers that belong to them
_SIGN = r"(?:(?![\0-\x7f])[\p{S}\p{No}\p{Pd}§‰])"
_DIGITS = r"(?<![\w.,])\d++(?:[.,]\d++)*+"
_AS_A_WORD = regex.compile(r"[¼-¾⅐-⅞]|(?<=\w )\P{Pd} \w")  # as in "dog → cat"
_SIGNS = regex.compile(
    rf"(?P<number>{_DIGITS}(?:\s(?=[\p{{Sc}}°‰]))?)?(?P<sign>{_SIGN}++)"
    rf"(?:(?P<number>{_DIGITS})|(?<=°)[CF]\b)?"
)
_WITH_AN_INDEX = regex.compile(r"\b(?:[^\W_]{1,3}+(?P<sign>[²³¹⁰-⁹₀-₉]++))++\p{Lu}?")  # m², H₂O
_WORD_OR_SIGNS = regex.compile(r"(?P<word>[\p{L}\p{N}]\w*)|\X")


class Protection:
    def __init__(self, known: KnownWords, model: LoadedModel | None) -> None:
        self.known = known
        self.model = model

    @cached_property
    def placeholders(self) -> list[str]:
        """The numbers that may stand for masked spans, best first."""
        assert self.model
        return best_copied_numbers(self.model)

    def segments(
        self, lines: Iterable[str], options: Options, numbers: Iterable[int]
    ) -> list[Segment]:
        """Number and clean the lines. Their spans stay byte for byte."""
        keep = list(map(regex.compile, options.keep))
        model = self.model if options.protect else None
        segments = []
        for number, line in zip(numbers, lines, strict=False):
            segment = Segment(line, line=number)
            if options.protect and (spans := find_spans(line)):
                language = self.known.source_lang
                protected = (span for span in spans if self._protects(span, language, line))
                segment = replace(segment, spans=tuple(protected))
            if model and not line.isascii():
                segment = segment.protecting(list(self._unknown_signs(segment, model)))
            if model and not model.tokenizer.has_bytes:
                segment = segment.protecting(list(self._unknown_text(segment, model)))
            for pattern in keep:
                segment = segment.protecting(
                    [Span(*m.span(), m[0]) for m in pattern.finditer(line)]
                )
            segments.append(segment.rewritten(self._readable if options.protect else cleaned))
        return segments

    def can_show(self, sentence: Segment) -> bool:
        """Whether to try the sentence unmasked. A model is best at spans that it has learnt."""
        spans = sentence.spans
        has_lexicon = self.known.lexicon is not None
        return not spans or (
            len(spans) <= _MOST_SHOWN_SPANS
            and len(sentence.text) <= _LONGEST_SHOWN_SENTENCE
            and all(len(span.text) <= _LONGEST_SHOWN_SPAN for span in spans)
            and (not has_lexicon or all(map(self._is_learnt, spans)))
            and not any(_is_inside_word(span, sentence.text) for span in spans if span.is_tag)
        )

    def faults(
        self, sentence: Segment, translation: str, in_translation: Sequence[Span]
    ) -> tuple[list[str], list[str]]:
        """The spans that a translation lacks, and those that it adds or has out of order.

        `found` is what the patterns find in it. They notice a URL that has run into the next word.
        """
        if not (sentence.spans or in_translation):
            return [], []
        owed, written = (
            Counter(span.text for span in spans) for spans in (sentence.spans, in_translation)
        )
        in_source = count_spans(sentence.text)
        tags = {s.text for s in sentence.spans if s.is_tag}
        lost = [
            text
            for text in owed - written
            if (text in in_source and text not in tags) or translation.count(text) < owed[text]
        ]
        added = written - (in_source | owed)
        stray = [
            span.text
            for span in self.checked(in_translation, translation, owed)
            if span.text in added
        ]
        ours, theirs = (
            [span.text for span in spans if span.is_unnumbered and span.text in owed]
            for spans in (sentence.spans, in_translation)
        )
        return lost, list(dict.fromkeys(stray or (ours if ours != theirs else [])))

    def checked(self, spans: Iterable[Span], text: str, owed: Iterable[str] = ()) -> list[Span]:
        """The spans that a translation must not invent: variables, tags, and copies of `owed`."""
        owed = set(owed)
        language = self.known.target_lang
        return [
            span
            for span in spans
            if (span.kind in ("variable", "open", "close") or span.text in owed)
            and self._protects(span, language, text)
        ]

    def may_be_prose(self, sentence: Segment) -> list[str]:
        """The spans that some translators would translate, such as `UpArrow` and `<number>`."""
        closed = {sentence.spans[first] for first in paired_tags(sentence.spans)}
        return [
            span.text
            for span in sentence.spans
            if (span.name == LITERAL and not _PLAINLY_CODE.search(span.text))
            or (_WORD_IN_BRACKETS.fullmatch(span.text) and span not in closed)
            if any(map(self.known.is_usually_translated, _WORD_IN_CODE.findall(span.text)))
        ]

    def without_codes(self, text: str) -> str:
        """Blank what the model reads or writes as a code, such as <2de> or &#91;. It is no word."""
        if "<" not in text and "&" not in text:
            return text
        codes = [
            span
            for span in find_markup(text)
            if span.text[0] in "<&" and not self._protects(span, "", text)
        ]
        return blanked(text, codes, " ", " ")

    def _protects(self, span: Span, language: str, text: str) -> bool:
        if span.name == LITERAL:
            return self.known.form_of(LiteralToken(*span[:3], "code")) == "code"
        is_copied = self._is_copied(span.text)
        if _LANGUAGE_TAG.fullmatch(span.text):
            return bool(is_copied)
        if _PERCENTAGE.fullmatch(span.text) and not is_copied:
            # Turkish writes %5.
            return not locale_of(language).percent_formats[None].pattern.startswith("%")
        if _ENTITY.fullmatch(span.text) and is_copied is None:
            return not _is_letter(span, text)
        # A variable is kept although translators often reword it, since a program needs it.
        return is_copied is not False or span.kind == "variable"

    def _unknown_signs(self, line: Segment, model: LoadedModel) -> Iterator[Span]:
        """A model makes up words for a sign that its vocabulary lacks."""
        known = self.known
        for match in _WITH_AN_INDEX.finditer(line.blanked()):
            if model.lacks(match["sign"]):
                yield Span(*match.span(), match[0], "text")
        for match in _SIGNS.finditer(line.blanked()):
            if model.lacks(match["sign"]):
                ours, theirs = map(conventions_of, (known.source_lang, known.target_lang))
                text = match[0]
                for number in map(str.strip, match.captures("number")):
                    text = text.replace(number, ours.localised(number, theirs))
                is_word = match["number"] or _AS_A_WORD.match(line.text, match.start())
                yield Span(*match.span(), text, "text" if is_word else "mark")

    def _unknown_text(self, line: Segment, model: LoadedModel) -> Iterator[Span]:
        """Names, other scripts and signs that a pretrained model reads as UNK, and might drop."""
        tokenizer = model.tokenizer.for_sources
        text = line.blanked(" ", " ")
        # A word of the model's own language may start with a capital that it lacks, such as Ä.
        unknown = {one for one in set(text) if is_unknown(one.lower(), tokenizer)}
        for match in _WORD_OR_SIGNS.finditer(text) if unknown else ():
            word = match[0]
            is_foreign = all(one in unknown for one in word if one.isalpha())
            if not unknown.isdisjoint(word) and (is_foreign or word != word.lower()):
                yield Span(*match.span(), word, "text")

    def _is_copied(self, span: str) -> bool | None:
        return self.known.lexicon.copies(span) if self.known.lexicon else None

    def _is_learnt(self, span: Span) -> bool:
        """A model can often copy a token that it has not seen, but seldom new markup."""
        return span.name == LITERAL or self._is_copied(span.text) is not None

    def _readable(self, text: str) -> str:
        """An entity that is part of a word becomes its letter, unless the model has learnt it."""

        def decoded(entity: regex.Match[str]) -> str:
            is_learnt = self._is_copied(entity[0]) is not None
            return entity[0] if is_learnt else html.unescape(entity[0])

        return cleaned(_ENTITY.sub(decoded, text) if "&" in text else text)


def _is_inside_word(span: Span, text: str) -> bool:
    return text[span.start - 1 : span.start].isalpha() and text[span.end : span.end + 1].islower()


def _is_letter(entity: Span, text: str) -> bool:
    character = html.unescape(entity.text)
    return character.isalpha() or (character in "'’\u00ad" and _is_inside_word(entity, text))
