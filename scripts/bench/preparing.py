"""Time and memory of `nmt prepare` on a large corpus, and on a tenth of it.

    python -m scripts.bench preparing corpus/train.de.gz corpus/train.en.gz --pairs 4500000

The files are German and English. The large corpus is synthetic: each of its pairs joins two of the
given ones, and none repeats.
"""

from argparse import ArgumentParser, Namespace
from contextlib import chdir
from pathlib import Path

from nmt.system.text_file import TextFile
from nmt.text.tokenizer import normalise
from scripts.bench import harness


def write_joined(prefix: Path, pairs: list[tuple[str, str]], count: int) -> None:
    for side, suffix in enumerate(("de", "en")):
        with prefix.with_suffix(f".{suffix}").open("w", encoding="utf-8") as file:
            for number in range(count):
                lap, first = divmod(number, len(pairs))
                file.write(f"{pairs[first][side]} {pairs[(first + lap + 1) % len(pairs)][side]}\n")


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("sides", nargs=2, type=TextFile, metavar="FILE")
    add("--pairs", type=harness.positive, default=4_500_000, help="in the larger corpus")
    add("--keep", type=Path, metavar="DIR", help="keep the corpora and the cache here")
    harness.add_baseline(parser)


def run(arguments: Namespace) -> None:
    harness.print_machine()
    sides = (map(normalise, side) for side in arguments.sides)
    pairs = list(dict.fromkeys(zip(*sides, strict=True)))
    seconds = []
    languages = ["data.source_lang=de", "data.target_lang=en"]
    for count in (arguments.pairs // 10, arguments.pairs):
        prefix = arguments.folder / str(count)
        cache = arguments.folder / "cache"
        write_joined(prefix, pairs, count)
        paths = [f"data.train={prefix}", f"data.cache_dir={cache}"]
        turn = harness.run_nmt("prepare", *paths, *languages)
        seconds.append(turn.seconds)
        print(f"{count:,} pairs: {turn.seconds:.0f} s, peak {turn.peak_megabytes:,.0f} MB")
    print(f"ten times the pairs take {seconds[1] / seconds[0]:.1f} times as long")
    if arguments.baseline:
        paths = [f"data.train={prefix}", f"data.cache_dir={cache}-baseline"]
        with chdir(arguments.baseline):  # `python -m nmt` takes the package from there
            turn = harness.run_nmt("prepare", *paths, *languages)
        print(f"baseline: {turn.seconds:.0f} s; we take {seconds[1] / turn.seconds:.2f} times that")
