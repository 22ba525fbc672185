"""What happens to an update's pairs on their way to the model: BPE-dropout, and tags.

Like augmentation, each transform draws from the update's seed alone, so resuming stays exact.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from random import Random

import numpy as np

from nmt.data.id_store import EncodedPairs, Integers, Side, Transform
from nmt.text.tokenizer import Tokenizer

_SPLITS_OF_A_PIECE = 64


class BpeDropout:
    """Provilkov and others (2020): BPE skips each merge at this rate, so words split in many ways.

    SentencePiece's own sampling differs between processes, whatever the seed. Here each piece is
    merged anew from its characters, and its draws are kept, so that a GPU need not wait for them.
    """

    def __init__(self, tokenizer: Tokenizer, rate: float) -> None:
        self.tokenizer = tokenizer
        self.rate = rate
        self.scores = tokenizer.merge_scores()
        self.splits: dict[int, list[int]] = {}  # by piece and draw

    def __call__(self, pairs: EncodedPairs, indices: Integers, seed: str) -> EncodedPairs:
        random = np.random.default_rng(list(seed.encode()))
        sides = []
        for ids, lengths in (pairs.source.take(indices), pairs.target.take(indices)):
            draws = random.integers(_SPLITS_OF_A_PIECE, size=len(ids))
            keys = (ids.astype(np.int64) * _SPLITS_OF_A_PIECE + draws).tolist()
            splits = [self.splits.get(key) or self._split(key) for key in keys]
            new_lengths = np.add.reduceat(list(map(len, splits)), lengths.cumsum() - lengths)
            sides.append(Side(np.fromiter(chain.from_iterable(splits), np.int32), new_lengths))
        return EncodedPairs(sides[0], sides[1])

    def _split(self, key: int) -> list[int]:
        (piece,) = self.tokenizer.pieces_of([key // _SPLITS_OF_A_PIECE])
        random = Random(key)
        parts = list(piece) if {piece, *piece} <= self.scores.keys() else [piece]
        while len(parts) > 1:
            merges = [
                self.scores.get(a + b, -math.inf) if random.random() >= self.rate else -math.inf
                for a, b in pairwise(parts)
            ]
            if max(merges) == -math.inf:
                break
            best = merges.index(max(merges))
            parts[best : best + 2] = [parts[best] + parts[best + 1]]
        self.splits[key] = self.tokenizer.ids_of(parts)
        return self.splits[key]


@dataclass(frozen=True)
class Tagging:
    """Starts each source and each target with these pieces."""

    source: Sequence[int]
    target: Sequence[int] = ()

    def __call__(self, pairs: EncodedPairs, indices: Integers, seed: str) -> EncodedPairs:
        return EncodedPairs(
            _tagged(self.source, *pairs.source.take(indices)),
            _tagged(self.target, *pairs.target.take(indices)),
        )


def _tagged(tags: Sequence[int], ids: Integers, lengths: Integers) -> Side:
    if not tags:
        return Side(ids, lengths)
    starts = np.repeat(lengths.cumsum() - lengths, len(tags))
    tagged = np.insert(ids.astype(np.int32), starts, np.tile(tags, len(lengths)))
    return Side(tagged, lengths + len(tags))


@dataclass(frozen=True)
class ByCorpus:
    """Passes each pair through the transforms of the stretch of corpora that it lies in."""

    sizes: Sequence[int]
    transforms: Sequence[Sequence[Transform]]

    def __call__(self, pairs: EncodedPairs, indices: Integers, seed: str) -> EncodedPairs:
        origins = np.searchsorted(np.cumsum(self.sizes), indices, side="right")
        parts = []
        for origin in np.unique(origins):
            part = pairs.take(indices[origins == origin])
            for transform in self.transforms[origin]:
                part = transform(part, np.arange(len(part)), f"{seed} {origin}" if origin else seed)
            parts.append(part)
        return EncodedPairs.joined(parts)
