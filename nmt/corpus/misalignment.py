"""Finding pairs that are not translations: copies, another language, or another sentence.

A dictionary is learnt from the corpus itself. Each word whose usual translation is present speaks
for its pair, and each one whose translation is absent speaks against it. An unknown word says
nothing, so a corpus from which little can be learnt loses little.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress, pairwise
from typing import NamedTuple

import numpy as np
import regex
from numpy.typing import NDArray

from nmt.corpus.pairs import Languages, Pair
from nmt.corpus.word_alignment import dice_scores
from nmt.text.identification import doubt, is_identifiable
from nmt.text.languages import UNSPACED_LETTER, WORD_CHARACTER, base_language

COPIED = "copied"
OTHER_LANGUAGE = "in another language"
MISALIGNED = "not a translation"
SAMPLE_PAIRS = 50_000

# Evidence is the log of how much likelier a pair's words are in a translation than by chance.
_LEAST_EVIDENCE = -3.0
_SURE_EVIDENCE = 3.0  # above this, the language identifier is not asked
_SHIFT_COST = 12.0  # nats to enter or leave a stretch
_SHORTEST_STRETCH = 10  # pairs
LEAST_DOUBT = 12.0
FEWEST_IDENTIFIED_CHARACTERS = 20
_FEWEST_PAIRS = 200
_MOST_WORD_PAIRS = 15_000_000
_MOST_WORDS = 150
_PARTNERS = 4
_PRIOR_COUNT = 3
_ENOUGH_PAIRS = 2000
_LEAST_LIKELY_SHARE = 0.2
_TRIAL_SENTENCES = 1000  # for the language identifier
# A word's first five letters join its inflected forms.
_STEM = regex.compile(rf"(?<!{WORD_CHARACTER}){WORD_CHARACTER}{{1,5}}|[{UNSPACED_LETTER}]")
_LOWER_CASE_WORD = regex.compile(rf"(?<!\S)[\p{{Ll}}\p{{Lo}}]{{2}}|[{UNSPACED_LETTER}]{{2}}")

Stems = set[str]
Mask = NDArray[np.bool_]
# For each word: its translations, the evidence if one of them is present, and if none is.
Dictionary = dict[str, tuple[frozenset[str], float, float]]
Verdicts = tuple[NDArray[np.float32], Mask, Mask]  # evidence, is a copy, is in another language


@dataclass(frozen=True)
class Judge:
    """What a translation looks like in one corpus."""

    dictionaries: tuple[Dictionary, Dictionary]  # from the source, and from the target
    languages: tuple[str | None, ...]  # of each side, where the identifier recognises it
    drops_copies: bool

    @classmethod
    def of(cls, sample: Sequence[Pair], languages: Languages) -> "Judge":
        is_one_language = base_language(languages.source) == base_language(languages.target)
        drops_copies = not is_one_language and 2 * sum(map(_is_copy, sample)) < len(sample)
        sample = [pair for pair in sample if not (drops_copies and _is_copy(pair))]
        if len(sample) < _FEWEST_PAIRS:
            return cls(({}, {}), (None, None), drops_copies)
        trial = sample[:: math.ceil(len(sample) / _TRIAL_SENTENCES)]
        known = tuple(map(_if_recognised, zip(*trial, strict=True), languages.both))
        judge = cls(({}, {}), known, drops_copies)
        # A language that fills part of the corpus would enter the dictionary.
        if sum(map(judge._is_in_another_language, trial)) > 0.02 * len(trial):
            sample = [pair for pair in sample if not judge._is_in_another_language(pair)]
        return replace(cls.of_words(sample), languages=known, drops_copies=drops_copies)

    @classmethod
    def of_words(cls, sample: Sequence[Pair]) -> "Judge":
        """A judge that has only the dictionaries."""
        untaught = cls(({}, {}), (None, None), drops_copies=False)
        if not sample:
            return untaught
        stems = [(_stems(source), _stems(target)) for source, target in sample]
        sizes = np.cumsum([len(source) * len(target) for source, target in stems])
        stems = stems[:: math.ceil(max(1, sizes[-1]) / _MOST_WORD_PAIRS)]
        partners = _partners(stems)
        # Bad pairs hide how often a translation is present, so weigh again without the worst.
        first = replace(untaught, dictionaries=_weighed(partners, stems, stems))
        likely = [pair for pair in stems if first._evidence(*pair) > _LEAST_EVIDENCE / 2]
        return replace(untaught, dictionaries=_weighed(partners, likely, stems))

    def __call__(self, pairs: Sequence[Pair]) -> Verdicts:
        evidence = [self._evidence(_stems(source), _stems(target)) for source, target in pairs]
        copies = [self.drops_copies and _is_copy(pair) for pair in pairs]
        foreign = [
            score < _SURE_EVIDENCE and not is_copy and self._is_in_another_language(pair)
            for pair, score, is_copy in zip(pairs, evidence, copies, strict=True)
        ]
        return np.array(evidence, np.float32), np.array(copies, bool), np.array(foreign, bool)

    def _evidence(self, source: Stems, target: Stems) -> float:
        """The mean of both directions, since they count the same links."""
        total = 0.0
        sides = ((source, target), (target, source))
        for dictionary, (words, others) in zip(self.dictionaries, sides, strict=True):
            for partners, if_present, if_absent in filter(None, map(dictionary.get, words)):
                total += if_absent if partners.isdisjoint(others) else if_present
        return total / 2

    def _is_in_another_language(self, pair: Pair) -> bool:
        return any(
            language
            and len(text) >= FEWEST_IDENTIFIED_CHARACTERS
            and doubt(text, language) > LEAST_DOUBT
            for text, language in zip(pair, self.languages, strict=True)
        )


class Findings(NamedTuple):
    drops: dict[str, Mask]  # by reason
    stretches: list[range]
    looks_unrelated: bool  # no dictionary could be learnt, although there are enough pairs


def find_misaligned(verdicts: Iterable[Verdicts]) -> Findings:
    evidence, copies, foreign = map(np.concatenate, zip(*verdicts, strict=True))
    misaligned = evidence < _LEAST_EVIDENCE
    stretches = list(_stretches(np.where(copies | foreign, 0, evidence)))
    for stretch in stretches:
        misaligned[stretch] = evidence[stretch] < _SURE_EVIDENCE
    drops = {COPIED: copies, OTHER_LANGUAGE: foreign, MISALIGNED: misaligned & ~copies & ~foreign}
    is_unrelated = len(evidence) >= _ENOUGH_PAIRS and (evidence > 1).mean() < _LEAST_LIKELY_SHARE
    return Findings(drops, stretches, bool(is_unrelated))


def _stretches(evidence: NDArray[np.float32]) -> Iterator[range]:
    """Runs of pairs whose evidence adds up against them, as after a lost line (Page's CUSUM)."""
    start = end = 0
    total = peak = 0.0
    # Clipping keeps a few long pairs from making a stretch, and the bias keeps out unknown words.
    against = -np.clip(evidence, -_SURE_EVIDENCE, _SURE_EVIDENCE) - 0.3
    for place, gain in enumerate(map(float, np.append(against, -np.inf))):
        total += gain
        if total > peak:
            peak = total
            end = place + 1
        if total <= 0 or total < peak - _SHIFT_COST:
            if peak >= 2 * _SHIFT_COST and end - start >= _SHORTEST_STRETCH:
                yield range(start, end)
            start = place + 1
            total = 0.0
            peak = 0.0


def _stems(text: str) -> Stems:
    return set(_STEM.findall(text.casefold())[:_MOST_WORDS])


def _is_copy(pair: Pair) -> bool:
    """Names, titles and single words are often the same in both languages, and rightly so."""
    return pair[0].casefold() == pair[1].casefold() and len(_LOWER_CASE_WORD.findall(pair[0])) > 1


def _if_recognised(texts: Sequence[str], language: str) -> str | None:
    """The identifier may not know a language, or may take this corpus's variety for another."""
    if is_identifiable(language) and 2 * sum(doubt(t, language) == 0 for t in texts) > len(texts):
        return language
    return None


def _partners(stems: Sequence[tuple[Stems, Stems]]) -> list[dict[str, frozenset[str]]]:
    """In each direction, each word's likeliest translations."""
    forward = dice_scores([(list(source), list(target)) for source, target in stems])
    backward: dict[str, dict[str, float]] = defaultdict(dict)
    for word, scores in forward.items():
        for partner, dice in scores.items():
            backward[partner][word] = dice

    def best(scores: dict[str, float]) -> frozenset[str]:
        ranked = sorted(scores, key=lambda word: (-scores[word], word))[:_PARTNERS]
        return frozenset(word for word in ranked if scores[word] > 0.3 * scores[ranked[0]])

    return [{word: best(counts) for word, counts in side.items()} for side in (forward, backward)]


def _weighed(
    partners: Sequence[dict[str, frozenset[str]]],
    pairs: Sequence[tuple[Stems, Stems]],
    in_order: Sequence[tuple[Stems, Stems]],
) -> tuple[Dictionary, Dictionary]:
    """Compare how often a word's translation is in its own pair with how often in the next one."""
    shifted = [(a[0], b[1]) for a, b in pairwise(in_order)]
    dictionaries: tuple[Dictionary, Dictionary] = {}, {}
    for side, (dictionary, table) in enumerate(zip(dictionaries, partners, strict=True)):
        (seen, present), (tried, by_chance) = (
            _count(sample, side, table) for sample in (pairs, shifted)
        )
        for word in table:
            chance = (by_chance[word] + 0.5) / (tried[word] + 1 + _PRIOR_COUNT)
            # The pairs that put a word into the dictionary would flatter it, so some do not count.
            usual = (max(0, present[word] - 2) + _PRIOR_COUNT * chance) / (
                seen[word] + _PRIOR_COUNT
            )
            if usual > chance:
                dictionary[word] = (
                    table[word],
                    math.log(usual / chance),
                    math.log((1 - usual) / (1 - chance)),
                )
    return dictionaries


def _count(
    pairs: Sequence[tuple[Stems, Stems]], side: int, table: dict[str, frozenset[str]]
) -> tuple[Counter[str], Counter[str]]:
    """How often each word occurs, and how often with one of its translations."""
    seen = Counter[str]()
    present = Counter[str]()
    for pair in pairs:
        words = [word for word in pair[side] if word in table]
        seen.update(words)
        present.update(compress(words, (not table[w].isdisjoint(pair[1 - side]) for w in words)))
    return seen, present
