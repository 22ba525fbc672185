"""Which training pairs to drop. A pair is judged by a few numbers, so no text stays in memory."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import regex
from numpy.typing import NDArray

from nmt.config.settings import DataSettings
from nmt.data.table import Pair
from nmt.moses import preprocess
from nmt.tokenizer import normalise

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
_NOT_LETTERS = regex.compile(r"[^\p{L}\p{M}]+")


@dataclass(frozen=True)
class Measured:
    """Some pairs, normalised, and the numbers that they are judged by."""

    lines: bytes  # source, tab, target, LF
    empty: int  # the pairs that were left out
    fingerprints: NDArray[np.uint64]
    log_ratios: NDArray[np.float32]
    families: NDArray[np.uint64]


def measure(with_families: bool, raw_pairs: Sequence[Pair]) -> Measured:
    normalised = ((normalise(source), normalise(target)) for source, target in raw_pairs)
    pairs = [(source, target) for source, target in normalised if source and target]
    lines = [f"{source}\t{target}\n".encode() for source, target in pairs]
    lengths = np.array([len(side) for pair in pairs for side in pair]) + _RATIO_SLACK_CHARACTERS
    return Measured(
        lines=b"".join(lines),
        empty=len(raw_pairs) - len(pairs),
        fingerprints=np.array([_fingerprint(line) for line in lines], np.uint64),
        log_ratios=np.log(lengths[::2] / lengths[1::2]).astype(np.float32),
        families=np.array([family_of(source) for source, _ in pairs if with_families], np.uint64),
    )


def judge(
    fingerprints: NDArray[np.uint64], log_ratios: NDArray[np.float32], settings: DataSettings
) -> tuple[NDArray[np.bool_], dict[str, int]]:
    """For each pair whether it is kept, and how many were dropped for each reason."""
    wild, repeated = np.zeros((2, len(log_ratios)), dtype=bool)
    if settings.max_length_ratio and len(log_ratios):
        # Against the corpus's own median, since Chinese is a third as long as English.
        wild = abs(log_ratios - np.median(log_ratios)) > math.log(settings.max_length_ratio)
    if settings.drop_duplicates:
        repeated = ~wild
        repeated[np.unique(fingerprints, return_index=True)[1]] = False
    return ~wild & ~repeated, {WILD_RATIO: int(wild.sum()), DUPLICATE: int(repeated.sum())}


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
