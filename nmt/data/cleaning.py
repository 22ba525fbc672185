"""Which training pairs to drop. A pair is judged by a few numbers, so no text stays in memory."""

import hashlib
import math
from array import array

import numpy as np
from numpy.typing import NDArray

from nmt.config.settings import DataSettings

EMPTY = "one side is empty"
WILD_RATIO = "wild length ratio"
DUPLICATE = "duplicate"
TOO_LONG = "too long"
SETTING_BEHIND = {
    EMPTY: "data.train and data.column_langs",
    WILD_RATIO: "data.max_length_ratio",
    DUPLICATE: "data.drop_duplicates",
    TOO_LONG: "data.max_tokens",
}

# Added to both lengths, so that "Hi" and "Guten Tag" are no wild pair.
_RATIO_SLACK_CHARACTERS = 4


def fingerprint(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest())


class Cleaner:
    """Sees every pair once, then says which to keep."""

    def __init__(self, settings: DataSettings) -> None:
        self._settings = settings
        self._fingerprints = array("Q")
        self._log_ratios = array("f")

    def see(self, source: str, target: str) -> None:
        self._fingerprints.append(fingerprint(f"{source}\t{target}"))
        ratio = (len(source) + _RATIO_SLACK_CHARACTERS) / (len(target) + _RATIO_SLACK_CHARACTERS)
        self._log_ratios.append(math.log(ratio))

    def verdict(self) -> tuple[NDArray[np.bool_], dict[str, int]]:
        """For each pair whether it is kept, and how many were dropped for each reason."""
        log_ratios = np.asarray(self._log_ratios)
        wild, repeated = np.zeros((2, len(log_ratios)), dtype=bool)
        if self._settings.max_length_ratio and len(log_ratios):
            # Against the corpus's own median, since Chinese is a third as long as English.
            wild = abs(log_ratios - np.median(log_ratios)) > np.log(self._settings.max_length_ratio)
        if self._settings.drop_duplicates:
            repeated = ~wild
            repeated[np.unique(np.asarray(self._fingerprints), return_index=True)[1]] = False
        return ~wild & ~repeated, {WILD_RATIO: int(wild.sum()), DUPLICATE: int(repeated.sum())}
