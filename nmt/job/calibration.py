"""The fourth stage: measure on the validation set what the checks of a translation compare with."""

import math
from collections.abc import Sequence

import numpy as np

from nmt.config.options import Options
from nmt.config.settings import MAX_SEGMENT_TOKENS, Settings
from nmt.data.directions import name_of
from nmt.data.pairs import Pair
from nmt.job.prepare import Prepared
from nmt.job.test import open_for_test
from nmt.search.query import Hypothesis, Query
from nmt.store.calibration import Calibration, Thresholds, read_calibration
from nmt.store.run_dir import RunDir
from nmt.system.console import log
from nmt.text.lexicon import Lexicon
from nmt.translation.checks import length_error
from nmt.translation.loading import LoadedModel

_FEWEST_PAIRS, _MOST_PAIRS = 10, 1000
_UNSURE_SHARE = 0.01  # of the validation set


def calibrate(run: RunDir, settings: Settings, prepared: Prepared) -> None:
    log.info("Calibrating the checks on the validation set.")
    model, every = open_for_test(run.model, settings, prepared.languages), {}
    parent = read_calibration(run.parent)
    most = max(_MOST_PAIRS // len(prepared.directions), _MOST_PAIRS // 4)
    for each in prepared.directions:
        name = name_of(each.languages)
        lexicon: Lexicon | None = each.lexicon
        if settings.train.init_from:  # the model also knows its parent's words
            earlier = parent and parent.directions.get(name, parent).lexicon
            lexicon = each.lexicon.after(earlier) if earlier else None
        pairs = each.valid[:: math.ceil(len(each.valid) / most)]
        thresholds = _thresholds(model.towards(*each.languages), pairs)
        every[name] = Calibration(thresholds=thresholds, lexicon=lexicon)
    if not all(each.thresholds for each in every.values()):
        log.warning(f"The checks of length and confidence need {_FEWEST_PAIRS} validation pairs.")
    of_all = Calibration(thresholds=None, lexicon=None, directions=every)
    (of_all if len(every) > 1 else every[name]).write(run.model)


def _thresholds(model: LoadedModel, pairs: Sequence[Pair]) -> Thresholds | None:
    encoded = model.encode_sources(a for a, _ in pairs), model.encode_targets(b for _, b in pairs)
    usable = [
        (pair, ids[0])
        for pair, *ids in zip(pairs, *encoded, strict=True)
        if all(0 < len(side) <= MAX_SEGMENT_TOKENS for side in ids)
    ]
    if len(usable) < _FEWEST_PAIRS:
        return None
    pairs, sources = zip(*usable, strict=True)
    options = Options().over(model.config.search)
    found = model.engine.search([Query(ids) for ids in sources], options)
    own = [_mean(best) for hypotheses in found for best in hypotheses]
    given = list(map(_mean, model.score(sources, (target for _, target in pairs), options)))
    ratio = sum(len(target) for _, target in pairs) / sum(len(source) for source, _ in pairs)
    errors = [abs(length_error(len(source), len(target), ratio)) for source, target in pairs]
    return Thresholds(
        length_ratio=ratio,
        length_spread=np.quantile(errors, 0.9) / 1.645,  # a misaligned pair cannot move this
        unsure=np.quantile(own or given, _UNSURE_SHARE),
        unsure_if_given=np.quantile(given, _UNSURE_SHARE),
    )


def _mean(hypothesis: Hypothesis) -> float:
    return hypothesis.log_probability / (len(hypothesis.ids) + 1)
