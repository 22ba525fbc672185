"""The end of a run that averages: its snapshots' mean takes the place of its best weights."""

import logging
from collections.abc import Sequence
from typing import Any

from nmt.config.settings import Settings
from nmt.data.pairs import Pair
from nmt.device import Runtime
from nmt.model_dir import StoredModel
from nmt.run_dir import RunDir
from nmt.training.snapshots import Snapshots, describe_average
from nmt.training.team import Team
from nmt.training.validation import Validator

log = logging.getLogger(__name__)


def average_snapshots(
    run: RunDir, settings: Settings, valid: Sequence[Pair], last_step: int
) -> dict[str, Any]:
    """Returns what this changes in the run's results."""
    snapshots = Snapshots(run.snapshots)
    steps = [step for step in snapshots.steps() if step <= last_step]
    if len(steps) < settings.train.average_last:
        log.warning(
            f"train.average_last={settings.train.average_last}, but the run took {len(steps)} "
            f"snapshots: one every train.save_every={settings.train.save_every} steps."
        )
    if not (steps and settings.train.average_last):
        return {}
    stored = StoredModel.load(run.model)
    snapshots.load_average(steps, stored)
    stored.save(run.model)
    runtime = Runtime.for_training(settings.device, settings.precision)
    validator = Validator(stored, valid, settings.data, runtime, Team())
    scores, _ = validator.score(last_step, list(map(validator.examine, validator.parts)))
    weights = describe_average(steps)
    log.info(f"Validation of {weights}: BLEU {scores.bleu:.2f}, perplexity {scores.perplexity:.2f}")
    return {"weights": weights, "valid": scores.model_dump(exclude={"step"})}
