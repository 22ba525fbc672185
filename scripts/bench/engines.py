"""`nmt translate` as users run it, and a student, beside CTranslate2 called directly.

    python -m scripts.bench engines runs/de-en --text train.de [--student runs/de-en-student]

The peer runs the same model in fp32 with beam 4, at its best threads and batch size. Our side does
all that the command does: it opens the model, splits, protects, checks and writes. Only starting
Python is left out, and that is timed apart. The scores are on the run's own test set.
"""

import subprocess
import sys
from argparse import ArgumentParser, Namespace
from itertools import cycle, islice
from pathlib import Path

from nmt import Translator
from nmt.engines.conversion import write_export
from nmt.store.run_dir import RunDir
from nmt.store.stored_model import StoredModel
from nmt.system.files import remove, write_lines
from nmt.system.text_file import TextFile
from nmt.system.workers import usable_cores
from nmt.text.metrics import Scorer
from scripts.bench import harness
from scripts.bench.harness import Turn, Worker

_REPORTS_TORCH = "import sys; from nmt.cli import main; main(); print('torch' in sys.modules)"


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("run", type=Path, metavar="RUN", help="a finished run with one direction")
    add("--text", required=True, metavar="FILE", help="source sentences, one on each line")
    add("--student", type=Path, metavar="RUN", help="a student of that run")
    add("--sentences", type=harness.positive, default=10_000, help="to translate in a turn")
    harness.add_rounds(parser, 3)


def run(arguments: Namespace) -> None:
    harness.print_machine()
    lines = list(islice(cycle(filter(None, TextFile(arguments.text))), arguments.sentences))
    remove(export := arguments.folder / "export")
    write_export(stored := StoredModel.read(arguments.run), export, "fp32")
    peer = {"model": str(export), "cores": usable_cores(), "beam": 4, "type": "float32"}
    peer |= stored.config.search.model_dump(include={"max_length_ratio", "max_extra_tokens"})
    _race(arguments, peer, lines, len(lines), "in a file")
    _race(arguments, peer, lines[:: max(1, len(lines) // 200)], 1, "one at a time")
    _time_start(arguments, lines[0])
    _score(arguments)


def _race(arguments: Namespace, peer: dict, lines: list[str], at_once: int, how: str) -> None:
    write_lines(text := arguments.folder / "text", lines)
    job = {"text": str(text), "at_once": at_once}
    ours = {"nmt, no options": {"model": str(arguments.run), "options": {}}}
    if arguments.student:
        ours["student, int8"] = {"model": str(arguments.student), "options": {"precision": "int8"}}
    workers = {name: Worker("engines_worker", job | own) for name, own in ours.items()}
    workers["CTranslate2, fp32"] = Worker("ctranslate2_worker", job | peer)
    print(f"\n{len(lines):,} sentences {how}", flush=True)
    with harness.started(workers) as systems:
        results = harness.take_turns(systems, arguments.rounds)
    theirs = {"CTranslate2, fp32": results["CTranslate2, fp32"]}
    for name in ours:
        harness.print_comparison({name: results[name]} | theirs, "sentences/s")


def _time_start(arguments: Namespace, line: str) -> None:
    def start(*options: str) -> Turn:
        command = [sys.executable, "-c", _REPORTS_TORCH, "translate", arguments.run, *options]
        with harness.timed() as turn:
            done = subprocess.run(command, input=line.encode(), capture_output=True, check=True)
        turn.amount = 1
        turn.note = f"torch imported: {done.stdout.split()[-1].decode()}"
        return turn

    print("\nA new process that translates one sentence", flush=True)
    systems = {"nmt, no options": start, "nmt, torch engine": lambda: start("--engine=torch")}
    results = harness.take_turns(systems, 2 * arguments.rounds + 1)
    for name, turns in results.items():
        seconds = harness.spread([turn.seconds for turn in turns], ".2f")
        print(f"  {name:28}{seconds} s; {turns[-1].note}")
    print(f"  {'ratio':28}{harness.spread(harness.ratios(*reversed(results.values())), '.2f')}")


def _score(arguments: Namespace) -> None:
    sources, references = (list(TextFile(path)) for path in RunDir(arguments.run).test_files()[:2])
    systems = {
        "torch engine": (arguments.run, {"engine": "torch"}, None),
        "no options": (arguments.run, {}, None),
        "greedy, int8": (arguments.run, {"engine": "auto", "precision": "int8"}, 1),
        "student, int8": (arguments.student, {"precision": "int8"}, None),
    }
    print(f"\nBLEU on the {len(sources):,} test sentences", flush=True)
    for name, (model, options, beam) in systems.items():
        if model:
            translator = Translator.load(model, **options)
            found = translator.n_best(sources, 1, beam=beam, split=False)
            scorer = Scorer([references], translator.target_lang)
            print(f"  {name:28}{scorer.bleu([best.text for (best,) in found]):.2f}", flush=True)
