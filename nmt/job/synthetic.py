"""Synthetic pairs are written and stored part by part, so a stop at any moment loses little."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import TypeVar

from nmt.config.settings import Direction
from nmt.data.pairs import Pair
from nmt.store.run_dir import RunDir, SyntheticPart
from nmt.system.console import log
from nmt.system.workers import chunked

Item = TypeVar("Item")

_LINES_IN_A_PART = 2000
_SECONDS_BETWEEN_NOTICES = 60


def in_parts(texts: Mapping[Direction, Sequence[Item]]) -> Iterator[tuple[Direction, list[Item]]]:
    """The directions take turns, so that each gets text even if the time runs out."""
    for turn in zip_longest(*(chunked(each, _LINES_IN_A_PART) for each in texts.values())):
        yield from (each for each in zip(texts, turn, strict=True) if each[1])


def write_parts(
    run: RunDir,
    texts: Mapping[Direction, Sequence[Item]],
    translate: Callable[[Direction, list[Item]], list[Pair]],
    parts: list[SyntheticPart],
    seconds: float,
    limit: float,
) -> None:
    """Add the missing parts, until the texts end or the budget's `seconds` reach the limit."""
    work, noticed = list(in_parts(texts))[len(parts) :], seconds
    left = sum(len(lines) for _, lines in work)
    for direction, lines in work:
        started = time.monotonic()
        pairs = translate(direction, lines)
        seconds, left = seconds + time.monotonic() - started, left - len(lines)
        is_last = not left or seconds >= limit
        parts.append(
            SyntheticPart(direction=direction, seconds=seconds, is_last=is_last, pairs=pairs)
        )
        run.write_synthetic(len(parts), parts[-1])
        if is_last:
            break
        if seconds - noticed > _SECONDS_BETWEEN_NOTICES:
            log.info(f"{left:,} are left.")
            noticed = seconds
    if left:
        log.info(f"The budget leaves no time for the last {left:,} of them.")


def pairs_of(parts: Sequence[SyntheticPart], direction: Direction) -> list[Pair]:
    return [pair for part in parts if part.direction == direction for pair in part.pairs]
