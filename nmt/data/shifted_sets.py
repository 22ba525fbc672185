"""Finding the stretches of a validation or test set that a lost or an extra line has shifted."""

import math
from collections.abc import Sequence
from itertools import islice

from nmt.data.misalignment import Judge, find_misaligned
from nmt.data.pairs import Pair
from nmt.data.text_store import EVALUATION_SPLITS, TextStore

_READ_PAIRS = 100_000
_SAMPLE_PAIRS = 4000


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
    stretches = find_misaligned([judge(pairs)]).stretches
    return [(stretch.start + 1, stretch.stop) for stretch in stretches]
