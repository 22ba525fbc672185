"""Make long lines out of a corpus of short ones, to see how a model handles long inputs.

    python -m scripts.join_sentences corpus/train.de corpus/train.en joined/train.de joined/train.en

The result is synthetic: each line joins from one to --most pairs, drawn at random.
"""

import argparse
import random
from collections.abc import Iterator, Sequence
from pathlib import Path

from nmt.system.files import write_lines
from nmt.system.text_file import TextFile


def groups(count: int, most: int, passes: int) -> Iterator[list[int]]:
    """Yield the indices of the pairs to join into each line. A pass uses every pair once."""
    generator = random.Random(0)
    for _ in range(passes):
        order = generator.sample(range(count), count)
        start = 0
        while start < count:
            end = start + generator.randint(1, most)
            yield order[start:end]
            start = end


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("sides", nargs=2, type=TextFile, metavar="FILE")
    parser.add_argument("outputs", nargs=2, type=Path, metavar="OUTPUT")
    parser.add_argument("--most", type=int, default=4, help="pairs in one line")
    parser.add_argument("--passes", type=int, default=1, help="how often each pair is used")
    arguments = parser.parse_args(argv)
    pairs = list(zip(*arguments.sides, strict=True))
    lines = list(groups(len(pairs), arguments.most, arguments.passes))
    for side, output in enumerate(arguments.outputs):
        output.parent.mkdir(parents=True, exist_ok=True)
        write_lines(output, (" ".join(pairs[place][side] for place in line) for line in lines))


if __name__ == "__main__":
    main()
