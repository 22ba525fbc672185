"""Kill a run at random moments, start it again each time, and compare it with an unbroken one.

    python -m scripts.kill_run --kills 100 experiment=demo train.save_every=3

The settings are those of `nmt train`, with a step budget. When a run finishes, it is compared and
the next starts with an empty cache. So kills also hit data preparation and the final test.
"""

import argparse
import json
import multiprocessing
import os
import random
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from multiprocessing.process import BaseProcess
from pathlib import Path

import torch

from nmt import cli
from nmt.training.checkpoints import load_checkpoint

KILLS_IN_A_RUN = 20  # roughly
# The test starts anew after a kill, so without a limit it would take most of them.
MOST_KILLS_IN_THE_TEST = 6
# The chance that a kill comes before training begins: in a new run, and in a resumed one.
EARLY_WHEN_NEW = 0.95
EARLY_WHEN_RESUMED = 0.1
IN_THE_TEST = "in calibration or the test"


def train(overrides: Sequence[str], folder: Path) -> None:
    with (folder / "notices").open("a") as notices, Path(os.devnull).open("w") as nowhere:
        os.dup2(notices.fileno(), 2)
        os.dup2(nowhere.fileno(), 1)
    places = [f"run_dir={folder / 'run'}", f"data.cache_dir={folder / 'cache'}"]
    sys.exit(cli.main(["train", *overrides, *places]))


def start(overrides: Sequence[str], folder: Path) -> BaseProcess:
    """Each command is forked from a process that has done the imports, which take seconds."""
    folder.mkdir(exist_ok=True)
    (folder / "notices").write_text("")
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["torch._dynamo", "nmt.job.fitting", "nmt.reports.plots"])
    process = context.Process(target=train, args=(overrides, folder))
    process.start()
    return process


def wait_for_training(process: BaseProcess, folder: Path) -> None:
    while process.is_alive() and b"\nTraining " not in (folder / "notices").read_bytes():
        time.sleep(0.01)


def check_unharmed(process: BaseProcess, folder: Path) -> None:
    process.join()
    notices = (folder / "notices").read_text(errors="replace")
    if "damaged" in notices or "built again" in notices or process.exitcode > 0:
        raise SystemExit(f"The command failed, or a kill did harm:\n{notices}")


def time_unbroken(overrides: Sequence[str], folder: Path) -> tuple[float, float]:
    """Let a run finish. Return the seconds of its preparation, and those of the rest."""
    process = start(overrides, folder)
    started = time.monotonic()
    while process.is_alive() and not (folder / "run/config.yaml").exists():
        time.sleep(0.01)
    began = time.monotonic()
    check_unharmed(process, folder)
    return began - started, time.monotonic() - began


def run_until_killed(overrides: Sequence[str], folder: Path, delay: float, early: bool) -> bool:
    """Kill the run `delay` seconds into training, or if `early`, that long after its start.

    Return False if the run had ended by then.
    """
    process = start(overrides, folder)
    if not early:
        wait_for_training(process, folder)
    process.join(delay)
    was_running = process.is_alive()
    process.kill()
    check_unharmed(process, folder)
    return was_running


def stage_of(run: Path, last_step: int) -> str:
    if (run / "results.json").exists():
        return "after the final test"
    if not (run / "config.yaml").exists():
        return "in preparation"
    steps = [int(path.name.split("-")[1]) for path in run.glob("checkpoints/step-*")]
    if not steps:
        return "before the first checkpoint"
    return IN_THE_TEST if max(steps) == last_step else "between checkpoints"


def check_equal(unbroken: Path, broken: Path) -> None:
    states = [load_checkpoint(run / "checkpoints") for run in (unbroken, broken)]
    for part in ("weights", "optimiser"):
        torch.testing.assert_close(states[0][part], states[1][part], rtol=0, atol=0)
    for name in ("model/model.safetensors", "test.hyp"):
        if (unbroken / name).read_bytes() != (broken / name).read_bytes():
            raise SystemExit(f"{name} differs from the unbroken run's.")
    if logged_steps(unbroken) != logged_steps(broken):
        raise SystemExit("metrics.jsonl has other steps than the unbroken run's.")


def logged_steps(run: Path) -> list[int]:
    return [json.loads(row)["step"] for row in (run / "metrics.jsonl").read_text().splitlines()]


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("overrides", nargs="+", metavar="key=value")
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0, help="for the times of the kills")
    arguments = parser.parse_intermixed_args(argv)
    overrides = arguments.overrides
    draw = random.Random(arguments.seed).random
    stages = Counter()
    runs = 0
    with tempfile.TemporaryDirectory() as scratch:
        unbroken = Path(scratch, "unbroken")
        before, after = time_unbroken(overrides, unbroken)
        last_step = logged_steps(unbroken / "run")[-1]
        longest_life = 2 * after / min(KILLS_IN_A_RUN, arguments.kills) + 0.5
        while stages.total() < arguments.kills:
            runs += 1
            folder = Path(scratch, str(runs))
            most = stages[IN_THE_TEST] + MOST_KILLS_IN_THE_TEST
            while stages.total() < arguments.kills and stages[IN_THE_TEST] < most:
                if (folder / "run/results.json").exists():
                    break
                is_new = not (folder / "run/config.yaml").exists()
                early = draw() < (EARLY_WHEN_NEW if is_new else EARLY_WHEN_RESUMED)
                # Preparation keeps what it has finished, so short delays hit it more often.
                delay = draw() ** 2 * before if early else draw() * longest_life
                if run_until_killed(overrides, folder, delay, early):
                    stages[stage_of(folder / "run", last_step)] += 1
            time_unbroken(overrides, folder)
            check_equal(unbroken / "run", folder / "run")
            print(f"Run {runs} equals the unbroken one, bit for bit.", flush=True)
    print(f"{stages.total()} kills: " + ", ".join(f"{n} {stage}" for stage, n in stages.items()))


if __name__ == "__main__":
    main()
