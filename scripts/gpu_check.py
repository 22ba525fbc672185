"""Check this machine before a long run: `make gpu-check`.

It runs the GPU tests, trains and scores the demo, and times the paper's two models. The report is
printed, and written to a file for a bug report. Overrides such as model.d_model=64 apply to the
timed models. With a corpus and --minutes, it then trains the base model on that corpus:

    make gpu-check ARGS="--minutes 8 data.train=train data.source_lang=en data.target_lang=fr"
"""

import argparse
import os
import platform
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

import torch

from nmt.device import Runtime
from nmt.job.compose import compose_request
from nmt.system.errors import UserError
from scripts.gpu_run import HEADING

ROOT = Path(__file__).parents[1]
ALL_SECONDS = 465  # with the start and the report, under eight minutes
AROUND_A_RUN_SECONDS = 3 * 3600  # for preparing a corpus as large as WMT's
DEMO = ["experiment=demo"]
MIN_DEMO_BLEU = 90
SHOWN_LINES = 40  # of a failed check's output


class Check(NamedTuple):
    arguments: list[str]  # Python's
    seconds: float
    summary: str = r"(.+)\s*\Z"  # finds the result in the output
    least: float | None = None  # if the result is a number that must be this high
    shows_output: bool = False  # its standard error, which has the progress and any error


def checks_for(arguments: argparse.Namespace, cards: int, scratch: str) -> dict[str, Check]:
    """The most telling come first, in case time runs out."""
    device = f"device={arguments.device}"
    of_the_model = [each for each in arguments.overrides if not each.startswith("data")]

    def speed(model: str, seconds: int, *settings: str) -> Check:
        preset = f"experiment=wmt14_en_de_{model}", device, "train.processes=1"
        command = ["-m", "scripts.gpu_speed", f"--seconds={arguments.seconds}", *preset]
        return Check([*command, *settings, *of_the_model], seconds, r"(.* tokens/s.*)")

    places = f"run_dir={scratch}/run", f"data.cache_dir={scratch}/cache"
    demo = ["-m", "nmt", "train", *DEMO, device, *places]
    checks = {
        "tests": Check(["-m", "pytest", "-q", "-rs", "--tb=short", "tests/test_gpu.py"], 200),
        "base": speed("base", 60, "train.compile=false"),
        "base, compiled": speed("base", 180, "train.compile=true"),
        "demo's BLEU": Check(demo, 90, r"(?m)^BLEU +([\d.]+)", MIN_DEMO_BLEU),
        f"base on {cards} cards": speed(
            "base", 90, f"train.processes={cards}", "train.compile=false"
        )
        if cards > 1
        else None,
        "big": speed("big", 60, "train.compile=false"),
    }
    return {name: check for name, check in checks.items() if check}


def run_on_the_corpus(arguments: argparse.Namespace) -> Check:
    command = ["-m", "scripts.gpu_run", f"--minutes={arguments.minutes}"]
    settings = [f"device={arguments.device}", *arguments.overrides]
    seconds = 60 * arguments.minutes + AROUND_A_RUN_SECONDS
    return Check([*command, *settings], seconds, rf"{HEADING}((?:\n.+)+)", shows_output=True)


def run_check(check: Check, seconds: float) -> tuple[bool, str]:
    """Whether it passed, and its result or else the end of its output."""
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        errors = None if check.shows_output else log
        options = {"cwd": ROOT, "stdout": log, "stderr": errors, "start_new_session": True}
        with subprocess.Popen([sys.executable, *check.arguments], **options) as process:
            try:
                failure = f"exit status {status}" if (status := process.wait(seconds)) else None
            except subprocess.TimeoutExpired:
                failure = f"not done after {seconds:.0f} s"
            finally:
                with suppress(AttributeError, ProcessLookupError):  # Windows has no such groups
                    os.killpg(process.pid, signal.SIGKILL)
                process.kill()
        log.seek(0)
        output = log.read()
    found = re.search(check.summary, output)
    if not (failure or found):
        failure = "it gave no result"
    elif not failure and check.least is not None and float(found[1]) < check.least:
        failure = f"{found[1]} is under {check.least}"
    if not failure:
        return True, found[1].replace("\n", "\n        ")
    return False, "\n        | ".join([failure, *output.splitlines()[-SHOWN_LINES:]])


def run_checks(checks: dict[str, Check], seconds: float) -> tuple[list[str], bool]:
    """One entry for each check, and whether all passed. A failure does not stop the rest."""
    lines = []
    all_passed = True
    deadline = time.monotonic() + seconds
    for name, check in checks.items():
        print(f"Checking: {name}", file=sys.stderr, flush=True)
        started = time.monotonic()
        left = deadline - time.monotonic()
        passed, text = (
            run_check(check, min(check.seconds, left)) if left > 1 else (False, "no time was left")
        )
        lines.append(
            f"{'ok' if passed else 'FAILED':8}{name} ({time.monotonic() - started:.0f} s): {text}"
        )
        all_passed &= passed
    return lines, all_passed


def output_of(*command: str) -> str:
    with suppress(OSError, subprocess.SubprocessError):
        done = subprocess.run(
            command, cwd=ROOT, capture_output=True, text=True, timeout=5, check=True
        )
        return "; ".join(done.stdout.splitlines())
    return "unknown"


def machine(runtime: Runtime) -> list[str]:
    versions = []
    for name in ("nmt", "torch", "triton", "ctranslate2"):
        with suppress(metadata.PackageNotFoundError):
            versions.append(f"{name} {metadata.version(name)}")
    commit = output_of("git", "rev-parse", "--short", "HEAD")
    query = "--query-gpu=name,memory.total,compute_cap,driver_version", "--format=csv,noheader"
    return [
        f"device: {runtime}; CUDA {torch.version.cuda}",
        f"cards (memory, capability, driver): {output_of('nvidia-smi', *query)}",
        f"system: {platform.platform()}, {os.cpu_count()} cores, "
        f"Python {platform.python_version()}, C compiler {shutil.which('cc')}",
        f"versions: {', '.join(versions)}; commit {commit}",
    ]


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("overrides", nargs="*", metavar="key=value")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--seconds", type=float, default=9, help="to time each model for")
    parser.add_argument("--minutes", type=float, help="to train on the corpus for")
    parser.add_argument("-o", "--output", type=Path, default=Path("gpu-check.txt"))
    arguments = parser.parse_intermixed_args(argv)
    if any(each.startswith("data") for each in arguments.overrides) != bool(arguments.minutes):
        parser.error("a corpus and --minutes go together")
    try:
        compose_request(["experiment=wmt14_en_de_base", *arguments.overrides])
        runtime = Runtime.for_training(arguments.device, "auto")
    except UserError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    os.environ["NMT_TEST_DEVICE"] = arguments.device
    cards = torch.cuda.device_count() if arguments.device == "cuda" else 1
    with tempfile.TemporaryDirectory() as scratch:
        lines, all_passed = run_checks(checks_for(arguments, cards, scratch), ALL_SECONDS)
    if arguments.minutes:
        run = run_on_the_corpus(arguments)
        more, passed = run_checks({"base on the corpus": run}, run.seconds)
        lines += more
        all_passed &= passed
    report = "\n".join([*machine(runtime), "", *lines]).replace(str(Path.home()), "~")
    print(f"\n{report}\n\nFor a bug report, this is also in {arguments.output}.")
    arguments.output.write_text(f"```\n{report}\n```\n", encoding="utf-8")
    return 0 if all_passed else 1


if __name__ == "__main__":
    sys.exit(main())
