"""Updates of a set number of target tokens, and the pieces that they go through the model in."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from nmt.batch import Batch, Packed
from nmt.data.id_store import EncodedPairs, Integers
from nmt.data.mixing import mixed_epoch


@dataclass(frozen=True)
class Position:
    """How far training has read: the next update, and its epoch."""

    epoch: int = 0
    update: int = 0


def epoch_updates(
    pairs: EncodedPairs,
    batch_tokens: int,
    seed: int,
    epoch: int,
    weights: Sequence[float] | None = None,
) -> list[Integers]:
    """Every pair's index once, or a mix by `weights`, in updates of like length, shuffled."""
    random = np.random.default_rng([seed, epoch])
    order = random.permutation(
        mixed_epoch(pairs.corpus_sizes, weights, seed, epoch) if weights else len(pairs)
    )
    order = order[np.argsort(_longer_side(pairs, order), kind="stable")]
    ends = np.cumsum(pairs.target.lengths[order], dtype=np.int64)
    updates, start = [], 0
    while start < len(order):
        limit = batch_tokens + (ends[start - 1] if start else 0)
        end = max(start + 1, int(ends.searchsorted(limit, side="right")))
        updates.append(order[start:end])
        start = end
    return [updates[index] for index in random.permutation(len(updates))]


def endless_updates(
    pairs: EncodedPairs,
    batch_tokens: int,
    seed: int,
    start: Position,
    weights: Sequence[float] | None = None,
) -> Iterator[tuple[Integers, Position]]:
    """Yield each update from `start` on, with the position after it."""
    epoch, first = start.epoch, start.update
    while True:
        updates = epoch_updates(pairs, batch_tokens, seed, epoch, weights)
        for index in range(first, len(updates)):
            yield updates[index], Position(epoch, index + 1)
        epoch, first = epoch + 1, 0


def pieces(pairs: EncodedPairs, indices: Integers, piece_tokens: int) -> Iterator[Batch]:
    """Cut these pairs into batches in which neither side, padded, is over `piece_tokens`."""
    longest_first = indices[np.argsort(-_longer_side(pairs, indices), kind="stable")]
    lengths, start = _longer_side(pairs, longest_first), 0
    while start < len(indices):
        piece = longest_first[start : start + max(1, piece_tokens // int(lengths[start]))]
        source, target = pairs.source.take(piece), pairs.target.take(piece)
        yield Batch(Packed.from_flat(*source), Packed.from_flat(*target))
        start += len(piece)


def _longer_side(pairs: EncodedPairs, indices: Integers) -> Integers:
    return np.maximum(pairs.source.lengths[indices], pairs.target.lengths[indices])
