"""Perplexity and greedy scores of the model in training. Each process takes some pairs."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from itertools import chain
from statistics import fmean
from typing import NamedTuple

import numpy as np
import torch

from nmt.config.options import Options
from nmt.config.parts import is_plugin
from nmt.config.settings import MAX_SEGMENT_TOKENS, Direction, TrainSettings
from nmt.corpus.pairs import Pair
from nmt.data.batch import Batch
from nmt.data.batching import micro_batches
from nmt.data.id_store import EncodedPairs, Side
from nmt.device import Runtime
from nmt.engines.torch_engine import TorchEngine
from nmt.models.base import TranslationModel
from nmt.store.model_config import ModelConfig
from nmt.system.progress_bar import Bar, progress_bar
from nmt.system.workers import chunked
from nmt.text.line_metric import LineMetric
from nmt.text.metrics import Scorer
from nmt.text.tokenizer import Tokenizer
from nmt.training.distributed import ProcessGroup
from nmt.training.objectives import TeacherForcing
from nmt.training.progress import Validation
from nmt.translation.attention import Inspection, inspect
from nmt.translation.loaded_model import LoadedModel
from nmt.translation.pipeline import Pipeline

_MAX_LOG_PERPLEXITY = 50.0
_BATCH_TOKENS = 2048
_EXAMPLE_TOKENS = 40
_GREEDY = Options(beam=1, split=False, protect=False)
# With several directions, a validation takes evenly spread pairs of each.
MOST_PAIRS = 2000
_LEAST_PAIRS_OF_A_DIRECTION = 100


class Chunk(NamedTuple):
    """The pairs that one process evaluates between two checks for a stop signal."""

    pipeline: Pipeline  # for their direction
    indices: list[int]
    batches: list[Batch]


class ChunkResult(NamedTuple):
    translations: dict[int, str]  # by the pair's index
    cross_entropy: float
    tokens: int


class Validator:
    def __init__(
        self,
        model: TranslationModel,
        config: ModelConfig,
        tokenizer: Tokenizer,
        by_direction: Mapping[Direction, Sequence[Pair]],
        runtime: Runtime,
        group: ProcessGroup,
        settings: TrainSettings,
        micro_batch_tokens: int = _BATCH_TOKENS,
    ) -> None:
        self.model = model
        self.tokenizer = tokenizer
        self.runtime = runtime
        self.group = group
        self.settings = settings
        self.batch_tokens = min(micro_batch_tokens, _BATCH_TOKENS)
        self.engine = TorchEngine([model], tokenizer, runtime, config.has_plugins)
        loaded = LoadedModel(config, tokenizer, self.engine)
        self.pairs: list[Pair] = []
        self.chunks: list[Chunk] = []
        self.scorers: dict[range, Scorer] = {}
        for direction, pairs in by_direction.items():
            most = settings.valid_pairs or len(pairs)
            if len(by_direction) > 1:
                most = min(most, max(MOST_PAIRS // len(by_direction), _LEAST_PAIRS_OF_A_DIRECTION))
            pairs = pairs[:: math.ceil(len(pairs) / most)]
            self._add(Pipeline.of(loaded.towards(*direction)).using(_GREEDY), pairs)

    def _add(self, pipeline: Pipeline, pairs: Sequence[Pair]) -> None:
        places = range(len(self.pairs), len(self.pairs) + len(pairs))
        self.pairs += pairs
        references = [reference for _, reference in pairs]
        lowercase = self.settings.valid_lowercase
        self.scorers[places] = Scorer([references], pipeline.direction[1], lowercase=lowercase)
        # Several processes take small chunks, so that all soon learn of a signal to one.
        size = self.group.world_size
        at_once = len(pairs) if size == 1 else size * self.runtime.search_sentences
        for indices in chunked(sorted(places, key=lambda n: len(self.pairs[n][0])), at_once):
            self.chunks.append(self._chunk(pipeline, indices[self.group.rank :: size]))

    def _chunk(self, pipeline: Pipeline, indices: list[int]) -> Chunk:
        model = pipeline.model
        sources = model.encode_sources(self.pairs[index][0] for index in indices)
        targets = model.encode_targets(self.pairs[index][1] for index in indices)
        sides = map(model.tags.added_to, zip(sources, targets, strict=True))
        fitting = [pair for pair in sides if max(map(len, pair)) <= MAX_SEGMENT_TOKENS]
        pairs = EncodedPairs(Side.of([a for a, _ in fitting]), Side.of([b for _, b in fitting]))
        batches = micro_batches(pairs, np.arange(len(pairs)), self.batch_tokens)
        return Chunk(pipeline, indices, list(batches))

    def progress_bar(self) -> AbstractContextManager[Bar]:
        tokens = sum(len(batch.source.ids) for chunk in self.chunks for batch in chunk.batches)
        return progress_bar("Validating", tokens, "source tokens")

    def evaluate(self, chunk: Chunk) -> ChunkResult:
        sources = [self.pairs[index][0] for index in chunk.indices]
        objective = TeacherForcing.smoothed(0.0)
        with self._evaluation_mode():
            if chunk is self.chunks[0]:  # a part that starts at zero may have an effect by now
                self.engine.choose_decoding()
            n_best = chunk.pipeline.translate(sources)
            cross_entropy = sum(
                objective(self.model, batch.to(self.runtime.device), self.runtime).cross_entropy
                for batch in chunk.batches
            )
        by_index = {index: best.text for index, (best,) in zip(chunk.indices, n_best, strict=True)}
        tokens = sum(batch.target_tokens for batch in chunk.batches)
        return ChunkResult(by_index, float(cross_entropy), tokens)

    def validate(self, step: int) -> Validation:
        with self.progress_bar():
            return self.score(step, list(map(self.evaluate, self.chunks)))[0]

    def score(self, step: int, of_this_rank: list[ChunkResult]) -> tuple[Validation, list[str]]:
        """Combine the results of all processes. Returns the scores and the translations."""
        results = list(chain.from_iterable(self.group.all_gather(of_this_rank)))
        by_index = {
            index: text for result in results for index, text in result.translations.items()
        }
        translations = [by_index[index] for index in range(len(self.pairs))]
        tokens = sum(result.tokens for result in results)
        mean = sum(result.cross_entropy for result in results) / tokens if tokens else math.inf
        perplexity = math.exp(min(_MAX_LOG_PERPLEXITY, mean))
        metric = self.settings.select_by
        scores = {
            name: fmean(
                getattr(scorer, name)(translations[places.start : places.stop])
                for places, scorer in self.scorers.items()
            )
            for name in {"bleu", metric} & {"bleu", "chrf", "chrfpp"}
        }
        if is_plugin(metric):
            measure = LineMetric(metric, self.settings.select_by_args)
            sources, references = zip(*self.pairs, strict=True)
            mean = measure.mean(sources, translations, references) if self.group.rank == 0 else 0.0
            scores["metric"] = self.group.broadcast(mean)
        return Validation(step=step, perplexity=perplexity, **scores), translations

    def example_attention(self) -> Inspection | None:
        """The attention on the first short pair, so that the pictures of all steps compare."""
        first_direction = self.pairs[: len(next(iter(self.scorers)))]
        for pair in first_direction if self.group.rank == 0 else []:
            if all(0 < len(ids) <= _EXAMPLE_TOKENS for ids in self.tokenizer.encode(pair)):
                with self._evaluation_mode():
                    return inspect(self.chunks[0].pipeline.model, *pair)
        return None

    @contextmanager
    def _evaluation_mode(self) -> Iterator[None]:
        self.model.eval()
        try:
            with torch.no_grad():
                yield
        finally:
            self.model.train()
