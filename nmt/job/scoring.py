"""Opening a run's models as `nmt translate` would, and scoring them on test sets."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from nmt.config.options import LoadOptions
from nmt.config.settings import Direction, EngineName, Precision, Settings
from nmt.data.pairs import Pair
from nmt.store.model_config import ModelConfig
from nmt.store.model_files import ModelFiles
from nmt.text.metrics import Scorer, Scores
from nmt.translation.loading import LoadedModel, open_models
from nmt.translation.translator import Translator

TestSets = Mapping[Direction, Sequence[Pair]]


class Evaluation(NamedTuple):
    hypotheses: list[str]
    scores: Scores
    seconds: float  # of translating


def options_for_test(settings: Settings, engine: EngineName | None = None) -> LoadOptions:
    # Unless the run asks for fp32, use the default of `nmt translate`, so both give the same lines.
    precision: Precision = "fp32" if settings.precision == "fp32" else "auto"
    return LoadOptions(device=settings.device, precision=precision, engine=engine)


def open_for_test(
    folder: Path,
    settings: Settings,
    directions: Sequence[Direction],
    engine: EngineName | None = None,
) -> LoadedModel:
    """The model with the run's search settings, and by default on the run's engine."""
    files = replace(ModelFiles.read(folder), config=ModelConfig.of(settings, directions))
    return open_models([files], options_for_test(settings, engine), settings.data.cache_dir)


def evaluate(model: LoadedModel, settings: Settings, sets: TestSets) -> list[Evaluation]:
    protect, results = not settings.score.follows_a_paper, []
    for direction, pairs in sets.items():
        sources, references = zip(*pairs, strict=True)
        started = time.perf_counter()
        found = Translator(model, *direction).n_best(sources, 1, split=False, protect=protect)
        seconds = time.perf_counter() - started
        hypotheses, scorer = [best.text for (best,) in found], Scorer([references], direction[1])
        scores = scorer.scores(hypotheses, settings.score.tokenized)
        results.append(Evaluation(hypotheses, scores, seconds))
    return results
