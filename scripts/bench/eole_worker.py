"""`eole train`, in the peers' environment. We decide only when it gets its next batch."""

import math
import sys
import time
from itertools import islice, takewhile

from eole.bin.main import main
from eole.trainer import Trainer
from eole.utils import optimizers

from scripts.bench.turns import given_job, turns

job = given_job()
updates_of = Trainer._accum_batches


def in_turns(trainer, examples):
    updates, padding = updates_of(trainer, examples), trainer.train_loss.padding_idx
    yield from islice(updates, job["warm_updates"])
    for turn in turns():
        for batches, weight in islice(updates, job["updates"]):
            turn.amount += sum(int(each["tgt"][:, 1:].ne(padding).sum()) for each in batches)
            yield batches, weight
        turn.note = f"{turn.amount / job['updates']:,.0f} tokens an update"


class Budget:
    """Eole has no time budget. This gives it one, with a schedule that ends exactly there."""

    def __init__(self, minutes: float) -> None:
        self.seconds, self.share_done = 60 * minutes, 0.0

    def updates(self, trainer, examples):
        updates = updates_of(trainer, examples)
        yield next(updates)  # loading the corpus is not counted, for either of us
        started = time.monotonic()
        for update in takewhile(lambda _: self.share_done < 1, updates):
            yield update
            self.share_done = (time.monotonic() - started) / self.seconds

    def cosine(self, step: int, warmup_steps: int, train_steps: int) -> float:
        return min(step / warmup_steps, 1) * (1 + math.cos(math.pi * min(self.share_done, 1))) / 2


if "minutes" in job:
    budget = Budget(job["minutes"])
    Trainer._accum_batches = lambda trainer, examples: budget.updates(trainer, examples)
    optimizers.cosine_decay = budget.cosine
else:
    Trainer._accum_batches = in_turns
sys.argv = ["eole", "train", "--config", job["config"]]
main()
