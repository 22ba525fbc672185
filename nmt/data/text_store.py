"""The cleaned text on disk: training pairs, and the validation and test sets."""

import random
from array import array
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import compress
from pathlib import Path

import numpy as np

from nmt.config.settings import DataSettings
from nmt.data.cleaning import EMPTY, Cleaner
from nmt.data.corpus import Corpus
from nmt.data.held_out import family_of, hold_out
from nmt.data.report import check_losses
from nmt.data.table import Pair
from nmt.errors import UserError
from nmt.files import read_json, write_json
from nmt.tokenizer import normalise

EVALUATION_SPLITS = ("valid", "test")
_SAMPLE_CHARACTERS = 100_000_000


@dataclass(frozen=True)
class TextSummary:
    read: int
    dropped: dict[str, int]
    held_out: dict[str, int]
    skipped: dict[str, dict[str, int]]  # the rows of the validation and test sets that hold no pair
    characters: int
    alphabet: int


class TextStore:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.summary = TextSummary(**read_json(folder / "summary.json"))

    def training_pairs(self) -> Iterator[Pair]:
        return _read_pairs(self.folder / "train.tsv")

    def evaluation_pairs(self, split: str) -> list[Pair]:
        return [(source, target) for source, target in read_json(self.folder / f"{split}.json")]

    def sample_sentences(self) -> Iterator[str]:
        """A bounded sample of both sides, the same each time, to learn the tokenizer from."""
        share, draw = _SAMPLE_CHARACTERS / self.summary.characters, random.Random(0).random
        return (side for pair in self.training_pairs() if draw() < share for side in pair)


def write_text_store(
    folder: Path, corpora: Mapping[str, Sequence[Corpus]], settings: DataSettings
) -> None:
    """Read the corpora once into a spool, judge the pairs, then deal them out to the splits."""
    missing = [split for split in EVALUATION_SPLITS if not corpora[split]]
    skipped = {split: Counter[str]() for split in EVALUATION_SPLITS}
    evaluation = {split: _read_whole(corpora[split], settings, skipped[split]) for split in skipped}

    spool, dropped = folder / "spool.tsv", Counter[str]()
    cleaner, families = Cleaner(settings), array("Q")
    with spool.open("w", encoding="utf-8", newline="\n") as out:
        for source, target in _normalised_pairs(corpora["train"], settings, dropped):
            cleaner.see(source, target)
            if missing:
                families.append(family_of(source))
            out.write(f"{source}\t{target}\n")
    kept, reasons = cleaner.verdict()
    read = len(kept) + dropped.total()
    dropped.update(reasons)
    if not kept.any():
        check_losses(dropped, read, kept=0)

    held_out = hold_out(np.asarray(families)[kept], missing) if missing else {}
    characters, alphabet = 0, set[str]()
    with (folder / "train.tsv").open("w", encoding="utf-8", newline="\n") as out:
        for index, (source, target) in enumerate(compress(_read_pairs(spool), kept)):
            if split := next((split for split in missing if held_out[split][index]), None):
                evaluation[split].append((source, target))
            else:
                out.write(f"{source}\t{target}\n")
                characters += len(source) + len(target)
                alphabet.update(source, target)
    spool.unlink()

    for split, pairs in evaluation.items():
        write_json(folder / f"{split}.json", pairs)
    held_counts = {split: len(evaluation[split]) for split in missing}
    skipped_rows = {split: dict(counts) for split, counts in skipped.items()}
    summary = TextSummary(
        read, dict(+dropped), held_counts, skipped_rows, characters, len(alphabet)
    )
    write_json(folder / "summary.json", asdict(summary))


def _normalised_pairs(
    corpora: Sequence[Corpus], settings: DataSettings, dropped: Counter[str]
) -> Iterator[Pair]:
    for corpus in corpora:
        for raw_source, raw_target in corpus.pairs(settings, dropped):
            source, target = normalise(raw_source), normalise(raw_target)
            if source and target:
                yield source, target
            else:
                dropped[EMPTY] += 1


def _read_whole(
    corpora: Sequence[Corpus], settings: DataSettings, skipped: Counter[str]
) -> list[Pair]:
    """A set that is scored is neither cleaned nor normalised."""
    pairs = [pair for corpus in corpora for pair in corpus.pairs(settings, skipped)]
    if corpora and not any(all(map(normalise, pair)) for pair in pairs):
        raise UserError(f"there are no sentence pairs in {corpora[0]}.")
    return pairs


def _read_pairs(path: Path) -> Iterator[Pair]:
    """Normalised text holds no tab or line break, so our own files need no quoting or checks."""
    with path.open(encoding="utf-8", newline="\n") as lines:
        for line in lines:
            source, _, target = line[:-1].partition("\t")
            yield source, target
