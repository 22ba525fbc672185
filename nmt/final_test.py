"""The end of a run: translate the test set with the best weights, and score it."""

import logging
from dataclasses import replace
from typing import Any

from nmt.config.settings import Precision, Settings
from nmt.data.text_store import TextStore
from nmt.device import Runtime
from nmt.engines.torch_engine import TorchEngine
from nmt.files import write_lines
from nmt.metrics import Scorer
from nmt.model_config import CONFIG, ModelConfig
from nmt.model_dir import StoredModel
from nmt.run_dir import RunDir
from nmt.translator import Translator

log = logging.getLogger(__name__)


def score_test_set(run: RunDir, settings: Settings, text: TextStore) -> dict[str, Any]:
    """The search settings that it uses become the model's defaults."""
    sources, references = zip(*text.evaluation_pairs("test"), strict=True)
    log.info(f"Translating {len(sources):,} test sentences with beam {settings.search.beam}.")
    stored = replace(StoredModel.load(run.model), config=ModelConfig.of(settings))
    # Short of a wish for fp32, this is the default of `nmt translate`, which gives the same lines.
    precision: Precision = "fp32" if settings.precision == "fp32" else "auto"
    runtime = Runtime.for_translating(settings.device, precision)
    engine = TorchEngine(stored.model, stored.tokenizer, runtime)
    hypotheses = Translator(stored.config, stored.tokenizer, engine).translate(sources, split=False)
    for path, lines in zip(run.test_files, (sources, references, hypotheses), strict=True):
        write_lines(path, lines)
    stored.config.write(run.model / CONFIG)
    scores = Scorer([references], settings.data.target_lang).scores(
        hypotheses, settings.score.tokenized
    )
    published = settings.score.model_dump(exclude={"tokenized"}, exclude_none=True)
    held_out = "test" in text.summary.held_out
    return {**scores.as_dict(), **published, "pairs": len(sources), "held_out": held_out}
