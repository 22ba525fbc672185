"""What a translator needs from an engine."""

from collections.abc import Sequence
from typing import Protocol

from nmt.config.options import Options
from nmt.search.hypothesis import Hypothesis
from nmt.search.query import Query

IdPair = tuple[list[int], list[int]]


class Engine(Protocol):
    can_force_phrases: bool
    can_sample: bool

    def search(self, queries: Sequence[Query], options: Options) -> list[list[Hypothesis]]:
        """Each query's `n_best` hypotheses: best first, or as they were sampled."""

    def score(self, pairs: Sequence[IdPair], batch_size: int | None) -> list[list[float]]:
        """The log-probability of each token of each target, and of its EOS."""
