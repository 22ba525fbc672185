"""Which training pairs to drop, and which to hold out for validation and the test.

Each pair is reduced to a few numbers and judged by those, so no text stays in memory.
"""

import hashlib
import json
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np
import regex
from numpy.typing import NDArray

from nmt.config.settings import DataSettings
from nmt.corpus.misalignment import COPIED, MISALIGNED, OTHER_LANGUAGE
from nmt.corpus.noise import GARBLED, OTHER_SCRIPT
from nmt.corpus.pairs import DROPPED_FILE, Pair
from nmt.system.console import log
from nmt.system.errors import UserError
from nmt.text.tokenizer import normalise

EMPTY = "one side is empty"
WILD_RATIO = "wild length ratio"
DUPLICATE = "duplicate"
TOO_LONG = "too long"
HELD_OUT_ELSEWHERE = "its source is held out from another corpus"
HELD_OUT_IN_A_DIRECTION = "one side is a validation or test sentence in some direction"
SCORED = "one side is a validation or test sentence"
SCORED_BEFORE = "a parent or teacher is scored on one side"
_SETTING_BEHIND = {
    HELD_OUT_IN_A_DIRECTION: "that data.valid and data.test are not part of data.train",
    EMPTY: "data.train and data.column_langs",
    WILD_RATIO: "data.max_length_ratio",
    DUPLICATE: "data.drop_duplicates",
    TOO_LONG: "data.max_tokens",
    **dict.fromkeys([COPIED, MISALIGNED, OTHER_LANGUAGE], "the files, or data.drop_misaligned"),
    GARBLED: "data.encoding and how the files were saved, or data.drop_noisy",
    OTHER_SCRIPT: "that each language's code names its script, as sr-Latn does, or data.drop_noisy",
    SCORED: "that data.valid and data.test are not part of data.train",
    SCORED_BEFORE: "data.drop_overlap",
}

MAX_HELD_OUT_PAIRS = 2000
_MAX_HELD_OUT_SHARE = 0.05
_WORRYING_SHARE = 0.1
# Added to both lengths, so that "Hi" and "Guten Tag" do not count as a wild ratio.
_RATIO_SLACK_CHARACTERS = 4
_NOT_LETTERS = regex.compile(r"[^\p{L}\p{M}]+")


@dataclass(frozen=True)
class Measured:
    """A chunk of normalised pairs, and the numbers that they are judged by."""

    lines: bytes  # source, tab, target, LF
    empty: list[Pair]  # pairs with an empty side, which the other fields leave out
    is_filled: bytes  # for each pair that was read, 0 if it has an empty side
    fingerprints: NDArray[np.uint64]
    log_ratios: NDArray[np.float32]
    groups: NDArray[np.uint64]


def measure(with_groups: bool, raw_pairs: Sequence[Pair]) -> Measured:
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
        groups=np.array([group_of(source) for source, _ in pairs if with_groups], np.uint64),
    )


def find_drops(
    fingerprints: NDArray[np.uint64], log_ratios: NDArray[np.float32], settings: DataSettings
) -> dict[str, NDArray[np.bool_]]:
    """For each reason to drop a pair, a mask of the pairs that it drops."""
    wild, repeated = np.zeros((2, len(log_ratios)), dtype=bool)
    if settings.max_length_ratio and len(log_ratios):
        # Compare with the corpus's own median, since Chinese is a third as long as English.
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
    reason = max(
        (cause for cause in dropped if kept or cause != DUPLICATE), key=dropped.__getitem__
    )
    cause = f"The main reason: {reason}. Check {_SETTING_BEHIND.get(reason, 'data.train')}."
    if not kept:
        raise UserError(f"cleaning left none of the {read:,} pairs to train on. {cause}")
    log.warning(f"Cleaning dropped {lost / read:.0%} of the pairs. {cause}")


def group_of(source: str) -> int:
    """A hash that is equal for sources that differ only in case, digits or punctuation."""
    return _fingerprint(_NOT_LETTERS.sub("", source.casefold()).encode())


def _fingerprint(content: bytes) -> int:
    return int.from_bytes(hashlib.blake2b(content, digest_size=8).digest())


def hold_out(groups: NDArray[np.uint64], splits: Sequence[str]) -> dict[str, NDArray[np.bool_]]:
    """For each split, a mask of the pairs that it takes.

    A group of near-duplicates stays in one split, or a translation memory's repeats would inflate
    the score. Groups are taken in the order of their hashes, which is random but needs no seed.
    """
    size = max(1, min(MAX_HELD_OUT_PAIRS, int(len(groups) * _MAX_HELD_OUT_SHARE)))
    names, counts = np.unique(groups, return_counts=True)
    candidates = zip(names[:-1], counts[:-1], strict=True)  # one group always stays to train on
    taken = {}
    for split in splits:
        chosen = []
        room = size
        for name, count in candidates:
            if count <= room:
                chosen.append(name)
                room -= count
            if room == 0 or (room < count and room < size // 2):
                break
        if not chosen:
            raise UserError(
                f"data.train has too few different sentences to hold out a {split} set from its "
                f"{len(groups)} pairs. Add more, or give data.{split}."
            )
        taken[split] = np.isin(groups, chosen)
    return taken


class DropLog:
    """Lists what is left out, and why. In JSON Lines no text can turn into a formula."""

    def __init__(self, file: IO[str]) -> None:
        self._file = file
        self.counts = Counter[str]()  # of training pairs, by reason

    def add_pairs(self, reason: str, pairs: Iterable[Pair]) -> None:
        for source, target in pairs:
            self.counts[reason] += 1
            self.write(reason=reason, source=source, target=target)

    def write(self, **fields: object) -> None:
        self._file.write(json.dumps(fields, ensure_ascii=False) + "\n")


@contextmanager
def open_drop_log(folder: Path) -> Iterator[DropLog]:
    path = folder / DROPPED_FILE
    with path.open("a", encoding="utf-8", errors="backslashreplace", newline="\n") as file:
        yield DropLog(file)
