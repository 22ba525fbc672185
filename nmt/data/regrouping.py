"""Updates whose pairs are varied ahead of time, and then grouped by length again.

Augmentation and BPE-dropout change lengths, and a GPU computes on the padding that this causes.
They are also slow Python, which would keep the training thread from launching its kernels. So
worker processes vary a pool of updates, which is then cut into as many updates of similar length.
"""

from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future
from functools import partial
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np

from nmt.data.id_store import EncodedPairs, Integers, Side, Transform
from nmt.system.workers import worker_pool

_workers_transform: Transform


class Pool(NamedTuple):
    updates: Sequence[Integers]
    seeds: Sequence[str]  # for each update's transform


def regrouped(
    pairs: EncodedPairs, transform: Transform, pools: Iterable[Pool], workers: int
) -> Generator[EncodedPairs, None, None]:
    """Yield as many updates as each pool has. The pools must not end.

    The workers vary the next pool meanwhile.
    """
    with worker_pool(workers, partial(_keep_transform, transform)) as executor:
        yield from _regrouped(executor, pairs, pools)


def _regrouped(
    executor: Executor, pairs: EncodedPairs, pools: Iterable[Pool]
) -> Iterator[EncodedPairs]:
    submitted: list[Future[EncodedPairs]] = []
    for pool, following in pairwise(pools):
        submitted += _submit(executor, pairs, pool, skipped=len(submitted))
        varied = EncodedPairs.joined([future.result() for future in submitted])
        submitted = []
        submitting = _submit(executor, pairs, following)
        for indices in _cut_by_length(varied, len(pool.updates), pool.seeds[0]):
            submitted += islice(submitting, 2)  # all at once would hold up this update
            yield varied.take(indices)


def longer_side(pairs: EncodedPairs, indices: Integers) -> Integers:
    """The lengths by which these pairs are grouped."""
    return np.maximum(pairs.source.lengths[indices], pairs.target.lengths[indices])


def _cut_by_length(pairs: EncodedPairs, count: int, seed: str) -> list[Integers]:
    """So many updates, with about equal numbers of target tokens, in a random order."""
    random = np.random.default_rng(list(seed.encode()))
    order = random.permutation(len(pairs))
    order = order[longer_side(pairs, order).argsort(kind="stable")]
    ends = np.cumsum(pairs.target.lengths[order], dtype=np.int64)
    cuts = [0]
    for number in range(1, count):
        even_cut = int(ends.searchsorted(ends[-1] * number // count, side="right"))
        # Each update gets a pair, even where one pair is longer than an update's share.
        cuts.append(min(max(even_cut, cuts[-1] + 1), len(order) - (count - number)))
    updates = np.split(order, cuts[1:])
    return [updates[index] for index in random.permutation(count)]


def _submit(
    executor: Executor, pairs: EncodedPairs, pool: Pool, skipped: int = 0
) -> Iterator[Future[EncodedPairs]]:
    for indices, seed in islice(zip(pool.updates, pool.seeds, strict=True), skipped, None):
        excerpt = EncodedPairs(_Excerpt(pairs.source, indices), _Excerpt(pairs.target, indices))
        yield executor.submit(_vary, excerpt, indices, seed)


class _Excerpt(Side):
    """Some sentences, under the indices that they have in the corpus, which a worker lacks."""

    def __init__(self, side: Side, indices: Integers) -> None:
        self._indices = np.unique(indices)
        super().__init__(*side.take(self._indices))

    def take(self, indices: Integers) -> tuple[Integers, Integers]:
        return super().take(self._indices.searchsorted(indices))


def _keep_transform(transform: Transform) -> None:
    global _workers_transform
    _workers_transform = transform


def _vary(pairs: EncodedPairs, indices: Integers, seed: str) -> EncodedPairs:
    return _workers_transform(pairs, indices, seed)
