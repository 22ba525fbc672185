"""How far a run has come. With the weights and the optimiser's state, it is a checkpoint."""

from typing import Any

from pydantic import BaseModel

from nmt.data.batching import Position
from nmt.training.schedule import DECAY_SHARE, Leg


class Validation(BaseModel):
    step: int
    bleu: float
    perplexity: float


class Progress(BaseModel):
    leg: Leg
    step: int = 0
    position: Position = Position()
    rate: float = 0.0
    target_tokens: int = 0
    seconds: float = 0.0  # what the time budget counts
    train_seconds: float = 0.0  # in updates alone
    validation_seconds: float = 0.0  # of the last validation, kept free at the budget's end
    validated_step: int = 0
    parent: Validation | None = None  # of the weights that fine-tuning starts from
    best: Validation | None = None
    lowest_perplexity: float | None = None
    stale_validations: int = 0
    resumed_from: list[int] = []

    @property
    def share_done(self) -> float:
        return self.leg.share_done(self.step, self.committed_seconds)

    @property
    def committed_seconds(self) -> float:
        return self.seconds + self.validation_seconds

    @property
    def last_validation_is_near(self) -> bool:
        """With so little time left, another validation before the last would be a waste."""
        if self.leg.max_minutes is None or not self.validation_seconds:
            return False
        return 60 * self.leg.max_minutes - self.committed_seconds < 10 * self.validation_seconds

    def note_validation(self, validation: Validation) -> bool:
        """Returns whether these weights are the best so far: by BLEU, then by perplexity.

        Early on BLEU can stand still, so a new low in perplexity also renews the patience.
        """
        self.validated_step = validation.step
        if validation.step == 0:
            self.parent = validation
            return False
        best, lowest = self.best, self.lowest_perplexity
        is_best = best is None or (
            (validation.bleu, -validation.perplexity) > (best.bleu, -best.perplexity)
        )
        is_lowest = lowest is None or validation.perplexity < lowest
        if is_best:
            self.best = validation
        if is_lowest:
            self.lowest_perplexity = validation.perplexity
        # Once its rate has risen again, a continued run is bound to fall behind for a while.
        is_excused = self.leg.first_step > 0 and self.share_done < 1 - DECAY_SHARE
        is_stale = not (is_best or is_lowest or is_excused)
        self.stale_validations = self.stale_validations + 1 if is_stale else 0
        return is_best

    def set_budget(self, max_steps: int | None, max_minutes: float | None) -> None:
        if (max_steps, max_minutes) != (self.leg.max_steps, self.leg.max_minutes):
            self.leg = Leg(max_steps, max_minutes, self.step, self.seconds, self.rate)
            self.stale_validations, self.lowest_perplexity = 0, None

    def results(self) -> dict[str, Any]:
        """A finished run's part of `results.json`."""
        assert self.best is not None
        parent = self.parent and {"parent": {"valid": self.parent.model_dump(exclude={"step"})}}
        return (parent or {}) | {
            "steps": self.step,
            "target_tokens": self.target_tokens,
            "seconds": round(self.seconds, 2),
            "train_seconds": round(self.train_seconds, 2),
            "resumed_from": self.resumed_from,
            "weights": f"best validation BLEU, step {self.best.step}",
            "valid": {"bleu": self.best.bleu, "perplexity": self.best.perplexity},
        }
