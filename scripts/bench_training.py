"""Training speed and memory at the reference shape, beside a plain `nn.Transformer` loop.

    python -m scripts.bench_training data.train=corpus/train data.source_lang=de data.target_lang=en

The trimmed peer lacks torch's dropout inside the sublayers, so it does exactly our arithmetic.
All get the same updates in the same precision. They take turns, each in a fresh process.
"""

import argparse
import multiprocessing
import platform
import resource
import statistics
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import islice
from typing import NamedTuple

import torch

from nmt.cli.compose import compose_request
from nmt.config.settings import Settings
from nmt.data.batching import Position, endless_updates, pieces
from nmt.device import Runtime, tune_process
from nmt.models import build_model
from nmt.preparation import Prepared, found_files, prepare_corpus
from nmt.training.feed import Share
from nmt.training.team import Team
from nmt.training.update import Updater
from scripts.plain_transformer import PlainLoop

REFERENCE_SHAPE = [
    "model.d_model=256",
    "model.d_ff=1024",
    "model.heads=4",
    "model.encoder_layers=3",
    "model.decoder_layers=3",
    "model.dropout=0.1",
    "tokenizer.vocab_size=8000",
    "train.batch_tokens=2048",
    "train.piece_tokens=4096",
]
OURS, PLAIN, TRIMMED = "nmt", "nn.Transformer", "nn.Transformer, trimmed"
UNTIMED_UPDATES = 3
RATE = 1e-4


class Measurement(NamedTuple):
    tokens_per_second: float
    peak_megabytes: float


def prepared(settings: Settings) -> Prepared:
    with found_files(settings.data) as files:
        return prepare_corpus(files, settings)


def measure(system: str, settings: Settings, timed_updates: int) -> Measurement:
    runtime = Runtime.for_training(settings.device, settings.precision)
    corpus = prepared(settings)
    loop: Updater | PlainLoop
    if system == OURS:
        tune_process()
        model = build_model(settings.model, len(corpus.tokenizer)).to(runtime.device)
        loop = Updater(model, settings.optim, settings.train.label_smoothing, runtime, Team())
    else:
        loop = PlainLoop(settings.model, len(corpus.tokenizer), runtime)
        if system == TRIMMED:
            loop.model.drop_inner_dropout()

    updates = endless_updates(corpus.train, settings.train.batch_tokens, settings.seed, Position())

    def train(count: int) -> float:
        tokens, started = 0, time.perf_counter()
        for indices, _ in islice(updates, count):
            batches = list(pieces(corpus.train, indices, settings.train.piece_tokens))
            share = Share(batches, sum(batch.target_tokens for batch in batches))
            loop.update(share, RATE)
            tokens += share.update_tokens
        if not runtime.is_cpu:
            torch.accelerator.synchronize()
        return tokens / (time.perf_counter() - started)

    train(UNTIMED_UPDATES)
    speed = train(timed_updates)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return Measurement(speed, peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("overrides", nargs="+", metavar="key=value")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--updates", type=int, default=20, help="timed updates in a round")
    arguments = parser.parse_args()
    settings = compose_request([*REFERENCE_SHAPE, *arguments.overrides]).settings

    results: dict[str, list[Measurement]] = {OURS: [], PLAIN: [], TRIMMED: []}
    with ProcessPoolExecutor(
        1, multiprocessing.get_context("spawn"), max_tasks_per_child=1
    ) as pool:
        pool.submit(measure, OURS, settings, 1).result()  # fills the cache
        for _ in range(arguments.rounds):
            for system, measured in results.items():
                measured.append(pool.submit(measure, system, settings, arguments.updates).result())

    cpu = getattr(torch.cpu, "get_capabilities", dict)().get("cpu_name", platform.machine())
    runtime = Runtime.for_training(settings.device, settings.precision)
    print(
        f"{cpu} ({torch.backends.cpu.get_cpu_capability()}); {runtime}; torch {torch.__version__}"
    )
    medians = {}
    for system, measured in results.items():
        speeds = [each.tokens_per_second for each in measured]
        medians[system] = statistics.median(speeds)
        print(
            f"{system:24} {medians[system]:8,.0f} target tokens/s "
            f"({min(speeds):,.0f} to {max(speeds):,.0f}), "
            f"peak host memory {max(each.peak_megabytes for each in measured):,.0f} MB"
        )
    for peer in (PLAIN, TRIMMED):
        print(f"ratio to {peer}: {medians[OURS] / medians[peer]:.2f}")


if __name__ == "__main__":
    main()
