"""Keeping training text and scored text apart, also across a model's parents and teachers."""

from collections.abc import Iterable, Sequence
from itertools import compress

import numpy as np

from nmt.config.settings import Direction
from nmt.corpus.cleaning import SCORED, SCORED_BEFORE, hold_out
from nmt.corpus.overlap import Hashes, SeenText, columns_of, hashes_of_sets, is_among, overlapping
from nmt.corpus.pairs import Pair
from nmt.corpus.text_store import Mask, kept_sizes
from nmt.system.errors import UserError
from nmt.text.languages import base_language

_ENOUGH_NEW_PAIRS = 2000  # each held-out set then has 100
_FEWEST_NEW_GROUPS = 20  # and then it has one


def held_out_masks(groups: Hashes, candidates: Mask, splits: Sequence[str]) -> dict[str, Mask]:
    """For each split, a mask of the pairs that it takes from the candidates."""
    if not candidates.any():
        raise UserError(f"data.train_only leaves nothing to hold out. Give data.{splits[0]}.")
    places = np.flatnonzero(candidates)
    masks = {}
    for split, taken in hold_out(groups[places], splits).items():
        masks[split] = np.zeros_like(candidates)
        masks[split][places[taken]] = True
    return masks


def new_pairs(
    inherited: SeenText, hashes: Hashes, groups: Hashes, candidates: Mask, sizes: Sequence[int]
) -> Mask | None:
    """The candidates that no parent or teacher has seen, or None if they make no fair sample.

    A few new pairs in a corpus that is otherwise old are mostly those that cleaning had dropped.
    """
    is_old = is_among(hashes, inherited.trained) | is_among(hashes, inherited.scored())
    is_new = candidates & ~np.isin(groups, groups[is_old.any(axis=1)])
    if len(np.unique(groups[is_new])) < _FEWEST_NEW_GROUPS and (candidates & ~is_new).any():
        return None
    counts = zip(kept_sizes(sizes, is_new), kept_sizes(sizes, candidates), strict=True)
    has_new_corpus = any(2 * new > total for new, total in counts)
    return is_new if has_new_corpus or is_new.sum() >= _ENOUGH_NEW_PAIRS else None


def inherited_set(inherited: SeenText, split: str, direction: Direction) -> list[Pair]:
    """A parent's or teacher's own set, less the pairs that any of them trained on."""
    languages = list(map(base_language, direction))
    for scored in (candidate for candidate in inherited.sets if candidate.split == split):
        theirs = list(map(base_language, scored.direction))
        columns = columns_of(scored.pairs)
        if theirs == languages:
            pairs = scored.pairs
        elif theirs[::-1] == languages:
            pairs = list(zip(columns[1], columns[0], strict=True))
        else:
            continue
        if unseen := list(compress(pairs, ~overlapping(columns, inherited.trained))):
            return unseen
    return []


def overlap_drops(
    hashes: Hashes, kept: Mask, sets: Iterable[Sequence[Pair]], inherited: SeenText
) -> dict[str, Mask]:
    """The pairs to drop, by reason. `hashes` has a row for each pair, and a column for each side.

    A set that covers the whole corpus drops nothing: the user means to score the training text,
    and the overlap will stand beside the score.
    """
    drops = {reason: np.zeros_like(kept) for reason in (SCORED, SCORED_BEFORE)}
    scored = [(SCORED, hashes_of_sets([pairs])) for pairs in sets]
    left = kept.copy()
    for reason, known in [*scored, (SCORED_BEFORE, inherited.scored())]:
        is_dropped = left & is_among(hashes, known).any(axis=1)
        if is_dropped.sum() < left.sum():
            left &= ~is_dropped
            drops[reason] |= is_dropped
    return drops
