"""What augmentation costs a GPU: padded tokens, and the time of the process that trains.

    python -m scripts.bench augmentation data.train=... data.source_lang=de data.target_lang=en

It reads the updates that a GPU would get, and needs no GPU. The time is the CPU time of the
training process, without its workers.
"""

import time
from argparse import ArgumentParser, Namespace
from contextlib import closing
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING

from scripts.bench import harness

if TYPE_CHECKING:
    from nmt.data.batching import DataLoader


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("overrides", nargs="+", metavar="key=value", help="the corpus, as for `nmt train`")
    add("--batch-tokens", type=harness.positive, default=4096, help="in an update")
    add("--updates", type=harness.positive, default=400)


def run(arguments: Namespace) -> None:
    from nmt.data.batching import DataLoader
    from nmt.device import Runtime
    from nmt.job.mixing import mix_of

    harness.print_machine()
    settings = harness.compose("train.augment=true", *arguments.overrides)
    mix = mix_of(harness.prepared(settings), settings)
    runtime = Runtime.for_training("cpu", "fp32")
    plain = DataLoader(mix.open(), arguments.batch_tokens, 10**6, 1, runtime, mix.weights)
    loaders = {
        "not varied": plain,
        "varied": replace(plain, transform=mix.transform),
        "varied and regrouped": replace(plain, transform=mix.transform, regroups=True),
    }
    for name, loader in loaders.items():
        print(f"{name}: {measure(loader, arguments.updates)}", flush=True)


def measure(loader: "DataLoader", updates: int) -> str:
    from nmt.data.batching import Position

    padded = real = 0
    with closing(loader.shards(Position())) as shards:
        next(shards)  # it starts the workers
        started = time.process_time()
        for shard, _ in islice(shards, updates):
            for batch in shard.micro_batches:
                padded += batch.source.is_token.numel() + batch.target.is_token.numel()
                real += len(batch.source.ids) + len(batch.target.ids)
        milliseconds = 1000 * (time.process_time() - started) / updates
    return f"{padded / real:.2f} times the real tokens, {milliseconds:.1f} ms an update"
