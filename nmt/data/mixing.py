"""Mixing corpora by weight. They lie end to end, so their sizes tell which pair is whose."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray


def surviving(sizes: Sequence[int], is_kept: NDArray[np.bool_]) -> list[int]:
    """Each corpus's size once some pairs are dropped."""
    return [int(part.sum()) for part in np.split(is_kept, np.cumsum(sizes)[:-1])]


def draws_of(sizes: Sequence[int], weights: Sequence[float]) -> list[int]:
    """Each corpus's pairs in an epoch, which has about as many as all corpora hold."""
    return [max(1, round(sum(sizes) * each / sum(weights))) for each in weights]


def mixed_epoch(
    sizes: Sequence[int], weights: Sequence[float], seed: int, epoch: int
) -> NDArray[np.int64]:
    """The indices of an epoch's pairs.

    Each corpus is read round and round in one shuffled order, going on where the last epoch
    stopped. So a large corpus with a small weight still comes to show all its pairs.
    """
    parts, first = [], 0
    for corpus, (size, draws) in enumerate(zip(sizes, draws_of(sizes, weights), strict=True)):
        order = np.random.default_rng([seed, corpus, size]).permutation(size)
        parts.append(first + np.resize(np.roll(order, -epoch * draws), draws))
        first += size
    return np.concatenate(parts)
