"""What the benchmarks share: timing in rounds, worker processes, peak memory and the corpus.

A machine's speed drifts, so the systems under comparison take short turns at the same work. A round
is one turn of each, and ratios are taken within a round.

The peers' virtual environment has no nmt, and its workers import this module. So nmt and torch are
imported only inside the functions that need them.
"""

from __future__ import annotations

import json
import os
import platform
import re
import statistics
import subprocess
import sys
import tempfile
import time
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from nmt.config.settings import Settings
    from nmt.device import Runtime
    from nmt.job.preparation import Prepared

ROOT = Path(__file__).parents[2]


# Timing


@dataclass
class Turn:
    amount: int = 0  # tokens or sentences
    seconds: float = 0.0
    peak_megabytes: float = 0.0
    note: str = ""

    @property
    def rate(self) -> float:
        return self.amount / self.seconds


Results = dict[str, list[Turn]]  # each system's turns, in the order of the rounds


@contextmanager
def timed() -> Iterator[Turn]:
    """Time the body, and record this process's peak memory after it."""
    turn = Turn()
    started = time.perf_counter()
    yield turn
    turn.seconds = time.perf_counter() - started
    turn.peak_megabytes = megabytes(os.getpid(), "VmHWM")


def take_turns(systems: Mapping[str, Callable[[], Turn]], rounds: int, warm_up: int = 1) -> Results:
    """Run `warm_up` rounds that do not count, then `rounds`. The order reverses every round."""
    results: Results = {name: [] for name in systems}
    for number in range(-warm_up, rounds):
        for name in list(systems)[:: -1 if number % 2 else 1]:
            results[name].append(systems[name]())
    return {name: own[warm_up:] for name, own in results.items()}


def ratios(ours: Sequence[Turn], theirs: Sequence[Turn]) -> list[float]:
    """Our rate over theirs, in each round."""
    return [mine.rate / other.rate for mine, other in zip(ours, theirs, strict=True)]


def spread(values: Sequence[float], style: str) -> str:
    """The median, with the range in brackets."""
    low = min(values)
    median = statistics.median(values)
    high = max(values)
    return f"{median:{style}} ({low:{style}} to {high:{style}})"


def print_comparison(results: Results, unit: str) -> None:
    """Print a row for each system. The first is ours, and a ratio over one means ours is faster."""
    ours = next(iter(results.values()))
    print(f"  {'':28}{unit + ', median (range)':36}{'our ratio':22}peak memory")
    for name, theirs in results.items():
        rates = [turn.rate for turn in theirs]
        print(
            f"  {name:28}{spread(rates, ',.0f' if min(rates) > 100 else '.1f'):36}"
            f"{'' if theirs is ours else spread(ratios(ours, theirs), '.2f'):22}"
            f"{theirs[-1].peak_megabytes:6,.0f} MB  {theirs[-1].note}".rstrip(),
            flush=True,
        )


# Workers and commands


class Worker(NamedTuple):
    """A system that runs in a process of its own.

    --baseline runs the workers of an earlier commit. So keep their module names, their jobs' keys
    and the messages in `turns` as they are.
    """

    module: str  # in scripts/bench
    job: dict[str, Any]
    python: str = sys.executable
    checkout: Path | None = None  # run this checkout's code instead of ours

    @property
    def command(self) -> list[str]:
        return [self.python, "-m", f"scripts.bench.{self.module}", json.dumps(self.job)]


def given_job() -> dict[str, Any]:
    return json.loads(sys.argv[1])


def turns() -> Iterator[Turn]:
    """A worker's main loop. Each pass waits for the worker's turn, and the loop's body is timed."""
    with os.fdopen(int(os.environ["BENCH_REPLIES"]), "w", buffering=1) as replies:
        print("ready", file=replies)
        for _ in sys.stdin:
            with timed() as turn:
                yield turn
            print(json.dumps(asdict(turn)), file=replies)


@contextmanager
def started(workers: Mapping[str, Worker]) -> Iterator[dict[str, Callable[[], Turn]]]:
    """Start the workers one after another. Yield, for each, a function that runs its next turn."""
    with ExitStack() as stack:
        yield {name: _start(name, worker, stack) for name, worker in workers.items()}


def _start(name: str, worker: Worker, stack: ExitStack) -> Callable[[], Turn]:
    reading, writing = os.pipe()
    log = stack.enter_context(tempfile.TemporaryFile("w+"))  # noqa: SIM115
    replies = stack.enter_context(os.fdopen(reading))
    variables = {"BENCH_REPLIES": str(writing), "PYTHONPATH": str(worker.checkout or ROOT)}
    process = subprocess.Popen(
        worker.command,
        cwd=worker.checkout,  # `python -m` looks here before PYTHONPATH
        env=os.environ | variables,
        pass_fds=[writing],
        stdin=subprocess.PIPE,
        stdout=log,
        stderr=log,
        bufsize=0,
    )
    stack.enter_context(process)
    stack.callback(process.kill)
    os.close(writing)

    def reply() -> str:
        if line := replies.readline():
            return line
        process.wait()  # its traceback comes after it has closed the pipe
        log.seek(0)
        raise SystemExit(f"{log.read()}\nThe worker for {name} failed.")

    def take_turn() -> Turn:
        process.stdin.write(b"go\n")
        return Turn(**json.loads(reply()))

    reply()  # "ready"
    return take_turn


