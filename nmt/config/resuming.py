"""What may change when a command is run again on a run that has started."""

import math
from collections.abc import Iterable

from nmt.config.settings import Settings, TrainSettings
from nmt.config.values import Request, check, values_of
from nmt.errors import UserError

_BUDGET = ("train.max_steps", "train.max_minutes")
_MAY_CHANGE = (
    *_BUDGET,
    "device",
    "precision",
    "run_dir",
    "train.piece_tokens",
    "train.log_every",
    "train.save_every",
    "train.valid_every",
    "train.patience",
    "data.cache_dir",
    "data.note",
    "search.",
)
_CORPUS_PATHS = ("data.train", "data.valid", "data.test")  # compared by content instead


def continued_settings(
    stored: Settings, first_named: Iterable[str], request: Request, run_name: str
) -> Settings:
    """The stored settings, with the changes that a run allows.

    Only keys that the user named, then or now, are compared. So the recipe's choices stand,
    and so does a preset that a later release has tuned.
    """
    old, new, given = values_of(stored), values_of(request.settings), request.given
    compared = {"experiment", *first_named, *request.named} & old.keys()
    changed = {key for key in compared if old[key] != new[key]} - {*_CORPUS_PATHS}
    if refused := sorted(key for key in changed if not key.startswith(_MAY_CHANGE)):
        changes = ", ".join(
            f"{key} (was {old[key]}, now {given.get(key, 'left out')})" for key in refused
        )
        raise UserError(
            f"the run in {run_name} started with other settings: {changes}. "
            "Repeat them to resume it, or set run_dir to start a new run."
        )
    if changed & {*_BUDGET}:
        # The two limits are one budget, and naming neither keeps the old one.
        has_budget = any(new[key] for key in _BUDGET)
        changed = changed | {*_BUDGET} if has_budget else changed - {*_BUDGET}
    return check(old | {key: new[key] for key in (*changed, *_CORPUS_PATHS)})


def extends_budget(old: TrainSettings, new: TrainSettings, steps: int, seconds: float) -> bool:
    """Whether the new budget is larger, and leaves room after the work done so far."""
    max_steps, max_minutes = new.max_steps or math.inf, new.max_minutes or math.inf
    is_larger = max_steps > (old.max_steps or math.inf) or (
        max_minutes > (old.max_minutes or math.inf)
    )
    return is_larger and steps < max_steps and seconds < 60 * max_minutes
