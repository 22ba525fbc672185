"""What cleaning dropped, and why."""

import logging
from collections.abc import Mapping

from nmt.data.cleaning import DUPLICATE, SETTING_BEHIND
from nmt.errors import UserError

log = logging.getLogger(__name__)

_WORRYING_SHARE = 0.1


def cleaning_table(
    read: int, dropped: Mapping[str, int], held_out: Mapping[str, int], kept: int
) -> str:
    rows = {
        "pairs read": read,
        **{f"dropped: {reason}": count for reason, count in dropped.items() if count},
        **{f"held out: {split}": count for split, count in held_out.items()},
        "pairs to train on": kept,
    }
    width = max(map(len, rows))
    return "\n".join(
        f"  {label:<{width}} {count:>11,} {count / read:>7.1%}" for label, count in rows.items()
    )


def check_losses(dropped: Mapping[str, int], read: int, kept: int) -> None:
    """Losing many pairs is a warning, and losing all an error."""
    if read == 0:
        raise UserError("data.train holds no sentence pairs: its files are empty.")
    lost = sum(dropped.values())
    if kept and lost <= read * _WORRYING_SHARE:
        return
    # Dropping duplicates cannot be why nothing is left.
    reason = max((each for each in dropped if kept or each != DUPLICATE), key=dropped.__getitem__)
    cause = f"The main reason: {reason}. Check {SETTING_BEHIND.get(reason, 'data.train')}."
    if not kept:
        raise UserError(f"cleaning left none of the {read:,} pairs to train on. {cause}")
    log.warning(f"Cleaning dropped {lost / read:.0%} of the pairs. {cause}")
