"""Which training pairs to drop. A pair is judged by a few numbers, so no text stays in memory."""

import hashlib
import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import regex
from numpy.typing import NDArray

from nmt.config.settings import DataSettings
from nmt.data.pairs import Pair
from nmt.errors import UserError
from nmt.moses import preprocess
from nmt.tokenizer import normalise

log = logging.getLogger(__name__)

EMPTY = "one side is empty"
WILD_RATIO = "wild length ratio"
DUPLICATE = "duplicate"
TOO_LONG = "too long"
_SETTING_BEHIND = {
    EMPTY: "data.train and data.column_langs",
    WILD_RATIO: "data.max_length_ratio",
    DUPLICATE: "data.drop_duplicates",
    TOO_LONG: "data.max_tokens",
}

_WORRYING_SHARE = 0.1
# Added to both lengths, so that "Hi" and "Guten Tag" are no wild pair.
_RATIO_SLACK_CHARACTERS = 4
_NOT_LETTERS = regex.compile(r"[^\p{L}\p{M}]+")


@dataclass(frozen=True)
class Measured:
    """Some pairs, normalised, and the numbers that they are judged by."""

    lines: bytes  # source, tab, target, LF
    empty: list[Pair]  # these are left out
    is_filled: bytes  # for each pair that was read, 0 if it is one of those
    fingerprints: NDArray[np.uint64]
    log_ratios: NDArray[np.float32]
    families: NDArray[np.uint64]


def measure(with_families: bool, raw_pairs: Sequence[Pair]) -> Measured:
    normalised = [(normalise(source), normalise(target)) for source, target in raw_pairs]
    pairs = [(source, target) for source, target in normalised if source and target]
    lines = [f"{source}\t{target}\n".encode() for source, target in pairs]
    lengths = np.array([len(side) for pair in pairs for side in pair]) + _RATIO_SLACK_CHARACTERS
    return Measured(
        lines=b"".join(lines),
        empty=[pair for pair in normalised if not all(pair)],
        is_filled=bytes(map(all, normalised)),
        fingerprints=np.array([_fingerprint(line) for line in lines], np.uint64),
        log_ratios=np.log(lengths[::2] / lengths[1::2]).astype(np.float32),
        families=np.array([family_of(source) for source, _ in pairs if with_families], np.uint64),
    )


def judge(
    fingerprints: NDArray[np.uint64], log_ratios: NDArray[np.float32], settings: DataSettings
) -> dict[str, NDArray[np.bool_]]:
    """For each reason, which pairs it drops."""
    wild, repeated = np.zeros((2, len(log_ratios)), dtype=bool)
    if settings.max_length_ratio and len(log_ratios):
        # Against the corpus's own median, since Chinese is a third as long as English.
        wild = abs(log_ratios - np.median(log_ratios)) > math.log(settings.max_length_ratio)
    if settings.drop_duplicates:
        repeated = ~wild
        repeated[np.unique(fingerprints, return_index=True)[1]] = False
    return {WILD_RATIO: wild, DUPLICATE: repeated}


def check_losses(dropped: Mapping[str, int], read: int, kept: int) -> None:
    """Losing many pairs is a warning, and losing all an error."""
    if read == 0:
        raise UserError("data.train holds no sentence pairs: its files are empty.")
    lost = sum(dropped.values())
    if kept and lost <= read * _WORRYING_SHARE:
        return
    # Dropping duplicates cannot be why nothing is left.
    reason = max((each for each in dropped if kept or each != DUPLICATE), key=dropped.__getitem__)
    cause = f"The main reason: {reason}. Check {_SETTING_BEHIND.get(reason, 'data.train')}."
    if not kept:
        raise UserError(f"cleaning left none of the {read:,} pairs to train on. {cause}")
    log.warning(f"Cleaning dropped {lost / read:.0%} of the pairs. {cause}")


def family_of(source: str) -> int:
    """The same for sources that differ only in case, digits or punctuation."""
    return _fingerprint(_NOT_LETTERS.sub("", source.casefold()).encode())


def preprocess_pairs(settings: DataSettings, pairs: Sequence[Pair]) -> list[Pair]:
    return [
        (
            preprocess(source, settings.source_lang, settings.preprocessing),
            preprocess(target, settings.target_lang, settings.preprocessing),
        )
        for source, target in pairs
    ]


def _fingerprint(content: bytes) -> int:
    return int.from_bytes(hashlib.blake2b(content, digest_size=8).digest())
