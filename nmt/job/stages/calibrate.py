"""Measuring on the validation set what search and the checks need to know."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from nmt.config.options import Options
from nmt.config.settings import MAX_SEGMENT_TOKENS, Settings
from nmt.corpus.directions import name_of
from nmt.corpus.pairs import Pair
from nmt.job.preparation import Prepared
from nmt.job.scoring import open_for_test
from nmt.job.search_limits import choose_limits
from nmt.job.stage import Job, Stage
from nmt.search.query import Hypothesis, Query
from nmt.store.calibration import Calibration, Quality, read_calibration
from nmt.store.run_dir import RunDir, WordCounts
from nmt.store.stored_model import StoredModel
from nmt.system.console import log, only_errors
from nmt.text.hashed_lexicon import HashedLexicon
from nmt.text.metrics import Scorer
from nmt.translation.checks.checker import length_thresholds
from nmt.translation.loaded_model import LoadedModel

_FEWEST_PAIRS = 10
_MOST_PAIRS = 1000
_UNSURE_SHARE = 0.01  # of the validation set


class Calibrate(Stage):
    def is_due(self, job: Job) -> bool:
        return job.is_prepared

    def run(self, job: Job) -> None:
        _write_probes(job.run)
        _calibrate(job.run, job.settings, job.prepared)
        job.run.write_record("word-counts", _word_counts(job.prepared))


def _word_counts(prepared: Prepared) -> WordCounts:
    """For `nmt report`. They stay out of the model directory, which may be shared."""
    by_direction = {}
    for direction in prepared.directions:
        counts = by_direction[name_of(direction.languages)] = Counter[str]()
        for word, count in direction.lexicon.target.items():
            counts[word.casefold()] += count
    is_sample = any(direction.lexicon_step > 1 for direction in prepared.directions)
    return WordCounts(by_direction=by_direction, is_sample=is_sample)


def _write_probes(run: RunDir) -> None:
    from nmt.store.weights import load_network, score_probes

    stored = StoredModel.read(run.model)
    if not stored.probes:
        score_probes(load_network(stored), len(stored.tokenizer)).write(run.model)


def _calibrate(run: RunDir, settings: Settings, prepared: Prepared) -> None:
    log.info("Calibrating the checks on the validation set.")
    model = open_for_test(run.model, settings, prepared.languages)
    every = {}
    parent = read_calibration(run.parent)
    most = max(_MOST_PAIRS // len(prepared.directions), _MOST_PAIRS // 4)
    most = min(most, settings.train.valid_pairs or most)
    for direction in prepared.directions:
        name = name_of(direction.languages)
        hashed = HashedLexicon.of(direction.lexicon)
        lexicon: HashedLexicon | None = hashed
        if settings.train.init_from:  # the model also knows its parent's words
            earlier = parent and parent.directions.get(name, parent).lexicon
            lexicon = hashed.after(earlier) if earlier else None
        pairs = direction.valid[:: math.ceil(len(direction.valid) / most)]
        every[name] = _measure(model.towards(*direction.languages), pairs, settings)
        every[name].lexicon = lexicon
    if not all(calibration.thresholds for calibration in every.values()):
        log.warning(f"The checks of length and confidence need {_FEWEST_PAIRS} validation pairs.")
    of_all = Calibration(thresholds=None, lexicon=None, directions=every)
    (of_all if len(every) > 1 else every[name]).write(run.model)


def _measure(model: LoadedModel, pairs: Sequence[Pair], settings: Settings) -> Calibration:
    encoded = model.encode_sources(a for a, _ in pairs), model.encode_targets(b for _, b in pairs)
    usable = [
        (pair, ids[0])
        for pair, *ids in zip(pairs, *encoded, strict=True)
        if all(0 < len(side) <= MAX_SEGMENT_TOKENS for side in ids)
    ]
    if len(usable) < _FEWEST_PAIRS:
        return Calibration(thresholds=None, lexicon=None)
    pairs, sources = zip(*usable, strict=True)
    options = Options().over(model.config.search)
    queries = [Query(ids) for ids in sources]
    limits = None
    with model.progress_bar("Calibrating", (source for source, _ in pairs)):
        results = model.engine.search(queries, options)
    if settings.train.tune_search:
        limits, results = choose_limits(model, queries, [target for _, target in pairs], results)
    of_search = [_mean(best) for hypotheses in results for best in hypotheses]
    given = list(map(_mean, model.score(sources, (target for _, target in pairs), options)))
    thresholds = length_thresholds(pairs)
    thresholds.unsure = float(np.quantile(of_search or given, _UNSURE_SHARE))
    thresholds.unsure_if_given = float(np.quantile(given, _UNSURE_SHARE))
    texts = [model.decode(hypotheses[0].ids) if hypotheses else "" for hypotheses in results]
    references = [[target for _, target in pairs]]
    with only_errors():  # validation has warned of the same
        scorer = Scorer(
            references, model.config.target_lang, lowercase=settings.train.valid_lowercase
        )
    quality = Quality(bleu=scorer.bleu(texts), chrf=scorer.chrf(texts))
    return Calibration(thresholds=thresholds, lexicon=None, search_limits=limits, quality=quality)


def _mean(hypothesis: Hypothesis) -> float:
    return hypothesis.log_probability / (len(hypothesis.ids) + 1)
