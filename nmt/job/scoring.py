"""Opening a run's models as `nmt translate` would, and scoring them on test sets."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from nmt.config.options import LoadOptions, Options
from nmt.config.settings import Direction, EngineName, Precision, Scoring, Settings
from nmt.corpus.directions import name_of
from nmt.corpus.overlap import SeenText, columns_of
from nmt.corpus.test_sets import TestText, places_of
from nmt.store.model_config import ModelConfig
from nmt.store.scores import ModelScores, Overlap, Search
from nmt.store.stored_model import StoredModel
from nmt.text.metrics import Scorer
from nmt.translation.loaded_model import LoadedModel
from nmt.translation.loading import open_models
from nmt.translation.pipeline import Pipeline

TestSets = Mapping[Direction, TestText]


class Evaluation(NamedTuple):
    hypotheses: list[str]
    scores: ModelScores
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
    stored = replace(StoredModel.read(folder), config=ModelConfig.of(settings, directions))
    return open_models([stored], options_for_test(settings, engine), settings.data.cache_dir)


def evaluate(
    model: LoadedModel, loading: LoadOptions, settings: Settings, sets: TestSets, seen: SeenText
) -> dict[str, Evaluation]:
    """Each direction's evaluation, by its name. `loading` is how the model was opened."""
    options = Options(split=False, protect=not settings.score.follows_a_paper)
    scoring = settings.score.tokenized or scoring_for(model.config)
    evaluations = {}
    for direction, text in sets.items():
        columns = text.columns
        pipeline = Pipeline.of(model.towards(*direction)).using(options)
        started = time.perf_counter()
        with model.progress_bar(f"Testing {name_of(direction)}", columns[0]):
            n_best = pipeline.translate(columns[0])
        seconds = time.perf_counter() - started
        hypotheses = [best.text for (best,) in n_best]
        search = Search.of(pipeline.task.options, model.engine_name, loading.precision)
        score = partial(_scores, language=direction[1], scoring=scoring, search=search, seen=seen)
        scores = score(hypotheses, columns)
        scores.sets = {
            name: score(hypotheses[lines], columns_of(text.pairs[lines]))
            if len(text.sizes) > 1
            else scores.model_copy()
            for name, lines in places_of(text.sizes)
        } or None
        evaluations[name_of(direction)] = Evaluation(hypotheses, scores, seconds)
    return evaluations


def _scores(
    hypotheses: list[str],
    columns: list[list[str]],
    language: str,
    scoring: Scoring | None,
    search: Search,
    seen: SeenText,
) -> ModelScores:
    scores = Scorer(columns[1:], language).scores(hypotheses, scoring)
    return ModelScores(**dict(scores), search=search, overlap=Overlap.of(columns, seen))


def evaluate_folder(
    folder: Path, settings: Settings, sets: TestSets, seen: SeenText
) -> dict[str, Evaluation]:
    """Evaluate a run's model or its parent, with the run's search settings."""
    model = open_for_test(folder, settings, list(sets))
    return evaluate(model, options_for_test(settings), settings, sets, seen)


def mean_of(evaluations: Mapping[str, Evaluation]) -> ModelScores:
    return ModelScores.mean({name: evaluation.scores for name, evaluation in evaluations.items()})


def scoring_for(config: ModelConfig) -> Scoring | None:
    """A model that writes no capitals is also scored without them, as it is validated."""
    return "lowercase-tokenized" if config.preprocessing == "lowercase-tokenized" else None
