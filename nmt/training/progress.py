"""The budget, how far a run has come in it, and the learning rate that follows."""

import math
from numbers import Real
from typing import NamedTuple, Self

from pydantic import BaseModel

from nmt.config.parts import SCHEDULES
from nmt.config.settings import Metric, OptimSettings, TrainSettings
from nmt.data.batching import Position
from nmt.store.results import PARENTS_WEIGHTS, ParentScores, Results, ValidMetrics, ValidScores
from nmt.system.errors import UserError
from nmt.text.metrics import METRIC_NAMES
from nmt.training.schedules import DECAY_SHARE


class Spent(NamedTuple):
    """How much of each kind of budget a run has used."""

    steps: float
    seconds: float
    epochs: float


class Phase(BaseModel):
    """The part of a run under one budget. Changing the budget starts a new phase."""

    max_steps: int | None = None
    max_minutes: float | None = None
    max_epochs: float | None = None
    first_step: int = 0
    first_second: float = 0.0
    first_epoch: float = 0.0
    first_learning_rate: float = 0.0  # where the last phase ended

    @classmethod
    def starting(cls, settings: TrainSettings, spent: Spent, learning_rate: float = 0.0) -> Self:
        return cls(
            max_steps=settings.max_steps,
            max_minutes=settings.max_minutes,
            max_epochs=settings.max_epochs,
            first_step=int(spent.steps),
            first_second=spent.seconds,
            first_epoch=spent.epochs,
            first_learning_rate=learning_rate,
        )

    @property
    def limits(self) -> tuple[float | None, ...]:
        return self.max_steps, self.max_minutes and 60 * self.max_minutes, self.max_epochs

    def fraction_done(self, spent: Spent) -> float:
        """How much of this phase's budget is spent, from 0 to 1, by the nearest limit."""
        starts = self.first_step, self.first_second, self.first_epoch
        return max(
            1.0 if now >= end else (now - start) / (end - start)
            for now, start, end in zip(spent, starts, self.limits, strict=True)
            if end is not None
        )


class Schedule:
    """The schedule that the settings name, over one phase."""

    def __init__(self, settings: OptimSettings, phase: Phase) -> None:
        self.settings = settings
        self.phase = phase
        offers = settings.model_dump(include={"warmup_steps"}, exclude_none=True)
        offers["first_step"] = phase.first_step
        offers["first_factor"] = phase.first_learning_rate / settings.lr
        self._factor = SCHEDULES.bind(settings.schedule, settings.schedule_args, **offers)

    def learning_rate(self, step: int, seconds: float = 0.0, epochs: float = 0.0) -> float:
        """For update `step`, counted from 1. It starts at `seconds`, and is centred on `epochs`."""
        factor = self._factor(step, self.phase.fraction_done(Spent(step - 0.5, seconds, epochs)))
        factor = factor.item() if getattr(factor, "ndim", None) == 0 else factor
        if not (isinstance(factor, Real) and 0 <= float(factor) < math.inf):
            raise UserError(
                f"optim.schedule={self.settings.schedule} gave {factor!r} at step {step:,}. "
                "It should give the factor on optim.lr, as a number that is 0 or more."
            )
        return self.settings.lr * float(factor)


class Validation(ValidMetrics):
    step: int

    def __str__(self) -> str:
        labels = METRIC_NAMES | {"metric": "metric"}
        scores = ((label, getattr(self, name)) for name, label in labels.items())
        return ", ".join(f"{label} {score:.2f}" for label, score in scores if score is not None)

    @property
    def scores(self) -> ValidScores:
        return ValidScores(**self.model_dump(exclude={"step"}))


class Progress(BaseModel):
    """How far a run has come. With the weights and the optimiser's state, it is a checkpoint."""

    phase: Phase
    step: int = 0
    position: Position = Position()
    learning_rate: float = 0.0
    target_tokens: int = 0
    skipped_updates: int = 0  # for a gradient that was not finite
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
        return self.phase.fraction_done(
            Spent(self.step, self.committed_seconds, self.position.epochs)
        )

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

    def note_validation(
        self, validation: Validation, metric: Metric = "bleu", parent_may_stay: bool = False
    ) -> bool:
        """Record a validation. Returns whether it is the best so far.

        A new lowest perplexity also resets early stopping, because BLEU can stay flat at first.
        """
        self.validated_step = validation.step
        if validation.step == 0:
            self.parent = validation
            self.best = validation if parent_may_stay else None
            return False
        best = self.best
        lowest = self.lowest_perplexity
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

    def set_budget(self, settings: TrainSettings) -> None:
        spent = Spent(self.step, self.seconds, self.position.epochs)
        phase = Phase.starting(settings, spent, self.learning_rate)
        if phase.limits != self.phase.limits:
            self.phase = phase
            self.stale_validations = 0
            self.lowest_perplexity = None

    def results(self, processes: int, metric: Metric) -> Results:
        assert self.best is not None
        weights = f"best validation {METRIC_NAMES.get(metric, metric)}, step {self.best.step}"
        return Results(
            steps=self.step,
            epochs=round(self.position.epochs, 4),
            target_tokens=self.target_tokens,
            skipped_updates=self.skipped_updates or None,
            seconds=round(self.seconds, 2),
            train_seconds=round(self.train_seconds, 2),
            processes=processes,
            resumed_from=self.resumed_from,
            weights=weights if self.best.step else PARENTS_WEIGHTS,
            valid=self.best.scores,
            parent=ParentScores(valid=self.parent.scores) if self.parent else None,
        )
