"""Run `eole train` in the peers' environment. We control only when it gets its next batch."""

import math
import sys
import time
from collections.abc import Iterable, Iterator
from itertools import islice, takewhile
from typing import Any

from eole.bin.main import main
from eole.trainer import Trainer
from eole.utils import optimizers

from scripts.bench.harness import given_job, turns

Update = tuple[list[dict[str, Any]], int]  # its micro-batches, and the divisor of its loss

job = given_job()
updates_of = Trainer._accum_batches


def in_turns(trainer: Trainer, examples: Iterable[Any]) -> Iterator[Update]:
    """Eole asks for the next update after its optimiser's step, so a turn holds whole updates.

    Eole reads and sorts its bucket of examples again once an epoch, inside whichever turn is due.
    """
    updates = updates_of(trainer, examples)
    padding = trainer.train_loss.padding_idx
    yield from islice(updates, job["warm_updates"])
    for turn in turns():
        for batches, divisor in islice(updates, job["updates"]):
            turn.amount += sum(int(each["tgt"][:, 1:].ne(padding).sum()) for each in batches)
            yield batches, divisor
        turn.note = f"{turn.amount / job['updates']:,.0f} tokens an update"


class Budget:
    """Eole has no time budget. This adds one, with a cosine schedule that ends with it."""

    def __init__(self, minutes: float) -> None:
        self.seconds = 60 * minutes
        self.progress = 0.0

    def updates(self, trainer: Trainer, examples: Iterable[Any]) -> Iterator[Update]:
        updates = updates_of(trainer, examples)
        yield next(updates)  # this loads the corpus, which nmt's budget leaves out too
        started = time.monotonic()
        for update in takewhile(lambda _: self.progress < 1, updates):
            yield update
            self.progress = (time.monotonic() - started) / self.seconds

    def cosine(self, step: int, warmup_steps: int, train_steps: int) -> float:
        return min(step / warmup_steps, 1) * (1 + math.cos(math.pi * min(self.progress, 1))) / 2


if "minutes" in job:
    budget = Budget(job["minutes"])
    Trainer._accum_batches = lambda trainer, examples: budget.updates(trainer, examples)
    optimizers.cosine_decay = budget.cosine
else:
    Trainer._accum_batches = in_turns
sys.argv = ["eole", "train", "--config", job["config"]]
main()
