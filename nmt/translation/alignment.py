"""Which words of a translation come from a given part of its source.

The translation is scored twice: from that part alone, and from the rest. A word belongs to the
one that makes it likelier. This needs no attention weights, so it suits every model and engine.
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate, pairwise

from nmt.codec import Codec
from nmt.config.settings import MAX_SEGMENT_TOKENS
from nmt.engines.opening import Opened
from nmt.languages import units_of

Evidence = list[float]  # for each word, how much likelier the part makes it than the rest does


class Pairing:
    """A source and its translation, in words. Words and marks that share a token are one."""

    def __init__(self, codec: Codec, source: str, translation: str) -> None:
        self.codec, self.source, self.translation = codec, source, translation
        (self.ids,) = codec.target_ids([translation])

    @property
    def can_be_scored(self) -> bool:
        (source_ids,) = self.codec.source_ids([self.source])
        return all(0 < len(ids) <= MAX_SEGMENT_TOKENS for ids in (source_ids, self.ids))

    @cached_property
    def tokens_before(self) -> dict[int, int]:
        """By the place where each word starts."""
        starts = [unit.start() for unit in units_of(self.translation)]
        heads = zip(
            starts, self.codec.target_ids(self.translation[:n] for n in starts), strict=True
        )
        return {start: len(ids) for start, ids in heads if ids == self.ids[: len(ids)]}

    @cached_property
    def words(self) -> list[slice]:
        places = pairwise([*self.tokens_before, len(self.translation)])
        return [slice(start, len(self.translation[:end].rstrip())) for start, end in places]

    def words_over(self, start: int, end: int) -> list[int]:
        return [n for n, word in enumerate(self.words) if word.start < end and start < word.stop]


def weigh(model: Opened, questions: Sequence[tuple[Pairing, slice]]) -> list[Evidence]:
    """The evidence for each of these parts of a source."""
    pairs = []
    for pairing, part in questions:
        rest = f"{pairing.source[: part.start]} {pairing.source[part.stop :]}"
        pairs += [
            (ids, pairing.ids) for ids in model.codec.source_ids([pairing.source[part], rest])
        ]
    scores, found = model.engine.score(pairs, None), []
    for (pairing, _), inside, outside in zip(questions, scores[::2], scores[1::2], strict=True):
        sums = [0.0, *accumulate(a - b for a, b in zip(inside, outside, strict=True))]
        edges = pairwise([*pairing.tokens_before.values(), len(pairing.ids)])
        found.append([sums[end] - sums[start] for start, end in edges])
    return found


def best_run(evidence: Evidence, free: Sequence[int], least: float = 0.0) -> range:
    """Among these words, the unbroken run with the most evidence over `least` for each."""
    best, best_sum, run, run_sum = range(0), 0.0, range(0), 0.0
    for word in free:
        if word != run.stop or run_sum <= 0:
            run, run_sum = range(word, word), 0.0
        run, run_sum = range(run.start, word + 1), run_sum + evidence[word] - least
        if not best or run_sum > best_sum:
            best, best_sum = run, run_sum
    return best


def best_cut(evidence: Evidence, cuts: Sequence[int]) -> int:
    """Of these numbers of words, the one that best translates the start that was weighed."""
    return max(cuts, key=[0.0, *accumulate(evidence)].__getitem__)
