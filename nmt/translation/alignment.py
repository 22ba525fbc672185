"""Word alignment: which words of a translation come from a given part of its source.

The translation is scored twice, from that part alone and from the rest. A word belongs to whichever
makes it likelier. This needs no attention weights, so it suits every model and engine.
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate, pairwise

import regex

from nmt.config.settings import MAX_SEGMENT_TOKENS
from nmt.text.languages import WORD_CHARACTER, units_of
from nmt.translation.loaded_model import LoadedModel

_JOINT = r"[-'’.,]"
_INSIDE_A_WORD = regex.compile(
    rf"(?<={WORD_CHARACTER}){_JOINT}{WORD_CHARACTER}|(?<={WORD_CHARACTER}{_JOINT}){WORD_CHARACTER}"
)

Evidence = list[float]  # for each word: log p(word | the part) - log p(word | the rest)


class SentencePair:
    """A source and its translation. Words and marks that share a token count as one word."""

    def __init__(self, model: LoadedModel, source: str, translation: str) -> None:
        self.model = model
        self.source = source
        self.translation = translation
        (self.ids,) = model.encode_targets([translation])

    @property
    def can_be_scored(self) -> bool:
        (source_ids,) = self.model.encode_sources([self.source])
        return all(0 < len(ids) <= MAX_SEGMENT_TOKENS for ids in (source_ids, self.ids))

    @cached_property
    def tokens_before(self) -> dict[int, int]:
        """Maps the place where each word starts to the number of tokens before it."""
        starts = [unit.start() for unit in units_of(self.translation)]
        encoded = self.model.encode_targets(self.translation[:start] for start in starts)
        heads = zip(starts, encoded, strict=True)
        return {start: len(ids) for start, ids in heads if ids == self.ids[: len(ids)]}

    @cached_property
    def words(self) -> list[slice]:
        places = pairwise([*self.tokens_before, len(self.translation)])
        return [slice(start, len(self.translation[:end].rstrip())) for start, end in places]

    @cached_property
    def cuts(self) -> list[int]:
        """After how many words text may be inserted. "d'une" and "T-shirt" stay whole."""
        inner = enumerate(self.words[1:], 1)
        allowed = (n for n, word in inner if not _INSIDE_A_WORD.match(self.translation, word.start))
        return [0, *allowed, len(self.words)]

    def evidence(self, part: slice) -> Evidence:
        return word_evidence(self.model, [(self, part)])[0]

    def words_over(self, place: slice) -> list[int]:
        start = place.start
        end = place.stop
        return [n for n, word in enumerate(self.words) if word.start < end and start < word.stop]


def word_evidence(
    model: LoadedModel, questions: Sequence[tuple[SentencePair, slice]]
) -> list[Evidence]:
    """The evidence for each of these parts of a source, scored in one batch."""
    pairs = []
    for pair, part in questions:
        rest = f"{pair.source[: part.start]} {pair.source[part.stop :]}"
        pairs += [(ids, pair.ids) for ids in model.encode_sources([pair.source[part], rest])]
    scores = model.engine.score(pairs, None)
    evidence = []
    for (pair, _), inside, outside in zip(questions, scores[::2], scores[1::2], strict=True):
        sums = [0.0, *accumulate(a - b for a, b in zip(inside, outside, strict=True))]
        edges = pairwise([*pair.tokens_before.values(), len(pair.ids)])
        evidence.append([sums[end] - sums[start] for start, end in edges])
    return evidence


def best_run(evidence: Evidence, free: Sequence[int], least: float = 0.0) -> range:
    """The unbroken run of `free` words whose evidence, less `least` for each, sums highest."""
    best = range(0)
    best_sum = 0.0
    run = range(0)
    run_sum = 0.0
    for word in free:
        if word != run.stop or run_sum <= 0:
            run = range(word, word)
            run_sum = 0.0
        run = range(run.start, word + 1)
        run_sum = run_sum + evidence[word] - least
        if not best or run_sum > best_sum:
            best = run
            best_sum = run_sum
    return best


def best_cut(evidence: Evidence, cuts: Sequence[int]) -> int:
    """Given the evidence for the start of a source, how many words translate that start."""
    return max(cuts, key=[0.0, *accumulate(evidence)].__getitem__)
