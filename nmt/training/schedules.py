"""Learning rate schedules. Each gives the factor on `optim.lr` for one update.

`step` counts the updates from 1, and `progress` is the share of the budget that is spent. When a
run is extended, `progress` starts from 0 again, after `first_step` updates and at `first_factor`.
"""

import math

PAPER_WARMUP_STEPS = 4000
WARMUP_SHARE = 0.08
DECAY_SHARE = 0.6


def inverse_sqrt(step: int, progress: float, warmup_steps: int = PAPER_WARMUP_STEPS) -> float:
    """Equation 3, whose peak is (d_model * warmup_steps) ** -0.5."""
    warmup_steps = max(warmup_steps, 1)
    return min(step / warmup_steps, math.sqrt(warmup_steps / step))


def linear(
    step: int,
    progress: float,
    first_step: int,
    first_factor: float,
    warmup_steps: int | None = None,
) -> float:
    """Warm up, hold, and then fall to zero at the end of the budget."""
    warmed = _warmed(step - first_step, progress, warmup_steps)
    return min(first_factor + (1 - first_factor) * warmed, (1 - progress) / DECAY_SHARE)


def cosine(
    step: int,
    progress: float,
    first_step: int,
    first_factor: float,
    warmup_steps: int | None = None,
) -> float:
    """Warm up, and then follow half a cosine to zero (Loshchilov and Hutter, 2017)."""
    steps = step - first_step
    warmed = _warmed(steps, progress, warmup_steps)
    if warmed < 1:
        return first_factor + (1 - first_factor) * warmed
    warmup_share = WARMUP_SHARE if warmup_steps is None else progress * warmup_steps / steps
    decayed = (progress - warmup_share) / (1 - warmup_share) if warmup_share < 1 else 0.0
    return (1 + math.cos(math.pi * decayed)) / 2


def _warmed(steps: int, progress: float, warmup_steps: int | None) -> float:
    """How much of the warm-up is done, from 0 to 1."""
    share = progress / WARMUP_SHARE if warmup_steps is None else steps / max(warmup_steps, 1)
    return min(share, 1.0)
