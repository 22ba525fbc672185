"""How many pairs `data.drop_misaligned` drops from a corpus, as it is and with synthetic faults.

    python -m scripts.bench misalignment multi30k/train de en --foreign sorbian/train.hsb.xz

With --foreign, a third of the targets are replaced in equal parts: by the previous pair's target,
by a copy of the source, and by a line of that file. --keep keeps that corpus and its clean part.
"""

import json
from argparse import ArgumentParser, Namespace
from collections import Counter
from pathlib import Path
from random import Random

from nmt.corpus.finding import find_corpus
from nmt.corpus.misalignment import COPIED, MISALIGNED, OTHER_LANGUAGE
from nmt.corpus.pairs import Languages, Pair
from nmt.system.files import write_lines
from nmt.system.text_file import TextFile
from nmt.text.tokenizer import normalise
from scripts.bench import harness


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("corpus")
    add("languages", nargs=2, metavar="LANG")
    add("--foreign", type=TextFile, metavar="FILE", help="text in a third language")
    add("--show", type=int, default=0, help="print this many of the dropped pairs")
    add("--keep", type=Path, metavar="DIR")


def run(arguments: Namespace) -> None:
    harness.print_machine()
    languages = Languages(*arguments.languages)
    random = Random(0)
    corpus = find_corpus(arguments.corpus, "corpus", languages, "utf-8", arguments.folder)
    pairs = [(normalise(a), normalise(b)) for a, b in corpus.pairs(lambda *_: None)]
    dropped = _dropped(arguments, "given", pairs)
    for pair in random.sample(sorted(dropped), min(arguments.show, len(dropped))):
        print(f"    {dropped[pair]}: {pair[0]}\n        {pair[1]}")
    if not arguments.foreign:
        return
    foreign = list(map(normalise, arguments.foreign))
    kinds = random.choices(["clean", "shifted", "copied", "foreign"], [6, 1, 1, 1], k=len(pairs))
    noisy = []
    for n, (kind, (source, target)) in enumerate(zip(kinds, pairs, strict=True)):
        faults = {"shifted": pairs[n - 1][1], "copied": source, "foreign": random.choice(foreign)}
        noisy.append((source, faults.get(kind, target)))
    _write(arguments, "clean", [p for p, kind in zip(noisy, kinds, strict=True) if kind == "clean"])
    dropped = _dropped(arguments, "noisy", noisy)
    caught = Counter(kind for kind, pair in zip(kinds, noisy, strict=True) if pair in dropped)
    for kind, count in Counter(kinds).most_common():
        print(f"  {kind}: {caught[kind] / count:.1%} of {count:,}")


def _write(arguments: Namespace, name: str, pairs: list[Pair]) -> Path:
    for language, side in zip(arguments.languages, zip(*pairs, strict=True), strict=True):
        write_lines(arguments.folder / f"{name}.{language}", side)
    return arguments.folder / name


def _dropped(arguments: Namespace, name: str, pairs: list[Pair]) -> dict[Pair, str]:
    """The rule for length ratios is off, so that this rule sees every pair."""
    cache = arguments.folder / f"{name}-cache"
    (source, target) = arguments.languages
    settings = f"data.source_lang={source}", f"data.target_lang={target}", f"data.cache_dir={cache}"
    corpus = f"data.train={_write(arguments, name, pairs)}"
    harness.run_nmt("prepare", corpus, *settings, "data.max_length_ratio=null")
    with next(cache.glob("text-*/dropped.jsonl")).open(encoding="utf-8") as log:
        rows = list(map(json.loads, log))
    reasons = COPIED, OTHER_LANGUAGE, MISALIGNED
    dropped = {(r["source"], r["target"]): r["reason"] for r in rows if r["reason"] in reasons}
    counts = ", ".join(f"{n:,} {reason}" for reason, n in Counter(dropped.values()).most_common())
    print(f"{name}: {len(dropped) / len(pairs):.2%} of {len(pairs):,} pairs dropped: {counts}")
    return dropped
