"""The cleaned text on disk: the training pairs, and the validation and test sets.

A split's corpora lie end to end, so their sizes tell which corpus a pair came from.
"""

import random
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, TypeAdapter

from nmt.corpus.finding import Corpus
from nmt.corpus.pairs import Pair
from nmt.system.files import read_json
from nmt.system.progress_bar import Bar, advance, progress_bar

EVALUATION_SPLITS = ("valid", "test")
_BYTES_AT_ONCE = 2**16

Corpora = Mapping[str, Sequence[Corpus]]  # by split
Mask = NDArray[np.bool_]


class Skipped(BaseModel):
    first_place: str
    count: int = 0


class CorpusSummary(BaseModel):
    """What one corpus gave. It holds no file name, because the cache goes by content."""

    pairs: int = 0
    skipped: dict[str, Skipped] = {}  # by reason
    sample: list[Pair] = []
    looks_swapped: bool = False
    notes: list[str] = []
    warnings: list[str] = []
    misaligned: list[tuple[int, int]] = []  # the first and last pair of each stretch, from 1
    held_out: dict[str, int] = {}  # by split


CORPUS_SUMMARIES = TypeAdapter(dict[str, list[CorpusSummary]])


@dataclass(frozen=True)
class TextSummary:
    """Counts for the training text as a whole."""

    read: int
    dropped: dict[str, int]
    held_out: dict[str, int]
    overlap: dict[str, int]
    characters: int
    alphabet: int
    corpus_sizes: list[int]  # how many of the kept pairs each corpus gave
    looks_unrelated: bool = False  # hardly any pair has the signs of a translation


class TextStore:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.summary = TextSummary(**read_json(folder / "summary.json"))
        self.corpora = CORPUS_SUMMARIES.validate_python(read_json(folder / "readings.json"))

    def training_pairs(self) -> Iterator[Pair]:
        return map(stored_pair, stored_lines(self.folder / "train.tsv"))

    def progress_bar(self, label: str) -> AbstractContextManager[Bar]:
        """For one pass over the training pairs."""
        return pass_over(self.folder / "train.tsv", label)

    def evaluation_pairs(self, split: str) -> list[Pair]:
        return [(source, target) for source, target in read_json(self.folder / f"{split}.json")]

    def sample_pairs(self, characters: float) -> Iterator[Pair]:
        """About so much of both sides, the same each time, to learn pieces from."""
        share = characters / self.summary.characters
        draw = random.Random(0).random
        return (pair for pair in self.training_pairs() if draw() < share)


def kept_sizes(sizes: Sequence[int], is_kept: Mask) -> list[int]:
    """Each corpus's size after the pairs outside the mask are dropped."""
    return [int(part.sum()) for part in np.split(is_kept, np.cumsum(sizes)[:-1])]


def stored_lines(path: Path) -> Iterator[str]:
    """Read one of our own files. Normalised text holds no tab or line break to be quoted."""
    with path.open(encoding="utf-8", newline="\n") as lines:
        while block := lines.readlines(_BYTES_AT_ONCE):
            yield from block
            advance(len("".join(block).encode()), "bytes")


def pass_over(path: Path, label: str) -> AbstractContextManager[Bar]:
    """A bar for work that reads this file through `stored_lines`."""
    return progress_bar(label, path.stat().st_size, "bytes")


def stored_pair(line: str) -> Pair:
    source, _, target = line[:-1].partition("\t")
    return source, target


def write_training_text(path: Path, texts: Iterable[str]) -> tuple[int, int]:
    """Returns the number of characters, and the number of different ones."""
    characters = 0
    is_used = np.zeros(sys.maxunicode + 1, dtype=bool)
    with path.open("wb") as out:
        for text in texts:
            out.write(text.encode())
            characters += len(text) - 2 * text.count("\n")
            is_used[np.frombuffer(text.encode("utf-32-le"), "<u4")] = True
    return characters, int(is_used.sum()) - 2  # without the tab and the line end
