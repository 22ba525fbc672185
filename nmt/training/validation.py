"""Perplexity and greedy scores of the model in training. Each process takes some pairs."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from statistics import fmean
from typing import NamedTuple

import numpy as np
import torch

from nmt.config.settings import MAX_SEGMENT_TOKENS, Direction, Metric
from nmt.data.batch import Batch
from nmt.data.batching import micro_batches
from nmt.data.id_store import EncodedPairs, Side
from nmt.data.pairs import Pair
from nmt.device import Runtime
from nmt.store.model_dir import StoredModel
from nmt.system.workers import chunked
from nmt.text.metrics import Scorer
from nmt.training.distributed import ProcessGroup
from nmt.training.loss import CrossEntropy
from nmt.training.schedule import Validation
from nmt.translation.attention import Inspection
from nmt.translation.loading import on_torch
from nmt.translation.translator import Translator

_MAX_LOG_PERPLEXITY = 50.0
_BATCH_TOKENS = 2048
_EXAMPLE_TOKENS = 40
# With several directions, a validation takes evenly spread pairs of each.
MOST_PAIRS, _LEAST_PAIRS_OF_A_DIRECTION = 2000, 100


class Chunk(NamedTuple):
    """The pairs that one process evaluates between two checks for a stop signal."""

    translator: Translator  # for their direction
    indices: list[int]
    batches: list[Batch]


class ChunkResult(NamedTuple):
    translations: dict[int, str]  # by the pair's index
    cross_entropy: float
    tokens: int


class Validator:
    def __init__(
        self,
        live: StoredModel,
        by_direction: Mapping[Direction, Sequence[Pair]],
        runtime: Runtime,
        group: ProcessGroup,
        metric: Metric = "bleu",
        micro_batch_tokens: int = _BATCH_TOKENS,
        *,
        lowercase: bool = False,
    ) -> None:
        """With `lowercase`, translations and references are scored as lower-cased Moses tokens."""
        self.live, self.runtime, self.group, self.metric = live, runtime, group, metric
        self.batch_tokens, loaded = (
            min(micro_batch_tokens, _BATCH_TOKENS),
            on_torch([live], runtime),
        )
        self.pairs, self.chunks, self.scorers = list[Pair](), list[Chunk](), dict[range, Scorer]()
        rank, world_size = group.rank, group.world_size
        for (source_lang, target_lang), pairs in by_direction.items():
            if len(by_direction) > 1:
                most = max(MOST_PAIRS // len(by_direction), _LEAST_PAIRS_OF_A_DIRECTION)
                pairs = pairs[:: math.ceil(len(pairs) / most)]
            places = range(len(self.pairs), len(self.pairs) + len(pairs))
            self.pairs += pairs
            references = [reference for _, reference in pairs]
            self.scorers[places] = Scorer([references], target_lang, lowercase=lowercase)
            translator = Translator(loaded, source_lang, target_lang)
            # Several processes take small chunks, so that all soon learn of a signal to one.
            at_once = len(pairs) if world_size == 1 else world_size * runtime.search_sentences
            for indices in chunked(sorted(places, key=lambda n: len(self.pairs[n][0])), at_once):
                self.chunks.append(self._chunk(translator, indices[rank::world_size]))

    def _chunk(self, translator: Translator, indices: list[int]) -> Chunk:
        model = translator._model
        sources = map(model.tagged, model.encode_sources(self.pairs[n][0] for n in indices))
        targets = model.encode_targets(self.pairs[index][1] for index in indices)
        sides = zip(sources, targets, strict=True)
        fitting = [pair for pair in sides if max(map(len, pair)) <= MAX_SEGMENT_TOKENS]
        pairs = EncodedPairs(Side.of([a for a, _ in fitting]), Side.of([b for _, b in fitting]))
        batches = micro_batches(pairs, np.arange(len(pairs)), self.batch_tokens)
        return Chunk(translator, indices, list(batches))

    def evaluate(self, chunk: Chunk) -> ChunkResult:
        sources, runtime = [self.pairs[index][0] for index in chunk.indices], self.runtime
        with self._evaluation_mode():
            found = chunk.translator.n_best(sources, 1, beam=1, split=False, protect=False)
            cross_entropy = sum(
                CrossEntropy()(self.live.model, batch.to(runtime.device), runtime).cross_entropy
                for batch in chunk.batches
            )
        by_index = {index: best.text for index, (best,) in zip(chunk.indices, found, strict=True)}
        tokens = sum(batch.target_tokens for batch in chunk.batches)
        return ChunkResult(by_index, float(cross_entropy), tokens)

    def score(self, step: int, own: list[ChunkResult]) -> tuple[Validation, list[str]]:
        """Combine the results of all processes. Returns the scores and the translations."""
        results = list(chain.from_iterable(self.group.all_gather(own)))
        by_index = {index: text for each in results for index, text in each.translations.items()}
        translations = [by_index[index] for index in range(len(self.pairs))]
        tokens = sum(each.tokens for each in results)
        mean = sum(each.cross_entropy for each in results) / tokens if tokens else math.inf
        perplexity = math.exp(min(_MAX_LOG_PERPLEXITY, mean))
        scores = {
            name: fmean(
                getattr(scorer, name)(translations[places.start : places.stop])
                for places, scorer in self.scorers.items()
            )
            for name in {"bleu", self.metric} - {"perplexity"}
        }
        return Validation(step=step, perplexity=perplexity, **scores), translations

    def example_attention(self) -> Inspection | None:
        """The attention on the first short pair, so that the pictures of all steps compare."""
        first_direction = self.pairs[: len(next(iter(self.scorers)))]
        for pair in first_direction if self.group.rank == 0 else []:
            if all(0 < len(ids) <= _EXAMPLE_TOKENS for ids in self.live.tokenizer.encode(pair)):
                with self._evaluation_mode():
                    return self.chunks[0].translator._attention(*pair)
        return None

    @contextmanager
    def _evaluation_mode(self) -> Iterator[None]:
        self.live.model.eval()
        try:
            with torch.no_grad():
                yield
        finally:
            self.live.model.train()
