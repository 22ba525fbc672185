"""The cleaned text on disk: training pairs, and the validation and test sets."""

import random
import sys
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from itertools import compress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter

from nmt.config.settings import DataSettings
from nmt.data.cleaning import EMPTY, check_losses, judge, measure, preprocess_pairs
from nmt.data.corpus import Corpus
from nmt.data.dropped import Dropped, listing_dropped
from nmt.data.held_out import hold_out
from nmt.data.mixing import surviving
from nmt.data.overlap import Overlap
from nmt.data.pairs import NOT_IN_TABLE, PAIRS_AT_ONCE, Pair
from nmt.data.readings import Reading, read_split
from nmt.errors import UserError
from nmt.files import read_json, write_json
from nmt.tokenizer import normalise
from nmt.workers import chunked, parallel_map

EVALUATION_SPLITS = ("valid", "test")
_SAMPLE_CHARACTERS = 100_000_000
_READINGS = TypeAdapter(dict[str, list[Reading]])


@dataclass(frozen=True)
class TextSummary:
    """Of the training text."""

    read: int
    dropped: dict[str, int]
    held_out: dict[str, int]
    overlap: dict[str, int]
    characters: int
    alphabet: int
    corpus_sizes: list[int]  # how many of the kept pairs each corpus gave, in their order

    @property
    def kept(self) -> int:
        return sum(self.corpus_sizes)


class TextStore:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.summary = TextSummary(**read_json(folder / "summary.json"))
        self.readings = _READINGS.validate_python(read_json(folder / "readings.json"))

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
    readings: dict[str, list[Reading]] = {split: [] for split in ("train", *EVALUATION_SPLITS)}
    spool = folder / "spool.tsv"
    with listing_dropped(folder) as dropped:
        pairs = {s: read_split(s, corpora[s], settings, dropped, readings[s]) for s in readings}
        evaluation = {s: _read_whole(pairs[s], corpora[s]) for s in EVALUATION_SPLITS}
        is_filled, kept, families = _spool(spool, pairs["train"], settings, dropped, bool(missing))
    losses = _skipped_pairs(readings["train"]) + dropped.counts
    read = int(kept.sum()) + losses.total()
    if not kept.any():
        check_losses(losses, read, kept=0)

    kept_places = np.flatnonzero(kept)
    for split, taken in (hold_out(families[kept], missing) if missing else {}).items():
        chosen = np.zeros_like(kept)
        chosen[kept_places[taken]] = True
        evaluation[split] = [_pair(line) for line in _chosen_lines(spool, chosen)]
        kept &= ~chosen
    overlap = Overlap(evaluation)
    lines = overlap.watching(_chosen_lines(spool, kept))
    characters, alphabet = _write_training_text(folder / "train.tsv", lines, settings)
    spool.unlink()

    for split, scored_pairs in evaluation.items():
        write_json(folder / f"{split}.json", scored_pairs)
    held_counts = {split: len(evaluation[split]) for split in missing}
    sizes = surviving(surviving([each.pairs for each in readings["train"]], is_filled), kept)
    summary = TextSummary(
        read, dict(losses), held_counts, overlap.counts(), characters, alphabet, sizes
    )
    write_json(folder / "summary.json", asdict(summary))
    write_json(folder / "readings.json", _READINGS.dump_python(readings))


def _spool(
    spool: Path,
    pairs: Iterable[Pair],
    settings: DataSettings,
    dropped: Dropped,
    with_families: bool,
) -> tuple[NDArray[np.bool_], NDArray[np.bool_], NDArray[np.uint64]]:
    """Returns which pairs are written, which of those cleaning keeps, and their families."""
    is_filled = bytearray()
    fingerprints, log_ratios, families = array("Q"), array("f"), array("Q")
    with spool.open("wb") as out:
        for part in parallel_map(partial(measure, with_families), chunked(pairs, PAIRS_AT_ONCE)):
            out.write(part.lines)
            dropped.add_pairs(EMPTY, part.empty)
            is_filled += part.is_filled
            fingerprints.frombytes(part.fingerprints.tobytes())
            log_ratios.frombytes(part.log_ratios.tobytes())
            families.frombytes(part.families.tobytes())
    kept = np.ones(len(fingerprints), dtype=bool)
    for reason, drops in judge(np.asarray(fingerprints), np.asarray(log_ratios), settings).items():
        if drops.any():
            dropped.add_pairs(reason, map(_pair, _chosen_lines(spool, drops)))
            kept &= ~drops
    return np.array(is_filled, dtype=bool), kept, np.asarray(families)


def _skipped_pairs(readings: Sequence[Reading]) -> Counter[str]:
    counts = Counter[str]()
    for reading in readings:
        counts.update({reason: skipped.count for reason, skipped in reading.skipped.items()})
    del counts[NOT_IN_TABLE]
    return counts


def _write_training_text(
    path: Path, lines: Iterable[str], settings: DataSettings
) -> tuple[int, int]:
    """Returns the number of characters, and of different ones."""
    chunks = chunked(lines, PAIRS_AT_ONCE)
    texts: Iterator[str] = map("".join, chunks)
    if settings.preprocessing != "none":
        texts = parallel_map(partial(_preprocessed, settings), chunks)
    characters, is_used = 0, np.zeros(sys.maxunicode + 1, dtype=bool)
    with path.open("wb") as out:
        for text in texts:
            out.write(text.encode())
            characters += len(text) - 2 * text.count("\n")
            is_used[np.frombuffer(text.encode("utf-32-le"), "<u4")] = True
    return characters, int(is_used.sum()) - 2  # less the tabs and line ends


def _preprocessed(settings: DataSettings, lines: list[str]) -> str:
    pairs = preprocess_pairs(settings, [_pair(line) for line in lines])
    return "".join(f"{source}\t{target}\n" for source, target in pairs)


def _read_whole(read: Iterable[Pair], corpora: Sequence[Corpus]) -> list[Pair]:
    """A set that is scored is neither cleaned nor normalised, but each text must fit on a line."""
    pairs = [(source.replace("\n", " "), target.replace("\n", " ")) for source, target in read]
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
