"""Bringing URLs, e-mail addresses, tags and placeholders through a model that may not know them.

A model that has learnt to copy them does it best, so it gets the first try. Where it fails, the
sentence is translated without its tags, and with a number in the place of each other span.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain, count

import regex

from nmt.translation.placement import restored
from nmt.translation.result import Translation, untranslated
from nmt.translation.sentence_translator import Sentence, SentenceTranslator
from nmt.translation.spans import blanked, count_spans
from nmt.translation.stand_ins import Disguise, best_copied_numbers


class Protector:
    def __init__(self, plain: SentenceTranslator) -> None:
        self.plain = plain

    def translate(self, sentences: Sequence[Sentence]) -> list[list[Translation]]:
        spans = [count_spans(sentence.text) for sentence in sentences]
        found = {
            n: [untranslated(sentence.text)] * self._copies
            for n, sentence in enumerate(sentences)
            if spans[n] and not regex.search(r"\p{L}", blanked(sentence.text))
        }
        tried = [n for n in range(len(sentences)) if n not in found]
        found.update(zip(tried, self.plain.translate([sentences[n] for n in tried]), strict=True))
        failed = [
            n
            for n in tried
            if spans[n] and any(count_spans(each.text) != spans[n] for each in found[n])
        ]
        if failed:
            found.update(
                zip(failed, self._in_disguise([sentences[n] for n in failed]), strict=True)
            )
        return [[_checked(each, spans[n]) for each in found[n]] for n in range(len(sentences))]

    def _in_disguise(self, sentences: Sequence[Sentence]) -> list[list[Translation]]:
        disguises = [Disguise(each.text, self._numbers_for(each.text)) for each in sentences]
        found = self.plain.translate(
            [
                replace(sentence, text=disguise.text, stand_ins=list(disguise.stand_ins))
                for sentence, disguise in zip(sentences, disguises, strict=True)
            ]
        )
        return [
            [
                replace(
                    each,
                    text=restored(self.plain.model, disguise, each.text),
                    missing=tuple(term for term in each.missing if term not in disguise.stand_ins),
                )
                for each in some
            ]
            for disguise, some in zip(disguises, found, strict=True)
        ]

    def _numbers_for(self, text: str) -> Iterator[str]:
        """Those that neither the sentence nor its terms hold."""
        used = " ".join([text, *(term.translation for term in self.plain.terms_in(text))])
        return (each for each in chain(self._numbers, map(str, count(1001))) if each not in used)

    @property
    def _copies(self) -> int:
        return self.plain.options.n_best if self.plain.options.sample else 1

    @cached_property
    def _numbers(self) -> list[str]:
        return best_copied_numbers(self.plain.model)


def _checked(translation: Translation, spans: Counter[str]) -> Translation:
    if not spans:
        return translation
    lost = spans - count_spans(translation.text)
    return replace(translation, missing=(*translation.missing, *lost))
