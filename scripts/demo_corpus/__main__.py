"""Write the demo corpus: `python -m scripts.demo_corpus data/demo`."""

import argparse
from itertools import islice
from pathlib import Path
from random import Random

from nmt.system.files import write_lines
from scripts.demo_corpus.sentences import sentence_pair

SIZES = {"train": 10_000, "valid": 200, "test": 300, "sample": 8}


def write_corpus(folder: Path) -> None:
    """Write all splits. No source sentence occurs twice, so the splits do not overlap."""
    random = Random(2017)
    pairs = dict[str, str]()
    while len(pairs) < sum(SIZES.values()):
        pairs.setdefault(*sentence_pair(random))
    shuffled = iter(random.sample(list(pairs.items()), len(pairs)))
    folder.mkdir(parents=True, exist_ok=True)
    for split, size in SIZES.items():
        german, english = zip(*islice(shuffled, size), strict=True)
        write_lines(folder / f"{split}.de", german)
        write_lines(folder / f"{split}.en", english)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    write_corpus(parser.parse_args().folder)
