"""The operations, bytes and memory of one update on a GPU, counted without one.

    python -m scripts.bench counting --baseline OLD

It counts the paper's base model in bf16, on synthetic pairs, without compiling. Overrides such as
model.d_model=1024 change the model.
"""

import json
import os
import subprocess
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from scripts.bench import harness

# What an H100 is assumed to reach on this model's products and on other kernels, and to need for
# starting a kernel.
FLOP_PER_SECOND = 550e12
BYTES_PER_SECOND = 2.4e12
SECONDS_PER_OPERATION = 3e-6
BASE_STEPS = 100_000


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("overrides", nargs="*", metavar="key=value")
    parser.add_argument("--top", type=int, default=0, help="list the operations that move most")
    harness.add_baseline(parser)


def count(overrides: list[str], checkout: Path = harness.ROOT) -> dict:
    """Run our worker on this checkout's nmt."""
    worker = Path(__file__).with_name("counting_worker.py")
    command = [sys.executable, "-P", worker, "experiment=wmt14_en_de_base", *overrides]
    environment = os.environ | {"PYTHONPATH": str(checkout)}
    done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout)


def estimated_seconds(operations: float, flop: float, moved: float) -> float:
    return operations * SECONDS_PER_OPERATION + flop / FLOP_PER_SECOND + moved / BYTES_PER_SECOND


def run(arguments: Namespace) -> None:
    checkouts = {"nmt": harness.ROOT, "baseline": arguments.baseline}
    for name, checkout in checkouts.items():
        if checkout:
            print(f"\n{name}: ", end="")
            _print_counts(count(arguments.overrides, checkout), arguments.top)


def _print_counts(counts: dict, top: int) -> None:
    phases = counts["phases"]
    phases["all"] = [sum(column) for column in zip(*phases.values(), strict=True)]
    print(f"one update of {counts['tokens']:,} target tokens, {counts['padding']:.1%} padding")
    print(f"  {'':12}{'operations':>12}{'TFLOP in products':>20}{'GB outside them':>18}")
    for phase, (operations, flop, moved) in phases.items():
        print(f"  {phase:12}{operations:12,}{flop / 1e12:20.2f}{moved / 1e9:18.1f}")
    seconds = estimated_seconds(*phases["all"])
    print(f"  Peak memory: {counts['peak'] / 1e9:.2f} GB")
    print(
        f"  An estimate for an H100: {1000 * seconds:.0f} ms, or "
        f"{seconds * BASE_STEPS / 60:.0f} minutes for {BASE_STEPS:,} updates"
    )
    for name, (calls, moved) in sorted(counts["by_name"].items(), key=lambda e: -e[1][1])[:top]:
        print(f"    {name:44}{calls:6,}{moved / 1e9:8.2f} GB")
