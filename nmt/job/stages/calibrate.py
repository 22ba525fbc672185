"""Measuring on the validation set what search and the checks need to know."""

import math
from collections.abc import Sequence

import numpy as np

from nmt.config.options import Options, SearchLimits
from nmt.config.settings import MAX_SEGMENT_TOKENS, Settings
from nmt.corpus.directions import name_of
from nmt.corpus.pairs import Pair
from nmt.job.preparation import Prepared
from nmt.job.scoring import open_for_test
from nmt.job.search_limits import choose_limits
from nmt.job.stage import Job, Stage
from nmt.search.query import Hypothesis, Query
from nmt.store.calibration import Calibration, Thresholds, read_calibration
from nmt.store.run_dir import RunDir
from nmt.store.stored_model import StoredModel
from nmt.system.console import log
from nmt.text.hashed_lexicon import HashedLexicon
from nmt.translation.checks.checker import length_error
from nmt.translation.loaded_model import LoadedModel

_FEWEST_PAIRS = 10
_MOST_PAIRS = 1000
_UNSURE_SHARE = 0.01  # of the validation set


class Calibrate(Stage):
    def run(self, job: Job) -> None:
        _write_probes(job.run)
        _calibrate(job.run, job.settings, job.prepared)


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
        thresholds, limits = _measure(model.towards(*direction.languages), pairs, settings)
        every[name] = Calibration(thresholds=thresholds, lexicon=lexicon, search_limits=limits)
    if not all(calibration.thresholds for calibration in every.values()):
        log.warning(f"The checks of length and confidence need {_FEWEST_PAIRS} validation pairs.")
    of_all = Calibration(thresholds=None, lexicon=None, directions=every)
    (of_all if len(every) > 1 else every[name]).write(run.model)


def _measure(
    model: LoadedModel, pairs: Sequence[Pair], settings: Settings
) -> tuple[Thresholds | None, SearchLimits | None]:
    encoded = model.encode_sources(a for a, _ in pairs), model.encode_targets(b for _, b in pairs)
    usable = [
        (pair, ids[0])
        for pair, *ids in zip(pairs, *encoded, strict=True)
        if all(0 < len(side) <= MAX_SEGMENT_TOKENS for side in ids)
    ]
    if len(usable) < _FEWEST_PAIRS:
        return None, None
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
    ratio = sum(len(target) for _, target in pairs) / sum(len(source) for source, _ in pairs)
    errors = [abs(length_error(len(source), len(target), ratio)) for source, target in pairs]
    thresholds = Thresholds(
        length_ratio=ratio,
        length_spread=np.quantile(errors, 0.9) / 1.645,  # a misaligned pair cannot move this
        unsure=np.quantile(of_search or given, _UNSURE_SHARE),
        unsure_if_given=np.quantile(given, _UNSURE_SHARE),
    )
    return thresholds, limits


def _mean(hypothesis: Hypothesis) -> float:
    return hypothesis.log_probability / (len(hypothesis.ids) + 1)
