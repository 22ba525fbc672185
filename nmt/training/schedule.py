"""The budget, the learning rate schedule over it, and how far a run has come in it."""

import math
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from nmt.config.settings import Metric, OptimSettings
from nmt.data.batching import Position
from nmt.store.run_dir import ParentScores, TrainingResults, ValidMetrics, ValidScores
from nmt.text.metrics import METRIC_NAMES

PAPER_WARMUP_STEPS = 4000
WARMUP_SHARE = 0.08
DECAY_SHARE = 0.6


def stored_as(name: str) -> Any:
    """The name that a field has in checkpoints, which a rename in the code must not change."""
    return Field(validation_alias=name, serialization_alias=name)


class Phase(BaseModel):
    """The part of a run under one budget. Changing the budget starts a new phase."""

    model_config = ConfigDict(populate_by_name=True)

    max_steps: int | None = None
    max_minutes: float | None = None
    first_step: int = 0
    first_second: float = 0.0
    first_learning_rate: Annotated[float, stored_as("first_rate")] = 0.0  # where the last ended

    def fraction_done(self, steps: float, seconds: float) -> float:
        """How much of this phase's budget is spent, from 0 to 1, by the nearer limit."""
        fractions = []
        if self.max_steps is not None:
            fractions.append(_fraction(steps, self.first_step, self.max_steps))
        if self.max_minutes is not None:
            fractions.append(_fraction(seconds, self.first_second, 60 * self.max_minutes))
        return max(fractions)


def _fraction(now: float, start: float, end: float) -> float:
    return 1.0 if now >= end else (now - start) / (end - start)


def learning_rate(settings: OptimSettings, phase: Phase, step: int, seconds: float) -> float:
    """The learning rate of update `step`, counted from 1, which starts at `seconds`."""
    if settings.schedule == "inverse_sqrt":
        # Equation 3, whose peak is (d_model * warmup) ** -0.5.
        warmup = PAPER_WARMUP_STEPS if settings.warmup_steps is None else settings.warmup_steps
        warmup = max(warmup, 1)
        return settings.lr * min(step / warmup, math.sqrt(warmup / step))

    # Warm up, hold, then fall to zero at the end of the budget.
    done = phase.fraction_done(step - 0.5, seconds)
    if settings.warmup_steps is None:
        warmed = done / WARMUP_SHARE
    else:
        warmed = (step - phase.first_step) / max(settings.warmup_steps, 1)
    rising = phase.first_learning_rate + (settings.lr - phase.first_learning_rate) * min(warmed, 1)
    return min(rising, settings.lr * (1 - done) / DECAY_SHARE)


class Validation(ValidMetrics):
    step: int

    def __str__(self) -> str:
        scores = ((label, getattr(self, name)) for name, label in METRIC_NAMES.items())
        return ", ".join(f"{label} {score:.2f}" for label, score in scores if score is not None)

    @property
    def scores(self) -> ValidScores:
        return ValidScores(**self.model_dump(exclude={"step"}))


class Progress(BaseModel):
    """How far a run has come. With the weights and the optimiser's state, it is a checkpoint."""

    model_config = ConfigDict(populate_by_name=True)

    phase: Annotated[Phase, stored_as("leg")]
    step: int = 0
    position: Position = Position()
    learning_rate: Annotated[float, stored_as("rate")] = 0.0
    target_tokens: int = 0
    seconds: float = 0.0  # what the time budget counts
    train_seconds: float = 0.0  # in updates alone
    validation_seconds: float = 0.0  # how long the last validation took
    validated_step: int = 0
    parent: Validation | None = None  # of the weights that fine-tuning starts from
    best: Validation | None = None
    lowest_perplexity: float | None = None
    stale_validations: int = 0  # in a row without a gain
    resumed_from: list[int] = []

    @property
    def fraction_done(self) -> float:
        return self.phase.fraction_done(self.step, self.committed_seconds)

    @property
    def committed_seconds(self) -> float:
        """The time spent, plus the time that is reserved for the final validation."""
        return self.seconds + self.validation_seconds

    @property
    def last_validation_is_near(self) -> bool:
        """Whether the time budget ends so soon that only the final validation should run."""
        if self.phase.max_minutes is None or not self.validation_seconds:
            return False
        return 60 * self.phase.max_minutes - self.committed_seconds < 10 * self.validation_seconds

    def note_validation(self, validation: Validation, metric: Metric = "bleu") -> bool:
        """Record a validation. Returns whether it is the best so far.

        A new lowest perplexity also resets early stopping, because BLEU can stay flat at first.
        """
        self.validated_step = validation.step
        if validation.step == 0:
            self.parent = validation
            return False
        best, lowest = self.best, self.lowest_perplexity
        is_best = best is None or validation.rank(metric) > best.rank(metric)
        is_lowest = lowest is None or validation.perplexity < lowest
        if is_best:
            self.best = validation
        if is_lowest:
            self.lowest_perplexity = validation.perplexity
        # An extended run gets worse while its learning rate is high again. That does not count.
        is_rewarming = self.phase.first_step > 0 and self.fraction_done < 1 - DECAY_SHARE
        is_stale = not (is_best or is_lowest or is_rewarming)
        self.stale_validations = self.stale_validations + 1 if is_stale else 0
        return is_best

    def set_budget(self, max_steps: int | None, max_minutes: float | None) -> None:
        if (max_steps, max_minutes) != (self.phase.max_steps, self.phase.max_minutes):
            self.phase = Phase(
                max_steps=max_steps,
                max_minutes=max_minutes,
                first_step=self.step,
                first_second=self.seconds,
                first_learning_rate=self.learning_rate,
            )
            self.stale_validations, self.lowest_perplexity = 0, None

    def results(self, processes: int, metric: Metric) -> TrainingResults:
        assert self.best is not None
        return TrainingResults(
            steps=self.step,
            target_tokens=self.target_tokens,
            seconds=round(self.seconds, 2),
            train_seconds=round(self.train_seconds, 2),
            processes=processes,
            resumed_from=self.resumed_from,
            weights=f"best validation {METRIC_NAMES[metric]}, step {self.best.step}",
            valid=self.best.scores,
            parent=ParentScores(valid=self.parent.scores) if self.parent else None,
        )
