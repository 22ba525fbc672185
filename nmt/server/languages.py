"""The served languages: their codes and names, and which of them a text is in."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import regex

from nmt.text.identification import doubt, is_identifiable
from nmt.text.languages import base_language, closest_language
from nmt.text.spans import blanked, find_spans

_LETTER = regex.compile(r"\p{L}")
# In nats. A language that the identifier lacks wins if the others fit worse than this.
_DOUBT_IF_UNKNOWN = 10.0
_LEAD_OF_TARGET = 5.0  # it must be clear, since a text in the target language is not translated


def identity(code: str) -> tuple[str, ...]:
    """It is equal for `en` and `ENG`, but not for `pt-BR` and `pt-PT`."""
    return base_language(code), *regex.split("[-_]", code.casefold())[1:]


def matching(code: str, known: Collection[str]) -> str | None:
    """In LibreTranslate's protocol, a bare `zh` means the simplified script."""
    is_simplified = code.casefold() == "zh" and code not in known
    return closest_language("zh-Hans" if is_simplified else code, known)


class Guess(NamedTuple):
    language: str
    confidence: float  # from 0 to 100


@dataclass(frozen=True)
class Detection:
    """Ranks these languages for each text, best first."""

    languages: tuple[str, ...]
    target: str | None = None  # it is ranked first only if it clearly fits best

    def __call__(self, texts: Sequence[str]) -> list[list[Guess]]:
        return list(map(self._ranked, texts))

    def _ranked(self, text: str) -> list[Guess]:
        text = " ".join(blanked(text, find_spans(text), " ", " ").split())
        if not _LETTER.search(text):
            return [Guess(language, 0.0) for language in self.languages]
        doubts = {
            language: doubt(text, language) if is_identifiable(language) else _DOUBT_IF_UNKNOWN
            for language in self.languages
        }
        odds = {language: math.exp(-nats) for language, nats in doubts.items()}
        # Unless one of ours fits best, a language that is not served has the odds 1.
        total = sum(odds.values()) + all(doubts.values())
        if self.target:
            doubts[self.target] = math.inf if doubts[self.target] else _LEAD_OF_TARGET
        ranked = sorted(doubts, key=doubts.__getitem__)
        return [Guess(language, round(100 * odds[language] / total, 1)) for language in ranked]
