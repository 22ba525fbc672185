"""CTranslate2 for plain beam and greedy search, and our own search for all else."""

import threading
from collections.abc import Callable, Sequence

from nmt.config.options import Options
from nmt.data.pairs import IdPair
from nmt.engines import Engine
from nmt.engines.ctranslate2_engine import CTranslate2Engine
from nmt.search.query import Hypothesis, Query


class AutoEngine:
    can_force_phrases = can_sample = True

    def __init__(self, fast: CTranslate2Engine, open_torch: Callable[[], Engine]) -> None:
        """Torch takes seconds to import, so it is opened only when a search needs it."""
        self.fast, self._open_torch = fast, open_torch
        self.is_cpu = fast.is_cpu
        self._torch: Engine | None = None
        self._opening = threading.Lock()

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
        # CTranslate2 has these limits too, but it would need a call for each length, and it gives
        # a blocked n-gram's probability to other tokens.
        has_limits = options.no_repeat_ngram or options.min_length_ratio
        return not (options.sample or options.n_best > 1 or has_limits or self.fast.is_forked)

    def _on_torch(self) -> Engine:
        with self._opening:
            if self.fast.is_forked and not self._torch:
                import torch

                torch.set_num_threads(1)  # OpenMP's threads do not survive a fork either
            self._torch = self._torch or self._open_torch()
            return self._torch
