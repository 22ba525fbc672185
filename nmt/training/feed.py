"""Each process's share of each update, made ready while the one before is computed."""

from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from nmt.batch import Batch
from nmt.data.batching import Position, endless_updates, pieces
from nmt.data.id_store import EncodedPairs, Integers
from nmt.device import Runtime
from nmt.training.team import Team


@dataclass(frozen=True)
class Share:
    pieces: list[Batch]
    update_tokens: int  # the target tokens of the whole update, over all processes
    counts: bool = True  # false for the stand-in of a process that got no pair


@dataclass(frozen=True)
class Feed:
    pairs: EncodedPairs
    batch_tokens: int
    piece_tokens: int
    seed: int
    runtime: Runtime
    team: Team
    weights: list[float] | None = None  # of the corpora

    def shares(self, start: Position) -> Generator[tuple[Share, Position], None, None]:
        """Yield each share with the position after it. The updates are the same for any team."""
        updates = endless_updates(self.pairs, self.batch_tokens, self.seed, start, self.weights)
        ready = ((self._share_of(indices), position) for indices, position in updates)
        with ThreadPoolExecutor(1, initializer=self.runtime.make_current) as helper:
            coming = helper.submit(next, ready)
            while True:
                current, coming = coming.result(), helper.submit(next, ready)
                yield current

    def _share_of(self, indices: Integers) -> Share:
        own = indices[self.team.rank :: self.team.size]
        # Every process must take part in the backward pass, even with nothing to add.
        batches = pieces(self.pairs, own if len(own) else indices[:1], self.piece_tokens)
        return Share(
            [batch.map(self.runtime.pinned) for batch in batches],
            update_tokens=int(self.pairs.target.lengths[indices].sum()),
            counts=len(own) > 0,
        )