def run_command(command: Sequence[str]) -> Turn:
    """Time a command, and sample the memory of all its processes. Show its output if it fails."""
    peak = 0.0
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        output = {"stdout": log, "stderr": log}
        with timed() as turn, subprocess.Popen(command, env=environment, **output) as process:
            while process.poll() is None:
                peak = max(peak, _tree_megabytes(process.pid), megabytes(process.pid, "VmHWM"))
                time.sleep(0.05)
        if process.returncode:
            log.seek(0)
            raise SystemExit(f"{log.read()}\n{' '.join(command)} failed.")
    return Turn(seconds=turn.seconds, peak_megabytes=peak)


def run_nmt(*arguments: object) -> Turn:
    return run_command([sys.executable, "-m", "nmt", *map(str, arguments)])


def megabytes(pid: int, field: str) -> float:
    """A process's resident memory: VmRSS now, or VmHWM at its peak. It is 0 without Linux's /proc.

    `getrusage` will not do, because a child's peak there includes its parent's.
    """
    with suppress(OSError):
        if found := re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text()):
            return int(found[1]) * 1024 / 1e6
    return 0.0


def _tree_megabytes(pid: int) -> float:
    """The resident memory of a process and all its descendants."""
    total = megabytes(pid, "VmRSS")
    with suppress(OSError):  # the process may end meanwhile
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            total += sum(_tree_megabytes(int(child)) for child in children.read_text().split())
    return total


# Arguments, the machine and the corpus


def add_corpus_arguments(parser: ArgumentParser) -> None:
    if parser.get_default("peers_python"):  # another benchmark on this command line added them
        return
    add = parser.add_argument
    peers = os.environ.get("BENCH_PEERS", ".venv-peers")
    add("overrides", nargs="+", metavar="key=value", help="the corpus, as for `nmt train`")
    add("--peers-python", default=f"{peers}/bin/python", help="where the peers are installed")
    add("--keep", type=Path, metavar="DIR", help="keep the runs here, and reuse finished ones")


def add_rounds(parser: ArgumentParser, default: int = 7) -> None:
    parser.add_argument("--rounds", type=positive, default=default, help="timed turns of each")


def add_baseline(parser: ArgumentParser) -> None:
    purpose = "compare with an earlier nmt, checked out by `git worktree add DIR COMMIT`"
    parser.add_argument("--baseline", type=_checkout, metavar="DIR", help=purpose)


def positive(text: str) -> int:
    if int(text) < 1:
        raise ArgumentTypeError("it must be at least 1")
    return int(text)


def _checkout(text: str) -> Path:
    # Python would fall back on the installed code, and we would compare nmt with itself.
    if not all(Path(text, part).is_dir() for part in ("nmt", "scripts/bench")):
        raise ArgumentTypeError(f"{text} is not a checkout of nmt with its benchmarks")
    return Path(text).resolve()


def peers_python(arguments: Namespace) -> str:
    if not Path(arguments.peers_python).exists():
        raise SystemExit(f"error: there is no {arguments.peers_python}. `make bench` installs it.")
    return arguments.peers_python


@contextmanager
def scratch_folder(keep: Path | None) -> Iterator[Path]:
    """The folder that a benchmark finds in `arguments.folder`. It is temporary without --keep."""
    with tempfile.TemporaryDirectory() as temporary:
        folder = (keep or Path(temporary)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        yield folder


def print_machine(runtime: Runtime | None = None) -> str:
    """Print and return every benchmark's first line. The default runtime is the CPU in fp32."""
    import torch

    from nmt.device import Runtime

    runtime = runtime or Runtime.for_training("cpu", "fp32")
    cpu = getattr(torch.cpu, "get_capabilities", dict)().get("cpu_name") or platform.machine()
    line = (
        f"{cpu} ({torch.backends.cpu.get_cpu_capability()}); {runtime}; torch {torch.__version__}"
    )
    print(line, flush=True)
    return line


def compose(*overrides: str) -> Settings:
    from nmt.job.compose import compose_request

    return compose_request(overrides).settings


def with_defaults(defaults: Sequence[str], overrides: Sequence[str]) -> list[str]:
    """Each key once, since `nmt train` warns of a key that is given twice."""
    given = {override.partition("=")[0] for override in overrides}
    return [*(each for each in defaults if each.partition("=")[0] not in given), *overrides]


def training_runtime(arguments: Namespace) -> Runtime:
    from nmt.device import Runtime

    settings = compose(*arguments.overrides)
    return Runtime.for_training(settings.device, settings.precision)


def prepared(settings: Settings) -> Prepared:
    from nmt.job.preparation import find_files, prepare_corpus

    with find_files(settings.data) as files:
        return prepare_corpus(files, settings)


def trained(arguments: Namespace, minutes: float) -> Path:
    """Train with nothing but a time budget, as a user would. A finished run is reused."""
    run = arguments.folder / f"nmt-{minutes:g}"
    run_nmt("train", *arguments.overrides, f"train.max_minutes={minutes}", f"run_dir={run}")
    return run
