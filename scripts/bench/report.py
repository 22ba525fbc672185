"""The time for the page on two systems' outputs, beside compare-mt's.

    python -m scripts.bench report a.fr b.fr --reference test.fr --source test.en

Both are whole commands on plain files. compare-mt makes its default reports, with no bootstrap.
"""

import sys
from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path

from scripts.bench import harness
from scripts.bench.harness import Turn


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("outputs", nargs=2, metavar="OUTPUT")
    add("--reference", required=True, metavar="FILE")
    add("--source", required=True, metavar="FILE")
    add("--compare-mt", type=Path, metavar="PROGRAM", help="from `pip install compare-mt`")
    harness.add_rounds(parser, 3)


def run(arguments: Namespace) -> None:
    harness.print_machine()
    texts = [f"--reference={arguments.reference}", f"--source={arguments.source}"]
    ours = ["report", *arguments.outputs, *texts, f"--output={arguments.folder / 'page.html'}"]
    commands = {"nmt": [sys.executable, "-m", "nmt", *ours]}
    if arguments.compare_mt:
        files = [arguments.reference, *arguments.outputs, f"--src_file={arguments.source}"]
        folder = f"--output_directory={arguments.folder / 'peer'}"
        commands["compare-mt"] = [str(arguments.compare_mt), *files, folder]
    systems = {name: partial(_one_page, command) for name, command in commands.items()}
    results = harness.take_turns(systems, arguments.rounds)
    for name, turns in results.items():
        seconds = harness.spread([turn.seconds for turn in turns], ".1f")
        ratio = harness.spread(harness.ratios(results["nmt"], turns), ".1f")
        print(f"  {name:12}{seconds} s; {ratio} times ours")


def _one_page(command: list[str]) -> Turn:
    turn = harness.run_command(command)
    turn.amount = 1
    return turn
