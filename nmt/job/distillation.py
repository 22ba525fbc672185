"""Sequence-level distillation (Kim and Rush, 2016): a teacher rewrites the corpus's targets.

A teacher words the same thing in the same way each time. So a student that learns its translations
finds a good one word by word, without a beam. They are stored part by part, so a stop loses little.
"""

import math
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice, pairwise, zip_longest
from pathlib import Path

import numpy as np

from nmt.config.options import LoadOptions, Options
from nmt.config.settings import Settings
from nmt.data.directions import name_of
from nmt.data.id_store import write_id_store
from nmt.data.pairs import IdPair, Pair
from nmt.job import recipe
from nmt.job.prepare import Prepared, PreparedDirection
from nmt.search.query import Query
from nmt.store.model_files import ModelFiles
from nmt.store.run_dir import RunDir, SyntheticPart
from nmt.system.checksums import seal, verify
from nmt.system.console import log
from nmt.system.files import atomically
from nmt.translation.loading import LoadedModel, engine_for, open_models

_PAIRS_IN_A_PART = 2000
_SECONDS_BETWEEN_NOTICES = 60


def distil(run: RunDir, settings: Settings, prepared: Prepared) -> tuple[Prepared, float]:
    """The corpus with the teacher's translations, and the seconds of the budget that they took."""
    last = _translate(run, settings, prepared)
    directions = [
        replace(each, ids_folder=_encode(run, settings, prepared, each))
        for each in prepared.directions
    ]
    log.info(f"Training on the teacher's translations. They are in {run.synthetic}.")
    return replace(prepared, directions=directions), last.seconds


def _translate(run: RunDir, settings: Settings, prepared: Prepared) -> SyntheticPart:
    """Translate the parts that are missing, until the corpus or its share of the time ends."""
    done, left, part = 0, sum(len(each.train) for each in prepared.directions), None
    for part in run.synthetic_parts():
        done, left = done + 1, left - len(part.pairs)
    if part and part.is_last:
        return part
    teacher, seconds = _open(run, settings), part.seconds if part else 0.0
    limit, noticed = 60 * recipe.TEACHER_SHARE * (settings.train.max_minutes or math.inf), seconds
    log.info(f"The teacher translates {left:,} training sentences.")
    for number, (each, rows) in enumerate(islice(_work(prepared), done, None), done + 1):
        started = time.monotonic()
        own = each.train.sentences(np.array(rows))
        pairs = _rewritten(teacher.towards(*each.languages), own)
        seconds, left = seconds + time.monotonic() - started, left - len(pairs)
        is_last = not left or seconds >= limit
        part = SyntheticPart(
            direction=each.languages, seconds=seconds, is_last=is_last, pairs=pairs
        )
        run.write_synthetic(number, part)
        if is_last:
            break
        if seconds - noticed > _SECONDS_BETWEEN_NOTICES:
            log.info(f"{left:,} are left.")
            noticed = seconds
    if left:
        log.warning(
            f"The budget leaves the teacher no time for the last {left:,} pairs, which keep their "
            "own targets. A new run with a larger budget would give a better student."
        )
    assert part
    return part


def _open(run: RunDir, settings: Settings) -> LoadedModel:
    """On CTranslate2 the teacher runs in int8, which is much faster and about as good."""
    members = list(map(ModelFiles.read, run.teachers(settings)))
    options = LoadOptions(device=settings.device, engine="auto")
    if engine_for(members, options) == "auto":
        options = options.model_copy(update={"precision": "int8"})
    return open_models(members, options, settings.data.cache_dir)


def _work(prepared: Prepared) -> Iterator[tuple[PreparedDirection, range]]:
    """The directions take turns, so that each gets its share even if the time runs out."""

    def parts(each: PreparedDirection) -> Iterator[tuple[PreparedDirection, range]]:
        rows = range(len(each.train))
        return ((each, rows[n : n + _PAIRS_IN_A_PART]) for n in rows[::_PAIRS_IN_A_PART])

    return filter(None, chain.from_iterable(zip_longest(*map(parts, prepared.directions))))


def _rewritten(teacher: LoadedModel, pairs: Sequence[IdPair]) -> list[Pair]:
    """Of the beam's translations, each source gets the one most like its own target."""
    options = Options().over(teacher.config.search, teacher.search_limits)
    queries, decode, rewritten = (
        [Query(source) for source, _ in pairs],
        teacher.tokenizer.decode,
        [],
    )
    found = teacher.engine.search(queries, options)
    for query, (_, target), hypotheses in zip(queries, pairs, found, strict=True):
        ended = [ids for best in hypotheses for ids in (best.ids, *(e for e, _ in best.runners_up))]
        # One that reaches the cap has run into a loop.
        whole = [ids for ids in ended if len(ids) < query.length_cap(options)]
        rewritten.append((decode(query.source), decode(_closest(whole, target))))
    return rewritten


def _closest(candidates: Sequence[list[int]], target: list[int]) -> list[int]:
    """By the F-score of tokens and pairs of tokens. Without candidates, it is the target."""

    def ngrams(ids: list[int]) -> Counter[object]:
        return Counter(chain(ids, pairwise(ids)))

    def f_score(ids: list[int]) -> float:
        return (ngrams(ids) & wanted).total() / (len(ids) + len(target))

    wanted = ngrams(target)
    return max(candidates, key=f_score, default=target)


def _encode(run: RunDir, settings: Settings, prepared: Prepared, own: PreparedDirection) -> Path:
    def pairs() -> Iterator[Pair]:
        count, decode = 0, prepared.tokenizer.decode
        for part in run.synthetic_parts():
            if part.direction == own.languages:
                count += len(part.pairs)
                yield from part.pairs
        for start in range(count, len(own.train), _PAIRS_IN_A_PART):
            rows = np.arange(start, min(start + _PAIRS_IN_A_PART, len(own.train)))
            yield from ((decode(a), decode(b)) for a, b in own.train.sentences(rows))

    folder = run.synthetic / f"ids-{name_of(own.languages)}"
    if not folder.exists():
        with atomically(folder) as partial:
            partial.mkdir()
            limit = settings.data.max_tokens
            write_id_store(partial, pairs(), own.train.corpus_sizes, prepared.tokenizer, limit)
            seal(partial)
    verify(folder)
    return folder
