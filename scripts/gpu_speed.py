"""Time a preset's updates on synthetic pairs, and project the hours of its whole run.

python -m scripts.gpu_speed experiment=wmt14_en_de_base train.compile=true train.processes=1
"""

import argparse
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial

import numpy as np
import torch

from nmt.config.settings import Settings
from nmt.data.batching import DataLoader, Position, Shard
from nmt.data.id_store import EncodedPairs, Side
from nmt.device import Runtime, claim_gpu
from nmt.job.compose import compose_request
from nmt.models import build_model
from nmt.system.console import console_output
from nmt.system.errors import RunError
from nmt.text.tokenizer import EOS
from nmt.training.distributed import ProcessGroup
from nmt.training.launch import count_processes, launch
from nmt.training.memory import estimate_tokens
from nmt.training.objectives import build_objective
from nmt.training.self_check import SelfCheck
from nmt.training.update import Updater


def synthetic_pairs(vocab_size: int, count: int = 200_000) -> EncodedPairs:
    """Pairs of random ids, about 30 tokens long, with source and target of similar length."""
    random = np.random.default_rng(0)
    typical = random.lognormal(np.log(26), 0.55, count)
    sides = []
    for _ in range(2):
        lengths = (typical * random.lognormal(0, 0.15, count)).clip(2, 257).astype(np.int16)
        ids = random.integers(EOS + 1, vocab_size, lengths.sum())
        ids[lengths.cumsum() - 1] = EOS
        sides.append(Side(ids, lengths))
    return EncodedPairs(*sides)


def projected_hours(settings: Settings, tokens_per_second: float) -> float:
    return settings.train.max_steps * settings.train.batch_tokens / tokens_per_second / 3600


def tokens_per_second(
    updater: Updater, shards: Iterator[tuple[Shard, Position]], seconds: float
) -> float:
    tokens = 0
    started = time.perf_counter()
    for shard, _ in shards:
        updater.update(shard, learning_rate=1e-6)
        updater.results(wait=False)
        tokens += shard.update_tokens
        if updater.group.synchronise(time.perf_counter() - started, 0)[0] > seconds:
            break
    updater.results(wait=True)
    return tokens / (time.perf_counter() - started)


def set_up(
    settings: Settings, pairs: EncodedPairs, vocab_size: int, group: ProcessGroup
) -> tuple[Updater, DataLoader]:
    """A new model on the kernels that the self-check chooses, as in a run."""
    runtime = Runtime.for_training(settings.device, settings.precision)
    train = settings.train
    group.start_training(runtime.device)
    objective = build_objective(train)
    model = build_model(settings.model, vocab_size).to(runtime.device)
    tokens = train.piece_tokens or estimate_tokens(
        settings.model, model.count_parameters(), vocab_size, runtime
    )
    runtime, tokens = SelfCheck(model, objective, pairs, train, group).choose(runtime, tokens)
    ranks = {"rank": group.rank, "world_size": group.world_size}
    return (
        Updater(model, objective, settings.optim, runtime, group),
        DataLoader(pairs, train.batch_tokens, tokens, settings.seed, runtime, **ranks),
    )


def measure(settings: Settings, seconds: float, group: ProcessGroup) -> str:
    if group.world_size > 1:
        claim_gpu(settings.device, group.local_rank)
    vocab_size = settings.tokenizer.vocab_size
    pairs = synthetic_pairs(vocab_size)
    started = time.perf_counter()
    updater, loader = set_up(settings, pairs, vocab_size, group)
    waited = time.perf_counter() - started
    runtime = updater.runtime
    if runtime.kernels == "plain" or (
        settings.train.compile is True and runtime.kernels != "compiled"
    ):
        raise RunError(f"the self-check fell back on the {runtime.kernels} kernels")
    with closing(loader.shards(Position())) as shards:
        tokens_per_second(updater, shards, seconds / 3)  # the first updates allocate memory
        speed = tokens_per_second(updater, shards, seconds)
    memory = f"{torch.cuda.max_memory_allocated() / 1e9:.1f} GB, " if runtime.is_cuda else ""
    return (
        f"{speed:,.0f} target tokens/s, {memory}micro-batches of {loader.micro_batch_tokens:,}, "
        f"ready in {waited:.0f} s; about {projected_hours(settings, speed):,.1f} hours for the run"
    )


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("overrides", nargs="+", metavar="key=value")
    parser.add_argument("--seconds", type=float, default=9, help="to time the updates for")
    arguments = parser.parse_intermixed_args(argv)
    settings = compose_request(arguments.overrides).settings
    work = partial(measure, settings, arguments.seconds)
    processes = count_processes(settings, settings.train.batch_tokens)
    with console_output(quiet=False):
        print(launch(work, processes) if processes > 1 else work(ProcessGroup()))


if __name__ == "__main__":
    from scripts import gpu_speed  # other processes cannot import a function of __main__

    gpu_speed.main()
