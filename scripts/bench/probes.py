"""Synthetic German probes: validation captions with a number, a name or a noun that is new.

The names and nouns come from a news text and its English translation.
"""

from collections.abc import Iterable, Sequence
from itertools import cycle, islice
from random import Random
from typing import NamedTuple

import regex

_COUNTED = regex.compile(r"\b(?:[Zz]wei|[Dd]rei|[Vv]ier|[Ff]ünf)\b")
_PERSON = regex.compile(r"\b[Ee]ine[mnr]? (?:Mann|Frau)\b|\b[Ee]ine? (?:Mann|Frau|Junge|Mädchen)\b")
_NOUN = regex.compile(r"(?<=\b(?:[Ee]ine?[mnr]?|[Dd](?:er|ie|as|em|en)) )\p{Lu}\p{Ll}{3,}(?![\w-])")
_NAME = regex.compile(r"(?<=\p{Ll} )\p{Lu}\p{Ll}{2,}(?: \p{Lu}\p{Ll}{2,})?(?= \p{Ll}|[,.])")


class Probe(NamedTuple):
    text: str
    new: str  # what training never saw


class Probes:
    def __init__(self, training: Iterable[str], captions: Sequence[str], count: int) -> None:
        self.seen = {word for line in training for word in regex.findall(r"\w+", line.casefold())}
        self.captions = captions
        self.count = count
        self.random = Random(0)

    def numbers(self) -> list[Probe]:
        """Half are counts, and half follow "mit der Nummer". They have from two to six digits."""
        drawn = (self.random.randrange(10 ** (n - 1), 10**n) for n in cycle([2, 3, 3, 4, 4, 5, 6]))
        numbers = list(islice(filter(self._is_new, map(str, drawn)), self.count))
        counts = self._filled(_COUNTED, "{new}", numbers[::2])
        return counts + self._filled(_PERSON, "{old} mit der Nummer {new}", numbers[1::2])

    def names(self, german: Sequence[str], english: Sequence[str]) -> list[Probe]:
        """Names of one or two words, which the English has unchanged, in place of a person."""
        lines = zip(german, english, strict=True)
        names = (name for de, en in lines for name in _NAME.findall(en) if name in de)
        return self._filled(_PERSON, "{new}", self._some(names))

    def nouns(self, german: Sequence[str], english: Sequence[str]) -> list[Probe]:
        """Nouns after an article, which the English does not copy, in place of such a noun."""
        lines = zip(german, english, strict=True)
        nouns = (
            n for de, en in lines for n in _NOUN.findall(de) if n.lower()[:-1] not in en.lower()
        )
        return self._filled(_NOUN, "{new}", self._some(nouns))

    def _is_new(self, text: str) -> bool:
        return self.seen.isdisjoint(text.casefold().split())

    def _some(self, texts: Iterable[str]) -> list[str]:
        new = sorted(set(filter(self._is_new, texts)))
        return self.random.sample(new, min(len(new), self.count))

    def _filled(self, slot: regex.Pattern[str], form: str, texts: Sequence[str]) -> list[Probe]:
        captions = list(filter(slot.search, self.captions))
        probes = []
        self.random.shuffle(captions)
        for caption, new in zip(cycle(captions), texts):
            old = self.random.choice(list(slot.finditer(caption)))
            filling = form.format(old=old[0], new=new)
            probes.append(Probe(caption[: old.start()] + filling + caption[old.end() :], new))
        return probes
