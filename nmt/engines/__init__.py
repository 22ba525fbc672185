"""Ids in, ids out: our own search on torch, or CTranslate2."""

from collections.abc import Iterator, Sequence
from typing import Protocol

from nmt.config.options import Options
from nmt.data.pairs import IdPair
from nmt.search.query import Hypothesis, Query


class Engine(Protocol):
    can_force_phrases: bool
    can_sample: bool

    def search(self, queries: Sequence[Query], options: Options) -> list[list[Hypothesis]]:
        """Each query's `n_best` hypotheses: best first, or in the order they were sampled."""

    def score(self, pairs: Sequence[IdPair], batch_size: int | None) -> list[list[float]]:
        """The log-probability of each token of each target, and of its EOS."""


def batches_by_size(sizes: Sequence[int], room: int, most: int | None) -> Iterator[list[int]]:
    """Group the indices of items of similar size, largest first.

    A batch has at most `most` items. Padded to its largest, they fit `room`, unless it has one.
    """
    order, start = sorted(range(len(sizes)), key=lambda index: -sizes[index]), 0
    while start < len(order):
        fitting = max(1, room // sizes[order[start]])
        batch = order[start : start + min(fitting, most or fitting)]
        yield batch
        start += len(batch)
