"""From encoded pairs to updates, to each process's shard of an update, to micro-batches."""

from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from nmt.data.batch import Batch, Packed
from nmt.data.id_store import EncodedPairs, Integers, Transform
from nmt.device import Runtime


@dataclass(frozen=True)
class Position:
    """How far training has read: the next update, and its epoch."""

    epoch: int = 0
    update: int = 0


@dataclass(frozen=True)
class Shard:
    """One process's part of an update. The gradients of its micro-batches are accumulated."""

    micro_batches: list[Batch]
    update_tokens: int  # the target tokens of the whole update, over all processes
    weight: int = 1  # 0 for a dummy batch, given to a process that got no pair


@dataclass(frozen=True)
class DataLoader:
    pairs: EncodedPairs
    batch_tokens: int
    micro_batch_tokens: int
    seed: int
    runtime: Runtime
    weights: Sequence[float] | None = None  # of the corpora
    rank: int = 0
    world_size: int = 1
    transform: Transform | None = None

    def shards(self, start: Position) -> Generator[tuple[Shard, Position], None, None]:
        """Yield each shard with the position after it. A thread prepares the next meanwhile."""
        shards = ((self._shard(indices, after), after) for indices, after in self.updates(start))
        with ThreadPoolExecutor(1, initializer=self.runtime.make_current) as thread:
            coming = thread.submit(next, shards)
            while True:
                current, coming = coming.result(), thread.submit(next, shards)
                yield current

    def updates(self, start: Position) -> Iterator[tuple[Integers, Position]]:
        """Yield the pairs of each update, without end. They are the same for any world size."""
        epoch, first = start.epoch, start.update
        while True:
            updates = self.epoch_updates(epoch)
            for index in range(first, len(updates)):
                yield updates[index], Position(epoch, index + 1)
            epoch, first = epoch + 1, 0

    def epoch_updates(self, epoch: int) -> list[Integers]:
        """Group an epoch's pairs into updates of similar sentence length, and shuffle those."""
        pairs, random = self.pairs, np.random.default_rng([self.seed, epoch])
        order = random.permutation(self._mix(self.weights, epoch) if self.weights else len(pairs))
        order = order[np.argsort(_longer_side(pairs, order), kind="stable")]
        ends = np.cumsum(pairs.target.lengths[order], dtype=np.int64)
        updates, start = [], 0
        while start < len(order):
            limit = self.batch_tokens + (ends[start - 1] if start else 0)
            end = max(start + 1, int(ends.searchsorted(limit, side="right")))
            updates.append(order[start:end])
            start = end
        return [updates[index] for index in random.permutation(len(updates))]

    def _mix(self, weights: Sequence[float], epoch: int) -> Integers:
        """The pairs of a weighted epoch.

        Each corpus is read cyclically in one shuffled order, from where the last epoch stopped.
        So even a large corpus with a small weight is read whole in the end.
        """
        parts, first, draws = [], 0, self.pairs.draws(weights)
        for corpus, size in enumerate(self.pairs.corpus_sizes):
            order = np.random.default_rng([self.seed, corpus, size]).permutation(size)
            parts.append(first + np.resize(np.roll(order, -epoch * draws[corpus]), draws[corpus]))
            first += size
        return np.concatenate(parts)

    def _shard(self, indices: Integers, position: Position) -> Shard:
        pairs = self.pairs
        if self.transform:  # each process varies the whole update, so all count the same tokens
            pairs = self.transform(
                pairs, indices, f"{self.seed} {position.epoch} {position.update}"
            )
            indices = np.arange(len(pairs))
        own = indices[self.rank :: self.world_size]
        # Every process must run a backward pass, or the others would wait for its gradients.
        own_or_dummy = own if len(own) else indices[:1]
        batches = micro_batches(pairs, own_or_dummy, self.micro_batch_tokens)
        pinned = [batch.map(self.runtime.pinned) for batch in batches]
        return Shard(pinned, int(pairs.target.lengths[indices].sum()), min(len(own), 1))


def micro_batches(pairs: EncodedPairs, indices: Integers, max_tokens: int) -> Iterator[Batch]:
    """Cut these pairs into batches in which neither side, padded, has over `max_tokens`."""
    longest_first = indices[np.argsort(-_longer_side(pairs, indices), kind="stable")]
    lengths, start = _longer_side(pairs, longest_first), 0
    while start < len(indices):
        chosen = longest_first[start : start + max(1, max_tokens // int(lengths[start]))]
        source, target = pairs.source.take(chosen), pairs.target.take(chosen)
        yield Batch(Packed.from_flat(*source), Packed.from_flat(*target))
        start += len(chosen)


def _longer_side(pairs: EncodedPairs, indices: Integers) -> Integers:
    return np.maximum(pairs.source.lengths[indices], pairs.target.lengths[indices])
