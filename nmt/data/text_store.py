"""The cleaned text on disk: training pairs, and the validation and test sets."""

import random
import sys
from array import array
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from itertools import chain, compress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from nmt.config.settings import DataSettings
from nmt.data.cleaning import EMPTY, judge, measure, preprocess_pairs
from nmt.data.corpus import Corpus
from nmt.data.held_out import hold_out
from nmt.data.report import check_losses
from nmt.data.table import PAIRS_AT_ONCE, Pair
from nmt.errors import UserError
from nmt.files import read_json, write_json
from nmt.tokenizer import normalise
from nmt.workers import chunked, parallel_map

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
        return map(_pair, _lines(self.folder / "train.tsv"))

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
    kept, families = _spool(spool, corpora["train"], settings, dropped, with_families=bool(missing))
    read = int(kept.sum()) + dropped.total()
    if not kept.any():
        check_losses(dropped, read, kept=0)

    kept_places = np.flatnonzero(kept)
    for split, taken in (hold_out(families[kept], missing) if missing else {}).items():
        chosen = np.zeros_like(kept)
        chosen[kept_places[taken]] = True
        evaluation[split] = [_pair(line) for line in _chosen_lines(spool, chosen)]
        kept &= ~chosen
    characters, alphabet = _write_training_text(folder / "train.tsv", spool, kept, settings)
    spool.unlink()

    for split, pairs in evaluation.items():
        write_json(folder / f"{split}.json", pairs)
    held_counts = {split: len(evaluation[split]) for split in missing}
    skipped_rows = {split: dict(counts) for split, counts in skipped.items()}
    summary = TextSummary(read, dict(+dropped), held_counts, skipped_rows, characters, alphabet)
    write_json(folder / "summary.json", asdict(summary))


def _spool(
    spool: Path,
    corpora: Sequence[Corpus],
    settings: DataSettings,
    dropped: Counter[str],
    with_families: bool,
) -> tuple[NDArray[np.bool_], NDArray[np.uint64]]:
    """Write the normalised pairs. Returns which of them cleaning keeps, and their families."""
    pairs = chain.from_iterable(corpus.pairs(settings, dropped) for corpus in corpora)
    fingerprints, log_ratios, families = array("Q"), array("f"), array("Q")
    with spool.open("wb") as out:
        for part in parallel_map(partial(measure, with_families), chunked(pairs, PAIRS_AT_ONCE)):
            out.write(part.lines)
            dropped[EMPTY] += part.empty
            fingerprints.frombytes(part.fingerprints.tobytes())
            log_ratios.frombytes(part.log_ratios.tobytes())
            families.frombytes(part.families.tobytes())
    kept, reasons = judge(np.asarray(fingerprints), np.asarray(log_ratios), settings)
    dropped.update(reasons)
    return kept, np.asarray(families)


def _write_training_text(
    path: Path, spool: Path, kept: NDArray[np.bool_], settings: DataSettings
) -> tuple[int, int]:
    """Returns the number of characters, and of different ones."""
    chunks = chunked(_chosen_lines(spool, kept), PAIRS_AT_ONCE)
    texts: Iterator[str] = map("".join, chunks)
    if settings.preprocessing != "none":
        texts = parallel_map(partial(_preprocessed, settings), chunks)
    characters, is_used = 0, np.zeros(sys.maxunicode + 1, dtype=bool)
    with path.open("wb") as out:
        for text in texts:
            out.write(text.encode())
            characters += len(text)
            is_used[np.frombuffer(text.encode("utf-32-le"), "<u4")] = True
    return characters - 2 * int(kept.sum()), int(is_used.sum()) - 2  # less the tabs and line ends


def _preprocessed(settings: DataSettings, lines: list[str]) -> str:
    pairs = preprocess_pairs(settings, [_pair(line) for line in lines])
    return "".join(f"{source}\t{target}\n" for source, target in pairs)


def _read_whole(
    corpora: Sequence[Corpus], settings: DataSettings, skipped: Counter[str]
) -> list[Pair]:
    """A set that is scored is neither cleaned nor normalised."""
    pairs = [pair for corpus in corpora for pair in corpus.pairs(settings, skipped)]
    if corpora and not any(all(map(normalise, pair)) for pair in pairs):
        raise UserError(f"there are no sentence pairs in {corpora[0]}.")
    return pairs


def _lines(path: Path) -> Iterator[str]:
    """Normalised text holds no tab or line break, so our own files need no quoting or checks."""
    with path.open(encoding="utf-8", newline="\n") as lines:
        yield from lines


def _chosen_lines(path: Path, chosen: NDArray[np.bool_]) -> Iterator[str]:
    return compress(_lines(path), chosen)


def _pair(line: str) -> Pair:
    source, _, target = line[:-1].partition("\t")
    return source, target
