"""Systems that take turns at the same work, each in a process of its own.

A machine's speed drifts, so the turns are short and each ratio is taken within one round. This
module runs in the peers' environment too, so it imports only the standard library.
"""

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).parents[2]


@dataclass
class Turn:
    amount: int = 0  # tokens or sentences
    seconds: float = 0.0
    peak_megabytes: float = 0.0
    note: str = ""

    @property
    def rate(self) -> float:
        return self.amount / self.seconds


class System(NamedTuple):
    python: str
    module: str  # of this package
    job: dict[str, Any]

    @property
    def command(self) -> list[str]:
        return [self.python, "-m", f"scripts.bench.{self.module}", json.dumps(self.job)]


def peak_megabytes(pid: int) -> float:
    """Linux's count, or 0 once the process has ended. `getrusage` would include its parent's."""
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) * 1024 / 1e6 if found else 0.0


def given_job() -> dict[str, Any]:
    return json.loads(sys.argv[1])


def turns() -> Iterator[Turn]:
    """A system's side: once it is warm, it does one turn's work in the body of this loop."""
    with os.fdopen(int(os.environ["BENCH_REPLIES"]), "w", buffering=1) as replies:
        print("ready", file=replies)
        for _ in sys.stdin:
            turn, started = Turn(), time.perf_counter()
            yield turn
            turn.seconds = time.perf_counter() - started
            turn.peak_megabytes = peak_megabytes(os.getpid())
            print(json.dumps(asdict(turn)), file=replies)


class _Process:
    def __init__(self, system: System, stack: ExitStack) -> None:
        reading, writing = os.pipe()
        self.log = stack.enter_context(tempfile.TemporaryFile("w+"))  # noqa: SIM115
        self.replies = stack.enter_context(os.fdopen(reading))
        self.process = stack.enter_context(
            subprocess.Popen(
                system.command,
                env=os.environ | {"BENCH_REPLIES": str(writing), "PYTHONPATH": str(ROOT)},
                pass_fds=[writing],
                stdin=subprocess.PIPE,
                stdout=self.log,
                stderr=self.log,
                bufsize=0,
            )
        )
        stack.callback(self.process.kill)
        os.close(writing)
        self._reply()

    def take_turn(self) -> Turn:
        self.process.stdin.write(b"go\n")
        return Turn(**json.loads(self._reply()))

    def _reply(self) -> str:
        if line := self.replies.readline():
            return line
        self.log.seek(0)
        raise SystemExit(f"{self.log.read()}\n{self.process.args[2]} failed.")


def take_turns(systems: dict[str, System], rounds: int) -> dict[str, list[Turn]]:
    results: dict[str, list[Turn]] = {name: [] for name in systems}
    with ExitStack() as stack:
        processes = {name: _Process(system, stack) for name, system in systems.items()}
        for _ in range(rounds):
            for name, process in processes.items():
                results[name].append(process.take_turn())
    return results


def spread(values: list[float], style: str) -> str:
    low, median, high = min(values), statistics.median(values), max(values)
    return f"{median:{style}} ({low:{style}} to {high:{style}})"


def print_comparison(results: dict[str, list[Turn]], unit: str) -> None:
    """The first system is ours. A ratio over one means that it is the faster."""
    ours = next(iter(results.values()))
    print(f"  {'':28}{unit + ', median (range)':32}{'our ratio':22}peak memory")
    for name, theirs in results.items():
        ratios = [mine.rate / other.rate for mine, other in zip(ours, theirs, strict=True)]
        rates = [turn.rate for turn in theirs]
        print(
            f"  {name:28}{spread(rates, ',.0f' if min(rates) > 100 else '.1f'):32}"
            f"{'' if theirs is ours else spread(ratios, '.2f'):22}"
            f"{theirs[-1].peak_megabytes:6,.0f} MB  {theirs[-1].note}".rstrip(),
            flush=True,
        )
