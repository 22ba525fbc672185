"""Ids in, ids out: our own search on torch, or CTranslate2."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Protocol

from nmt.config.options import Options
from nmt.corpus.pairs import IdPair
from nmt.search.query import Hypothesis, Query
from nmt.text.tags import Tags


class Engine(Protocol):
    can_force_phrases: bool

    @property
    def is_cpu(self) -> bool:
        """Whether it computes on the CPU."""

    def unsupported(self, options: Options) -> list[str]:
        """The names of the options in use that it cannot follow."""

    def search(self, queries: Sequence[Query], options: Options) -> list[list[Hypothesis]]:
        """Each query's `n_best` hypotheses: best first, or in the order they were sampled."""

    def score(self, pairs: Sequence[IdPair], batch_size: int | None) -> list[list[float]]:
        """The log-probability of each token of each target, and of its EOS."""

    def parallel_searches(self, options: Options) -> int:
        """How many calls to `search` should run at once, so that it never waits for text."""


class TaggedEngine:
    """Starts each source and target with a direction's tags, so that no other code meets them."""

    def __init__(self, engine: Engine, tags: Tags) -> None:
        self.engine = engine
        self.tags = tags
        self.can_force_phrases = engine.can_force_phrases

    @property
    def is_cpu(self) -> bool:
        return self.engine.is_cpu

    def unsupported(self, options: Options) -> list[str]:
        return self.engine.unsupported(options)

    def search(self, queries: Sequence[Query], options: Options) -> list[list[Hypothesis]]:
        return self.engine.search([replace(query, tags=self.tags) for query in queries], options)

    def score(self, pairs: Sequence[IdPair], batch_size: int | None) -> list[list[float]]:
        scores = self.engine.score(list(map(self.tags.added_to, pairs)), batch_size)
        return [log_probs[len(self.tags.target) :] for log_probs in scores]

    def parallel_searches(self, options: Options) -> int:
        return self.engine.parallel_searches(options)


def batches_by_size(sizes: Sequence[int], room: int, most: int | None) -> Iterator[list[int]]:
    """Group the indices of items of similar size, largest first.

    A batch has at most `most` items. Padded to its largest, they fit `room`, unless it has one.
    """
    order = sorted(range(len(sizes)), key=lambda index: -sizes[index])
    start = 0
    while start < len(order):
        fitting = max(1, room // sizes[order[start]])
        batch = order[start : start + min(fitting, most or fitting)]
        yield batch
        start += len(batch)
