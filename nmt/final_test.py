"""The end of a run: translate the test set with the best weights, and score it."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from nmt.config.settings import Precision, Settings
from nmt.data.text_store import TextStore
from nmt.device import Runtime
from nmt.engines.opening import on_torch
from nmt.files import write_lines
from nmt.metrics import Scorer, Scores
from nmt.model_config import CONFIG, ModelConfig
from nmt.model_dir import StoredModel
from nmt.run_dir import RunDir
from nmt.translation.translator import Translator

log = logging.getLogger(__name__)


def score_test_set(run: RunDir, settings: Settings, text: TextStore) -> dict[str, Any]:
    """The search settings that it uses become the model's defaults."""
    sources, references = zip(*text.evaluation_pairs("test"), strict=True)
    log.info(f"Translating {len(sources):,} test sentences with beam {settings.search.beam}.")
    hypotheses, scores = _examine(run.model, settings, sources, references)
    for path, lines in zip(run.test_files, (sources, references, hypotheses), strict=True):
        write_lines(path, lines)
    ModelConfig.of(settings).write(run.model / CONFIG)
    published = settings.score.model_dump(exclude={"tokenized"}, exclude_none=True)
    held_out = "test" in text.summary.held_out
    return {**scores.as_dict(), **published, "pairs": len(sources), "held_out": held_out}


def score_parent(run: RunDir, settings: Settings, text: TextStore) -> dict[str, Any]:
    """The score before fine-tuning, with the same search."""
    log.info("Translating them with the parent too.")
    sources, references = zip(*text.evaluation_pairs("test"), strict=True)
    return _examine(run.parent, settings, sources, references)[1].as_dict()


def _examine(
    folder: Path, settings: Settings, sources: Sequence[str], references: Sequence[str]
) -> tuple[list[str], Scores]:
    stored = replace(StoredModel.load(folder), config=ModelConfig.of(settings))
    # Short of a wish for fp32, this is the default of `nmt translate`, which gives the same lines.
    precision: Precision = "fp32" if settings.precision == "fp32" else "auto"
    runtime = Runtime.for_translating(settings.device, precision)
    hypotheses = Translator(on_torch([stored], runtime)).translate(sources, split=False)
    scorer = Scorer([references], settings.data.target_lang)
    return hypotheses, scorer.scores(hypotheses, settings.score.tokenized)
