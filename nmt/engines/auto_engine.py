"""CTranslate2 for plain beam and greedy search, and our own search for all else."""

import threading
from collections.abc import Callable, Sequence

from nmt.config.options import Options
from nmt.corpus.pairs import IdPair
from nmt.engines import Engine
from nmt.engines.ctranslate2_engine import CTranslate2Engine
from nmt.search.query import Hypothesis, Query

# CTranslate2 has these too, but worse. It would need a call for each minimum length, it gives a
# blocked n-gram's probability to other tokens, and it ends an n-best search early.
_BETTER_ON_TORCH = {"min_length_ratio", "no_repeat_ngram", "n_best"}


class AutoEngine:
    can_force_phrases = True

    def __init__(self, fast: CTranslate2Engine, open_torch: Callable[[], Engine]) -> None:
        """Torch takes seconds to import, so it is opened only when a search needs it."""
        self.fast = fast
        self._open_torch = open_torch
        self.is_cpu = fast.is_cpu
        self._torch: Engine | None = None
        self._opening = threading.Lock()

    def unsupported(self, options: Options) -> list[str]:
        return []

    def search(self, queries: Sequence[Query], options: Options) -> list[list[Hypothesis]]:
        if not queries:
            return []
        is_plain = self._is_plain(options) and not any(query.phrases for query in queries)
        return (self.fast if is_plain else self._on_torch()).search(queries, options)

    def score(self, pairs: Sequence[IdPair], batch_size: int | None) -> list[list[float]]:
        return (self._on_torch() if self.fast.is_forked else self.fast).score(pairs, batch_size)

    def parallel_searches(self, options: Options) -> int:
        return self.fast.parallel_searches(options) if self._is_plain(options) else 1

    def _is_plain(self, options: Options) -> bool:
        is_better = _BETTER_ON_TORCH.isdisjoint(options.in_use())
        return is_better and not (self.fast.unsupported(options) or self.fast.is_forked)

    def _on_torch(self) -> Engine:
        with self._opening:
            if self.fast.is_forked and not self._torch:
                import torch

                torch.set_num_threads(1)  # OpenMP's threads do not survive a fork either
            self._torch = self._torch or self._open_torch()
            return self._torch
