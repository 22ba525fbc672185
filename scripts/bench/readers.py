"""Time and memory of each corpus reader on a corpus, and on ten times as much.

    python -m scripts.bench readers corpus/train.de.gz corpus/train.en.gz --pairs 50000

The corpora are synthetic: each pair is one of the given ones with a number added.
"""

import tempfile
from argparse import ArgumentParser, Namespace
from itertools import cycle
from pathlib import Path

from nmt.corpus.finding import find_corpus
from nmt.corpus.pairs import Languages
from nmt.system.text_file import TextFile
from nmt.system.workers import worker_pool
from nmt.text.tokenizer import normalise
from scripts.bench import harness
from scripts.corpus_writers import WRITERS


def read(path: Path) -> harness.Turn:
    corpus = find_corpus(str(path), "data.train", Languages("de", "en"), "utf-8", path.parent)
    pairs = corpus.pairs(print)
    next(pairs)  # untimed, because a reader imports its library for the first pair
    with harness.timed() as turn:
        turn.amount = 1 + sum(1 for _ in pairs)
    return turn


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("sides", nargs=2, type=TextFile, metavar="FILE")
    parser.add_argument(
        "--pairs", type=harness.positive, default=50_000, help="in the smaller corpus"
    )


def run(arguments: Namespace) -> None:
    harness.print_machine()
    given = zip(*(map(normalise, side) for side in arguments.sides), strict=True)
    numbered = zip(range(10 * arguments.pairs), cycle(given))
    pairs = [(f"{source} {number}", f"{target} {number}") for number, (source, target) in numbered]
    print(f"{'':12}{'pairs/s':>10}{'time, 10x':>11}{'peak MB':>9}{'at 10x':>8}")
    for name, write in WRITERS.items():
        turns = []
        for count in (arguments.pairs, len(pairs)):
            # Each reading gets a new process, so that the peak memory is its own.
            with tempfile.TemporaryDirectory() as scratch, worker_pool(1) as process:
                path = write(Path(scratch, "corpus"), pairs[:count])
                turns.append(process.submit(read, path).result())
            if turns[-1].amount != count:
                raise SystemExit(f"The {name} reader gave {turns[-1].amount} of {count} pairs.")
        small, large = turns
        print(
            f"{name:12}{large.rate:10,.0f}{large.seconds / small.seconds:11.1f}"
            f"{small.peak_megabytes:9.0f}{large.peak_megabytes:8.0f}"
        )
