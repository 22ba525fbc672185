"""Sequence-level distillation (Kim and Rush, 2016): a teacher translates the corpus's sources.

A teacher words the same thing in the same way each time. So a student that learns its translations
finds a good one word by word, without a beam.
"""

from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from nmt.config.options import LoadOptions, Options
from nmt.config.settings import Direction, Settings
from nmt.corpus.pairs import Pair
from nmt.data.id_store import EncodedPairs, encode_pairs
from nmt.job.synthetic_method import SyntheticMethod
from nmt.search.query import Query
from nmt.store.stored_model import StoredModel
from nmt.translation.loaded_model import LoadedModel
from nmt.translation.loading import open_models, runs_on_ctranslate2

_MOST_PAIRS = 2_000_000  # in each direction, since synthetic pairs are held in memory


class Distillation(SyntheticMethod):
    budget_share = 0.25
    inputs_name = "training sentences with the teacher"
    description = "the teacher's translations of the training text"

    @staticmethod
    def is_asked_for(settings: Settings) -> bool:
        return bool(settings.train.teacher)

    @cached_property
    def real(self) -> dict[Direction, EncodedPairs]:
        return {direction.languages: direction.train for direction in self.job.prepared.directions}

    @cached_property
    def inputs(self) -> dict[Direction, list[int]]:
        """The pairs' rows in random order, so that those for which there is time are a sample."""
        return {
            direction: np.random.RandomState(0).permutation(len(pairs))[:_MOST_PAIRS].tolist()
            for direction, pairs in self.real.items()
        }

    @property
    def initial_weights(self) -> Path:
        return self.job.run.teachers(self.job.settings)[0]

    def open_model(self) -> LoadedModel:
        """On CTranslate2 the teacher runs in int8, which is faster and about as good."""
        settings = self.job.settings
        members = list(map(StoredModel.read, self.job.run.teachers(settings)))
        options = LoadOptions(device=settings.device, engine="auto")
        if runs_on_ctranslate2(members, options, settings.data.cache_dir):
            options = options.model_copy(update={"precision": "int8"})
        return open_models(members, options, settings.data.cache_dir)

    def translate(self, model: LoadedModel, direction: Direction, inputs: list[int]) -> list[Pair]:
        """The teacher's own search, without checks. Where it runs into a loop, the target stays."""
        teacher = model.towards(*direction)
        pairs = self.real[direction].sentences(np.array(inputs))
        options = teacher.with_defaults(Options())
        queries = [Query(source) for source, _ in pairs]
        results = teacher.engine.search(queries, options)
        decode = teacher.tokenizer.decode
        synthetic = []
        for query, (source, target), n_best in zip(queries, pairs, results, strict=True):
            whole = (best.ids for best in n_best if len(best.ids) < query.length_cap(options))
            synthetic.append((decode(source), decode(next(whole, target))))
        return synthetic

    def encode(self, direction: Direction, pairs: list[Pair], translated: int) -> EncodedPairs:
        """The pairs are grouped by the corpus of their source, so that its weight applies."""
        most = self.job.settings.data.max_tokens
        encoded, fits, _ = encode_pairs(pairs, self.job.prepared.tokenizer, most)
        rows = np.array(self.inputs[direction][: len(pairs)], int)[np.frombuffer(fits, bool)]
        real_sizes = self.real[direction].corpus_sizes
        corpora = np.searchsorted(np.cumsum(real_sizes), rows, side="right")
        sizes = np.bincount(corpora, minlength=len(real_sizes)).tolist()
        return replace(encoded.take(np.argsort(rows)), corpus_sizes=sizes)
