"""From encoded pairs to updates, to each process's shard of an update, to micro-batches."""

import itertools
import math
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field

import numpy as np

from nmt.data.batch import Batch, Packed
from nmt.data.id_store import EncodedPairs, Integers, Transform
from nmt.data.regrouping import Pool, longer_side, regrouped
from nmt.device import Runtime
from nmt.system.workers import usable_cores

_POOL_UPDATES = 128
_MAX_WORKERS = 4


@dataclass(frozen=True, order=True)
class Position:
    """How far training has read: the next update, and its epoch."""

    epoch: int = 0
    update: int = 0
    updates: int = field(default=0, compare=False)  # in that epoch; 0 if it is not known

    @property
    def epochs(self) -> float:
        """The passes over the pairs that lie before it."""
        return self.epoch + (self.update / self.updates if self.updates else 0)


Updates = Generator[tuple[EncodedPairs, Position], None, None]  # each with the position after it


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
    regroups: bool = False  # whether the transformed pairs are grouped by length again

    def shards(self, start: Position) -> Generator[tuple[Shard, Position], None, None]:
        """Yield each shard with the position after it. A thread prepares the next meanwhile."""
        regroups = self.regroups and self.transform
        updates = self._regrouped(start) if regroups else self._varied(start)
        shards = ((self.shard(pairs), after) for pairs, after in updates)
        with (
            closing(updates),
            ThreadPoolExecutor(1, initializer=self.runtime.make_current) as thread,
        ):
            coming = thread.submit(next, shards)
            while True:
                current = coming.result()
                coming = thread.submit(next, shards)
                yield current

    def updates(self, start: Position) -> Iterator[tuple[Integers, Position]]:
        """Yield the pairs of each update, without end. They are the same for any world size."""
        epoch = start.epoch
        first = start.update
        while True:
            updates = self.epoch_updates(epoch)
            for index in range(first, len(updates)):
                yield updates[index], Position(epoch, index + 1, len(updates))
            epoch = epoch + 1
            first = 0

    def epoch_updates(self, epoch: int) -> list[Integers]:
        """Group an epoch's pairs into updates of similar sentence length, and shuffle those."""
        pairs = self.pairs
        random = np.random.default_rng([self.seed, epoch])
        order = random.permutation(self._mix(self.weights, epoch) if self.weights else len(pairs))
        order = order[np.argsort(longer_side(pairs, order), kind="stable")]
        ends = np.cumsum(pairs.target.lengths[order], dtype=np.int64)
        updates = []
        start = 0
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
        parts = []
        first = 0
        draws = self.pairs.draws(weights)
        for corpus, size in enumerate(self.pairs.corpus_sizes):
            order = np.random.default_rng([self.seed, corpus, size]).permutation(size)
            parts.append(first + np.resize(np.roll(order, -epoch * draws[corpus]), draws[corpus]))
            first += size
        return np.concatenate(parts)

    def _varied(self, start: Position) -> Updates:
        """Each process varies the whole update, so that all count the same tokens."""
        for indices, after in self.updates(start):
            if self.transform:
                yield self.transform(self.pairs, indices, self._seed_at(after)), after
            else:
                yield self.pairs.take(indices), after

    def _regrouped(self, start: Position) -> Updates:
        """A resumed run varies the whole pool that it stopped in, and skips what it has seen."""
        assert self.transform
        groups, same_groups = itertools.tee(self._groups_to_pool(start))
        pools = (
            Pool([indices for indices, _ in group], [self._seed_at(after) for _, after in group])
            for group in groups
        )
        positions = (after for group in same_groups for _, after in group)
        workers = min(max(1, usable_cores() // self.world_size - 1), _MAX_WORKERS)
        with closing(regrouped(self.pairs, self.transform, pools, workers)) as updates:
            for pairs, after in zip(updates, positions, strict=True):
                if after > start:
                    yield pairs, after

    def _groups_to_pool(self, start: Position) -> Iterator[list[tuple[Integers, Position]]]:
        """Each epoch's updates in equal groups, from the one that holds the next update."""
        for epoch in itertools.count(start.epoch):
            updates = self.epoch_updates(epoch)
            pools = math.ceil(len(updates) / _POOL_UPDATES)
            for numbers in np.array_split(range(len(updates)), pools):
                group = [
                    (updates[n], Position(epoch, n + 1, len(updates))) for n in numbers.tolist()
                ]
                if group[-1][1] > start:
                    yield group

    def _seed_at(self, position: Position) -> str:
        return f"{self.seed} {position.epoch} {position.update}"

    def shard(self, pairs: EncodedPairs) -> Shard:
        indices = np.arange(len(pairs))
        of_this_rank = indices[self.rank :: self.world_size]
        # Every process must run a backward pass, or the others would wait for its gradients.
        or_dummy = of_this_rank if len(of_this_rank) else indices[:1]
        batches = micro_batches(pairs, or_dummy, self.micro_batch_tokens)
        pinned = [batch.map(self.runtime.pinned) for batch in batches]
        return Shard(pinned, int(pairs.target.lengths.sum()), min(len(of_this_rank), 1))


def micro_batches(pairs: EncodedPairs, indices: Integers, max_tokens: int) -> Iterator[Batch]:
    """Cut these pairs into batches in which neither side, padded, has over `max_tokens`."""
    longest_first = indices[np.argsort(-longer_side(pairs, indices), kind="stable")]
    lengths = longer_side(pairs, longest_first)
    start = 0
    while start < len(indices):
        chosen = longest_first[start : start + max(1, max_tokens // int(lengths[start]))]
        source = pairs.source.take(chosen)
        target = pairs.target.take(chosen)
        yield Batch(Packed.from_flat(*source), Packed.from_flat(*target))
        start += len(chosen)
