"""The budget, and the learning rate over it."""

import math
from dataclasses import dataclass

from nmt.config.settings import OptimSettings

PAPER_WARMUP_STEPS = 4000
WARMUP_SHARE = 0.08
DECAY_SHARE = 0.6


@dataclass(frozen=True)
class Leg:
    """The stretch of a run under one budget. A changed budget starts a new leg."""

    max_steps: int | None
    max_minutes: float | None
    first_step: int = 0
    first_second: float = 0.0
    first_rate: float = 0.0  # where the last leg left the rate

    def share_done(self, steps: float, seconds: float) -> float:
        """From 0 to 1, by whichever limit is nearer."""
        shares = []
        if self.max_steps is not None:
            shares.append(_share(steps, self.first_step, self.max_steps))
        if self.max_minutes is not None:
            shares.append(_share(seconds, self.first_second, 60 * self.max_minutes))
        return max(shares)


def _share(now: float, start: float, end: float) -> float:
    return 1.0 if now >= end else (now - start) / (end - start)


def learning_rate(settings: OptimSettings, leg: Leg, step: int, seconds: float) -> float:
    """The rate of update number `step`, counted from 1, which starts `seconds` into the run."""
    if settings.schedule == "inverse_sqrt":
        # Equation 3, whose peak is (d_model * warmup) ** -0.5.
        warmup = PAPER_WARMUP_STEPS if settings.warmup_steps is None else settings.warmup_steps
        warmup = max(warmup, 1)
        return settings.lr * min(step / warmup, math.sqrt(warmup / step))

    # Warm up, hold, then fall to zero at the end of the budget.
    done = leg.share_done(step - 0.5, seconds)
    if settings.warmup_steps is None:
        warmed = done / WARMUP_SHARE
    else:
        warmed = (step - leg.first_step) / max(settings.warmup_steps, 1)
    rising = leg.first_rate + (settings.lr - leg.first_rate) * min(warmed, 1)
    return min(rising, settings.lr * (1 - done) / DECAY_SHARE)
