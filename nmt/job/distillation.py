"""Sequence-level distillation (Kim and Rush, 2016): a teacher translates the corpus's sources.

A teacher words the same thing in the same way each time. So a student that learns its translations
finds a good one word by word, without a beam.
"""

import math
from dataclasses import replace

import numpy as np

from nmt.config.options import LoadOptions, Options
from nmt.config.settings import Direction, Settings
from nmt.data.id_store import EncodedPairs, Integers, encode_pairs
from nmt.data.pairs import IdPair, Pair
from nmt.job import recipe
from nmt.job.prepare import Prepared
from nmt.job.synthetic import pairs_of, write_parts
from nmt.search.query import Query
from nmt.store.model_files import ModelFiles
from nmt.store.run_dir import RunDir
from nmt.system.console import log
from nmt.translation.loading import LoadedModel, engine_for, open_models

_MOST_PAIRS = 2_000_000  # in each direction, since synthetic pairs are held in memory


def distil(run: RunDir, settings: Settings, prepared: Prepared) -> tuple[list[EncodedPairs], float]:
    """Each direction's synthetic pairs, and the seconds of the budget that they have taken."""
    real = {each.languages: each.train for each in prepared.directions}
    # In random order, so that the pairs for which there is time are a fair sample.
    rows = {
        direction: np.random.RandomState(0).permutation(len(pairs))[:_MOST_PAIRS].tolist()
        for direction, pairs in real.items()
    }
    parts = run.read_synthetic()
    if not (parts and parts[-1].is_last):
        teacher = _open_teacher(run, settings)

        def translate(direction: Direction, some: list[int]) -> list[Pair]:
            pairs = real[direction].sentences(np.array(some))
            return _synthetic_pairs(teacher.towards(*direction), pairs)

        log.info(f"The teacher translates {sum(map(len, rows.values())):,} training sentences.")
        limit = 60 * recipe.TEACHER_SHARE * (settings.train.max_minutes or math.inf)
        write_parts(run, rows, translate, parts, parts[-1].seconds if parts else 0, limit)

    synthetic, most = [], settings.data.max_tokens
    for direction, own in real.items():
        pairs = pairs_of(parts, direction)
        encoded, fits, _ = encode_pairs(pairs, prepared.tokenizer, most)
        kept = np.array(rows[direction][: len(pairs)], int)[np.frombuffer(fits, bool)]
        synthetic.append(_by_corpus(encoded, kept, own))
    count = sum(map(len, synthetic))
    log.info(f"Training on {count:,} of the teacher's translations too, from {run.synthetic}.")
    return synthetic, parts[-1].seconds


def _open_teacher(run: RunDir, settings: Settings) -> LoadedModel:
    """On CTranslate2 the teacher runs in int8, which is faster and about as good."""
    members = list(map(ModelFiles.read, run.teachers(settings)))
    options = LoadOptions(device=settings.device, engine="auto")
    if engine_for(members, options) == "auto":
        options = options.model_copy(update={"precision": "int8"})
    return open_models(members, options, settings.data.cache_dir)


def _synthetic_pairs(teacher: LoadedModel, pairs: list[IdPair]) -> list[Pair]:
    """The teacher's own search, without checks. Where it runs into a loop, the target stays."""
    options = Options().over(teacher.config.search, teacher.search_limits)
    queries, decode = [Query(source) for source, _ in pairs], teacher.tokenizer.decode
    found, synthetic = teacher.engine.search(queries, options), []
    for query, (source, target), hypotheses in zip(queries, pairs, found, strict=True):
        whole = (each.ids for each in hypotheses if len(each.ids) < query.length_cap(options))
        synthetic.append((decode(source), decode(next(whole, target))))
    return synthetic


def _by_corpus(synthetic: EncodedPairs, rows: Integers, real: EncodedPairs) -> EncodedPairs:
    """Group the pairs by the corpus of their `rows` in `real`, so that its weight applies."""
    corpora = np.searchsorted(np.cumsum(real.corpus_sizes), rows, side="right")
    sizes = np.bincount(corpora, minlength=len(real.corpus_sizes)).tolist()
    return replace(synthetic.take(np.argsort(rows)), corpus_sizes=sizes)
