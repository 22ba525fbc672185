"""What the host spends on one update of the paper's base model, measured without a GPU.

    python -m scripts.bench host data.train=corpus/train data.source_lang=en data.target_lang=fr

The loader prepares real updates. The calls to torch are those of the GPU's path, for as many
micro-batches and chunks of the loss, but on a model and a batch so small that no work is left in
them. A GPU's driver adds a few microseconds for each kernel, and pinning the batch's memory.
"""

import math
import statistics
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import islice
from unittest.mock import patch

import torch
import torch._dynamo  # it notes Tensor's attributes when imported, so before they are patched

from nmt.config.settings import Settings
from nmt.data.batch import Batch, Packed
from nmt.data.batching import DataLoader, Position, Shard
from nmt.device import Runtime, tune_process
from nmt.models import build_model
from nmt.models.cpu import Dropout
from nmt.training.distributed import ProcessGroup
from nmt.training.objectives import build_objective
from nmt.training.update import Updater
from scripts.bench import harness

ALLOWED_MILLISECONDS = 45 * 60 * 1000 / 100_000
TINY_VOCABULARY = 16
TINY_ROWS = 2  # in a chunk of the loss


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("overrides", nargs="+", metavar="key=value", help="the corpus, as for `nmt train`")
    add("--updates", type=harness.positive, default=200)
    add("--compiled", action="store_true", help="also time the compiled path")


def run(arguments: Namespace) -> None:
    torch.set_num_threads(1)
    tune_process()
    harness.print_machine()
    settings = harness.compose("experiment=wmt14_en_de_base", *arguments.overrides)
    runtime = Runtime(torch.device("cpu"), torch.bfloat16)
    pairs = harness.prepared(settings).train
    loader = DataLoader(
        pairs, settings.train.batch_tokens, settings.train.piece_tokens or 10**6, 1, runtime
    )
    loss_rows = replace(runtime, device=torch.device("cuda")).loss_rows
    with closing(loader.shards(Position())) as shards:
        next(shards)
        started = time.process_time()
        tiny = [shrunk(shard, loss_rows) for shard, _ in islice(shards, arguments.updates)]
        loading = 1000 * (time.process_time() - started) / len(tiny)
    started = time.process_time()
    updates = len(loader.epoch_updates(0))
    loading += 1000 * (time.process_time() - started) / updates
    print(f"An update of {settings.train.batch_tokens:,} target tokens, in milliseconds:")
    print(f"  {'the loader':22}{loading:.1f}")
    for kernels in ["fused", "compiled"][: 1 + arguments.compiled]:
        with as_on_a_gpu(kernels):
            calls = time_calls(settings, replace(runtime, kernels=kernels), tiny)
        in_all = loading + statistics.median(calls)
        print(
            f"  {f'the {kernels} path':22}{harness.spread(calls, '.1f'):24}"
            f"{in_all:.1f} with the loader, of the {ALLOWED_MILLISECONDS:.0f} that 45 minutes allow"
        )


@contextmanager
def as_on_a_gpu(kernels: str) -> Iterator[None]:
    def drop(module: Dropout, x: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.dropout(x, module.rate, module.training)

    # A patched `Tensor.is_cpu` would break the compiler's graphs. Only dropout needs it there.
    layers = (
        (Dropout, "forward", drop) if kernels == "compiled" else (torch.Tensor, "is_cpu", False)
    )
    with patch.object(Runtime, "is_cpu", False), patch.object(*layers):
        yield


def time_calls(settings: Settings, runtime: Runtime, shards: list[Shard]) -> list[float]:
    """Milliseconds for each shard."""
    width = 2 * settings.model.heads
    shape = settings.model.model_copy(update={"d_model": width, "d_ff": width})
    model = build_model(shape, TINY_VOCABULARY)
    objective = build_objective(settings.train)
    with patch.object(Runtime, "is_cpu", True):  # for the fused Adam, which CUDA has too
        optimisers = Updater(model, objective, settings.optim, runtime, ProcessGroup()).optimisers
    updater = Updater(model, objective, settings.optim, runtime, ProcessGroup())
    updater.optimisers = optimisers
    times = []
    with patch.object(Runtime, "loss_rows", TINY_ROWS):
        for shard in [*shards[:10], *shards]:
            started = time.perf_counter()
            updater.update(shard, 1e-6)
            updater.results(wait=False)
            times.append(1000 * (time.perf_counter() - started))
    return times[-len(shards) :]


def shrunk(shard: Shard, loss_rows: int) -> Shard:
    """A shard with as many micro-batches, and with as many chunks of the loss in each."""
    batches = []
    for batch in shard.micro_batches:
        words = max(1, math.ceil(batch.target_tokens / loss_rows) - 1)
        target = Packed.from_sentences([[5] * words] * TINY_ROWS)
        batches.append(Batch(Packed.from_sentences([[5, 6], [7]]), target))
    return Shard(batches, sum(batch.target_tokens for batch in batches))
