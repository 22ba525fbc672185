"""Train the paper's base model on a real corpus for some minutes, and say where the time went.

python -m scripts.gpu_run --minutes 8 data.train=train data.source_lang=en data.target_lang=fr
"""

import argparse
import json
import statistics
import tempfile
import time
from collections.abc import Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path

import numpy as np
from torch.autograd import DeviceType
from torch.profiler import ProfilerActivity, profile

from nmt import cli
from nmt.config.settings import Settings
from nmt.data.batching import Position
from nmt.device import Runtime
from nmt.job.preparation import Prepared
from nmt.store.run_dir import RunDir
from nmt.system.files import read_json
from nmt.training.distributed import ProcessGroup
from scripts.bench.flops import Multiplier, flops_per_target_token
from scripts.bench.harness import prepared, with_defaults
from scripts.gpu_speed import projected_hours, set_up

HEADING = "The run on the corpus:"
# The full run compiles. A short one's snapshots are too far apart to be averaged.
AS_THE_FULL_RUN = [
    "experiment=wmt14_en_de_base",
    "train.compile=true",
    "train.average_last=1",
    "train.processes=1",
]
CURVE_POINTS = 8
PROFILED_UPDATES = 30


def busy_seconds_per_token(settings: Settings, corpus: Prepared) -> float:
    """The time in the card's kernels. A profiler slows the host, but not those."""
    updater, loader = set_up(settings, corpus.train, len(corpus.tokenizer), ProcessGroup())
    with closing(loader.shards(Position())) as shards:
        shards = [shard for shard, _ in islice(shards, PROFILED_UPDATES + 1)]
    with updater.runtime.without_compiling():
        updater.update(shards.pop(), 1e-6)  # it makes the optimiser's state
        updater.runtime.wait()
        with profile(activities=[ProfilerActivity.CUDA]) as profiler:
            for shard in shards:
                updater.update(shard, 1e-6)
            updater.runtime.wait()
    kernels = [event for event in profiler.events() if event.device_type == DeviceType.CUDA]
    microseconds = sum(event.time_range.elapsed_us() for event in kernels)
    return microseconds / 1e6 / sum(shard.update_tokens for shard in shards)


def waiting(settings: Settings, corpus: Prepared, runtime: Runtime, results: dict) -> str:
    if not runtime.is_cuda:
        return "measured only with CUDA"
    if not (busy := busy_seconds_per_token(settings, corpus) * results["target_tokens"]):
        return "not measured, because the profiler saw no kernels"
    idle = max(0, results["train_seconds"] - busy)
    return f"{idle:.0f} s, or {idle / results['train_seconds']:.0%} of the updates' time"


def matrix_speed(runtime: Runtime) -> float:
    multiplier = Multiplier(runtime)
    multiplier.multiply(0.5)
    started = time.perf_counter()
    return multiplier.multiply(2) / (time.perf_counter() - started)


def loss_curve(rows: list[dict]) -> str:
    rows = [row for row in rows if "loss" in row]
    stretches = np.array_split(rows, min(CURVE_POINTS, len(rows)))
    return ", ".join(
        f"{statistics.mean(row['loss'] for row in stretch):.2f} to step {stretch[-1]['step']:,}"
        for stretch in stretches
    )


def report(run: Path) -> dict[str, str]:
    settings = RunDir(run).read_settings()
    runtime = Runtime.for_training(settings.device, settings.precision)
    corpus = prepared(settings)
    results = read_json(run / "results.json")
    rows = list(map(json.loads, (run / "metrics.jsonl").read_text().splitlines()))
    speed = results["target_tokens"] / results["train_seconds"]
    flops = speed * flops_per_target_token(settings.model, corpus)
    most = matrix_speed(runtime)
    return {
        "speed": f"{speed:,.0f} target tokens/s over {results['steps']:,} updates; about "
        f"{projected_hours(settings, speed):,.1f} hours for the whole run",
        "matrix speed": f"{flops / most:.0%} of the {most / 1e12:,.3g} TFLOP/s that it reaches",
        "waiting for the host": waiting(settings, corpus, runtime, results),
        "validating and saving": f"{results['seconds'] - results['train_seconds']:.0f} s",
        "loss": loss_curve(rows),
        "validation BLEU": ", ".join(
            f"{row['valid_bleu']:.1f} at step {row['step']:,}"
            for row in rows
            if "valid_bleu" in row
        ),
        "test BLEU": f"{results['test']['bleu']:.1f}" if results.get("test") else "not scored",
    }


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("overrides", nargs="+", metavar="key=value", help="as for `nmt train`")
    parser.add_argument("--minutes", type=float, required=True, help="to train for")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the run here")
    arguments = parser.parse_intermixed_args(argv)
    overrides = with_defaults(AS_THE_FULL_RUN, arguments.overrides)
    with tempfile.TemporaryDirectory() as scratch:
        run = arguments.keep or Path(scratch, "run")
        budget = f"train.max_minutes={arguments.minutes}", f"run_dir={run}"
        if status := cli.main(["train", *overrides, *budget]):
            return status
        print(HEADING, *(f"{name}: {text}" for name, text in report(run).items()), sep="\n")
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
