"""What may change when a command is run again on a run that has started."""

import math
from collections.abc import Iterable

from nmt.config.settings import Settings, TrainSettings
from nmt.config.values import Request, check, values_of
from nmt.errors import UserError

_BUDGET = ("train.max_steps", "train.max_minutes")
# Where and how this command runs. The corpus is compared by its content instead.
_ALWAYS_NEW = (
    "device",
    "precision",
    "run_dir",
    "train.piece_tokens",
    "data.cache_dir",
    "data.train",
    "data.valid",
    "data.test",
    "data.hub",
    "data.archive",
    "data.archive_sha256",
    "train.processes",
)
_MAY_CHANGE = (
    *_BUDGET,
    "train.log_every",
    "train.save_every",
    "train.valid_every",
    "train.patience",
    "data.note",
    "search.",
    "score.",
)


def continued_settings(
    stored: Settings, first_named: Iterable[str], request: Request, run_name: str
) -> Settings:
    """The stored settings, with the changes that a run allows.

    Only keys that the user named, then or now, are compared. So the recipe's choices stand,
    and so does a preset that a later release has tuned.
    """
    old, new, given = values_of(stored), values_of(request.settings), request.given
    compared = {"experiment", *first_named, *request.named} & old.keys()
    changed = {key for key in compared if old[key] != new.get(key)} - {*_ALWAYS_NEW}
    if refused := sorted(key for key in changed if not key.startswith(_MAY_CHANGE)):
        changes = ", ".join(
            f"{key} (was {old[key]}, now {given.get(key, 'left out')})" for key in refused
        )
        raise UserError(
            f"the run in {run_name} started with other settings: {changes}. "
            "Repeat them to resume it, or set run_dir to start a new run."
        )
    budget_changed = changed & {*_BUDGET} and any(new[key] for key in _BUDGET)
    changed = (changed - {*_BUDGET}) & given.keys()  # what is left out stays as it was
    if budget_changed:  # its two limits change as one
        changed |= {*_BUDGET}
    return check(old | {key: new[key] for key in (*changed, *_ALWAYS_NEW)})


def extends_budget(old: TrainSettings, new: TrainSettings, steps: int, seconds: float) -> bool:
    """Whether the new budget is larger, and leaves room after the work done so far."""
    max_steps, max_minutes = new.max_steps or math.inf, new.max_minutes or math.inf
    is_larger = max_steps > (old.max_steps or math.inf) or (
        max_minutes > (old.max_minutes or math.inf)
    )
    return is_larger and steps < max_steps and seconds < 60 * max_minutes
