"""Holding validation and test pairs out of the training text."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from nmt.errors import UserError

MAX_PAIRS = 2000
MAX_SHARE = 0.05


def hold_out(families: NDArray[np.uint64], splits: Sequence[str]) -> dict[str, NDArray[np.bool_]]:
    """For each split, which pairs it takes.

    A family of like sources stays in one split, or a translation memory's repeats would inflate
    the score. Families are taken in the order of their fingerprints: random, but with no seed.
    """
    size = max(1, min(MAX_PAIRS, int(len(families) * MAX_SHARE)))
    names, counts = np.unique(families, return_counts=True)
    candidates = zip(names[:-1], counts[:-1], strict=True)  # one family always stays to train on
    taken = {}
    for split in splits:
        chosen, room = [], size
        for name, count in candidates:
            if count <= room:
                chosen.append(name)
                room -= count
            if room == 0 or (room < count and room < size // 2):
                break
        if not chosen:
            raise UserError(
                f"data.train has too few different sentences to hold out a {split} set from its "
                f"{len(families)} pairs. Add more, or give data.{split}."
            )
        taken[split] = np.isin(families, chosen)
    return taken
