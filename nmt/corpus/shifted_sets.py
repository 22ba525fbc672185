"""Finding the stretches of a validation or test set that a lost or an extra line has shifted."""

import math
from collections.abc import Sequence
from itertools import islice

from nmt.corpus.misalignment import Judge, find_misaligned
from nmt.corpus.pairs import Pair
from nmt.corpus.text_store import EVALUATION_SPLITS, TextStore

_READ_PAIRS = 100_000
_SAMPLE_PAIRS = 4000
_LEAST_UNDERSTOOD_SHARE = 0.5
_TRIED_PAIRS = 50
_LONGEST_SHIFT = 20  # lines


def shifted_stretches(text: TextStore) -> dict[tuple[str, int], list[tuple[int, int]]]:
    """By a given set's split and index in it, each stretch's first and last pair, from 1.

    The dictionary is learnt from training pairs, so a set may be shifted from end to end.
    """
    splits = [split for split in EVALUATION_SPLITS if text.corpora[split]]
    if not splits:
        return {}
    step = math.ceil(min(_READ_PAIRS, sum(text.summary.corpus_sizes)) / _SAMPLE_PAIRS)
    judge = Judge.of_words(list(islice(text.training_pairs(), 0, _READ_PAIRS, step or 1)))
    by_set = {}
    for split in splits:
        remaining = iter(text.evaluation_pairs(split))
        for index, summary in enumerate(text.corpora[split]):
            by_set[split, index] = stretches_of(judge, list(islice(remaining, summary.pairs)))
    return by_set


def stretches_of(judge: Judge, pairs: Sequence[Pair]) -> list[tuple[int, int]]:
    """The first and last pair of each shifted stretch, from 1."""
    verdicts = judge(pairs)
    stretches = find_misaligned([verdicts]).stretches
    # A set from another field, or in another spelling, looks misaligned to the dictionary too.
    if stretches and (verdicts[0] > 1).mean() < _LEAST_UNDERSTOOD_SHARE:
        stretches = [stretch for stretch in stretches if _fits_if_moved(judge, pairs, stretch)]
    return [(stretch.start + 1, stretch.stop) for stretch in stretches]


def _fits_if_moved(judge: Judge, pairs: Sequence[Pair], stretch: range) -> bool:
    """Whether the stretch's sources are translated by the targets some lines away."""
    places = stretch[:: math.ceil(len(stretch) / _TRIED_PAIRS)]
    for shift in range(-_LONGEST_SHIFT, _LONGEST_SHIFT + 1):
        moved = [(pairs[n][0], pairs[(n + shift) % len(pairs)][1]) for n in places]
        evidence, _, _ = judge(moved)
        if evidence.mean() > 0:
            return True
    return False
