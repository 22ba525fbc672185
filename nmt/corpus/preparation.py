"""From the corpora to the text store: read, clean, hold out and write.

Duplicates and held-out sets are found across all the training corpora together.
"""

import math
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from functools import partial
from itertools import chain, compress, islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from nmt.config.settings import DataSettings, Preprocessing
from nmt.corpus import cleaning
from nmt.corpus.cleaning import DropLog, check_losses, open_drop_log
from nmt.corpus.finding import Corpus, LocalCorpus
from nmt.corpus.held_out import held_out_masks, inherited_set, new_pairs, overlap_drops
from nmt.corpus.misalignment import SAMPLE_PAIRS, Judge, find_misaligned
from nmt.corpus.noise import find_noisy
from nmt.corpus.overlap import Hashes, SeenText, sentence_hashes
from nmt.corpus.pairs import (
    NOT_IN_TABLE,
    PAIRS_AT_ONCE,
    CorpusWarning,
    Languages,
    Notice,
    Pair,
)
from nmt.corpus.test_sets import scored_pairs
from nmt.corpus.text_store import (
    CORPUS_SUMMARIES,
    EVALUATION_SPLITS,
    Corpora,
    CorpusSummary,
    Mask,
    Skipped,
    TextSummary,
    kept_sizes,
    pass_over,
    stored_lines,
    stored_pair,
    write_training_text,
)
from nmt.system.files import write_json
from nmt.system.progress_bar import progress_bar
from nmt.system.workers import chunked, parallel_map
from nmt.text.identification import look_swapped
from nmt.text.moses import preprocess
from nmt.text.tokenizer import normalise

_SAMPLE_PAIRS = 500
_SAMPLE_CHARACTERS = 300
_IDENTIFIED_PAIRS = 50


def write_text_store(
    folder: Path, corpora: Corpora, settings: DataSettings, inherited: SeenText
) -> None:
    """Read the corpora once into a spool file, clean them, and hold out the missing splits.

    `inherited` is what the run's parent and teachers have seen.
    """
    missing = [split for split in EVALUATION_SPLITS if not corpora[split]]
    if tests_on_valid := settings.test_on_valid and "test" in missing:
        missing.remove("test")
    summaries = {split: [CorpusSummary() for _ in of_split] for split, of_split in corpora.items()}
    spool = folder / "spool.tsv"
    with open_drop_log(folder) as dropped:
        pairs = {s: _read(s, corpora[s], summaries[s], dropped) for s in corpora}
        evaluation = {s: scored_pairs(pairs[s], corpora[s]) for s in EVALUATION_SPLITS}
        with progress_bar("Reading the corpus", _bytes_of(corpora["train"]), "bytes"):
            cleaned = _clean(spool, pairs["train"], settings, dropped, bool(missing))
        is_filled, kept, groups = cleaned
        spooled = kept_sizes([summary.pairs for summary in summaries["train"]], is_filled)
        if settings.drop_noisy:
            languages = [corpus.languages for corpus in corpora["train"]]
            with pass_over(spool, "Looking for garbled and foreign text"):
                noisy = find_noisy(map(stored_pair, stored_lines(spool)), languages, spooled, kept)
            _drop(spool, noisy, kept, dropped)
        is_unrelated = False
        if settings.drop_misaligned:
            stretches, is_unrelated = _drop_misaligned(
                spool, kept, corpora["train"], spooled, dropped
            )
            _note_stretches(stretches, is_filled, summaries["train"])
        hashes = _pair_hashes(spool)
        candidates = kept & ~np.repeat(settings.is_train_only or [False], spooled)
        parents_sets: dict[str, list[Pair]] = {}
        if missing and len(inherited.trained):
            if (is_new := new_pairs(inherited, hashes, groups, candidates, spooled)) is not None:
                candidates = is_new
            else:
                direction = Languages.of(settings).both
                parents_sets = {s: inherited_set(inherited, s, direction) for s in missing}
                evaluation |= parents_sets
                missing = [split for split in missing if not evaluation[split]]
        for split, chosen in _hold_out(spool, missing, candidates, groups, kept, dropped).items():
            evaluation[split] = list(map(stored_pair, compress(stored_lines(spool), chosen)))
            for of_corpus, count in zip(
                summaries["train"], kept_sizes(spooled, chosen), strict=True
            ):
                of_corpus.held_out[split] = count
        if tests_on_valid:
            evaluation["test"] = evaluation["valid"]
        if settings.drop_overlap:
            scored = [evaluation["test"], evaluation["valid"]]
            drops = overlap_drops(hashes, kept, scored, inherited)
        else:  # a parent's sets stand in for held-out ones, which are never trained on
            drops = overlap_drops(hashes, kept, parents_sets.values(), SeenText())
        _drop(spool, drops, kept, dropped)
    losses = _skipped_pairs(summaries["train"]) + dropped.counts
    read = int(kept.sum()) + losses.total() + sum(len(evaluation[split]) for split in missing)
    if not kept.any():
        check_losses(losses, read, kept=0)

    sizes = kept_sizes(spooled, kept)
    overlap = _count_overlap(evaluation, compress(stored_lines(spool), kept))
    texts = _preprocessed(compress(stored_lines(spool), kept), corpora["train"], sizes, settings)
    with pass_over(spool, "Storing the cleaned text"):
        characters, alphabet = write_training_text(folder / "train.tsv", texts)
    spool.unlink()

    for split, of_split in evaluation.items():
        write_json(folder / f"{split}.json", of_split)
    held_out = {split: len(evaluation[split]) for split in missing}
    summary = TextSummary(
        read, dict(losses), held_out, overlap, characters, alphabet, sizes, is_unrelated
    )
    write_json(folder / "summary.json", asdict(summary))
    write_json(folder / "readings.json", CORPUS_SUMMARIES.dump_python(summaries))


def _bytes_of(corpora: Sequence[Corpus]) -> int:
    files = (file for corpus in corpora if isinstance(corpus, LocalCorpus) for file in corpus.files)
    return sum(Path(file.path).stat().st_size for file in files)


def _hold_out(
    spool: Path,
    splits: Sequence[str],
    candidates: Mask,
    groups: Hashes,
    kept: Mask,
    dropped: DropLog,
) -> dict[str, Mask]:
    """Take each split's pairs out of `kept`, and drop their near-duplicates."""
    masks = held_out_masks(groups, candidates, splits) if splits and kept.any() else {}
    for chosen in masks.values():
        alike = kept & ~candidates & np.isin(groups, groups[chosen])
        _drop(spool, {cleaning.HELD_OUT_ELSEWHERE: alike}, kept, dropped)
        kept &= ~chosen
    return masks


def _pair_hashes(spool: Path) -> Hashes:
    """A row for each pair, and a column for each side."""
    sentences = chain.from_iterable(map(stored_pair, stored_lines(spool)))
    with pass_over(spool, "Comparing the sentences"):
        return sentence_hashes(sentences).reshape(-1, 2)


def _read(
    split: str, corpora: Sequence[Corpus], summaries: list[CorpusSummary], dropped: DropLog
) -> Iterator[Pair]:
    """Yield the pairs of a split's corpora, and fill in each one's summary."""

    def skip(reason: str, place: str, cells: Sequence[str]) -> None:
        if isinstance(reason, Notice):
            notes = summary.warnings if isinstance(reason, CorpusWarning) else summary.notes
            notes += [] if reason in notes else [str(reason)]
            return
        summary.skipped.setdefault(reason, Skipped(first_place=place)).count += 1
        dropped.write(reason=reason, split=split, file=str(corpus), place=place, cells=cells)

    for corpus, summary in zip(corpora, summaries, strict=True):
        count = 0
        for count, pair in enumerate(corpus.pairs(skip), 1):
            if count <= _SAMPLE_PAIRS:
                summary.sample.append((pair[0][:_SAMPLE_CHARACTERS], pair[1][:_SAMPLE_CHARACTERS]))
            yield pair
        summary.pairs = count
        first = summary.sample[:_IDENTIFIED_PAIRS]
        summary.looks_swapped = count >= 5 and look_swapped(first, *corpus.languages.both)


def _clean(
    spool: Path, pairs: Iterable[Pair], settings: DataSettings, dropped: DropLog, with_groups: bool
) -> tuple[Mask, Mask, NDArray[np.uint64]]:
    """Returns which pairs reach the spool, which of those cleaning keeps, and their groups."""
    is_filled = bytearray()
    measure = partial(cleaning.measure, with_groups)
    fingerprints = array("Q")
    log_ratios = array("f")
    groups = array("Q")
    with spool.open("wb") as out:
        for part in parallel_map(measure, chunked(pairs, PAIRS_AT_ONCE)):
            out.write(part.lines)
            dropped.add_pairs(cleaning.EMPTY, part.empty)
            is_filled += part.is_filled
            fingerprints.frombytes(part.fingerprints.tobytes())
            log_ratios.frombytes(part.log_ratios.tobytes())
            groups.frombytes(part.groups.tobytes())
    kept = np.ones(len(fingerprints), dtype=bool)
    drops = cleaning.find_drops(np.asarray(fingerprints), np.asarray(log_ratios), settings)
    _drop(spool, drops, kept, dropped)
    return np.array(is_filled, dtype=bool), kept, np.asarray(groups)


def _drop(spool: Path, drops: Mapping[str, Mask], kept: Mask, dropped: DropLog) -> None:
    """Log these pairs, and take them out of `kept`."""
    for reason, is_dropped in drops.items():
        if is_dropped.any():
            dropped.add_pairs(reason, map(stored_pair, compress(stored_lines(spool), is_dropped)))
            kept &= ~is_dropped


def _drop_misaligned(
    spool: Path, kept: Mask, corpora: Sequence[Corpus], sizes: list[int], dropped: DropLog
) -> tuple[list[tuple[int, int]], bool]:
    """Judge the corpora of each pair of languages together.

    Returns the two ends of each misaligned stretch, and whether any sides look unrelated.
    """
    ends = []
    any_unrelated = False
    for languages in dict.fromkeys(corpus.languages.both for corpus in corpora):
        judged = kept & np.repeat([corpus.languages.both == languages for corpus in corpora], sizes)
        if not len(places := np.flatnonzero(judged)):
            continue
        lines = islice(
            compress(stored_lines(spool), judged), 0, None, math.ceil(len(places) / SAMPLE_PAIRS)
        )
        with progress_bar("Learning which words translate each other"):
            judge = Judge.of(list(map(stored_pair, lines)), Languages(*languages))
        chunks = chunked(map(stored_pair, compress(stored_lines(spool), judged)), PAIRS_AT_ONCE)
        with pass_over(spool, "Looking for pairs that are not translations"):
            drops, stretches, looks_unrelated = find_misaligned(parallel_map(judge, chunks))
        any_unrelated |= looks_unrelated
        for reason, is_dropped in drops.items():
            in_spool = np.zeros_like(kept)
            in_spool[places[is_dropped]] = True
            _drop(spool, {reason: in_spool}, kept, dropped)
        ends += [(int(places[stretch[0]]), int(places[stretch[-1]])) for stretch in stretches]
    return ends, any_unrelated


def _note_stretches(
    stretches: Sequence[tuple[int, int]], is_filled: Mask, summaries: Sequence[CorpusSummary]
) -> None:
    """Number each stretch as the user's file does, where empty pairs count too."""
    as_read = np.flatnonzero(is_filled)
    start = 0
    for summary in summaries:
        for first, last in (as_read[list(ends)] - start + 1 for ends in stretches):
            first = max(1, first)
            last = min(summary.pairs, last)
            summary.misaligned += [(int(first), int(last))] * int(last - first > 1)
        start += summary.pairs


def _skipped_pairs(summaries: Sequence[CorpusSummary]) -> Counter[str]:
    counts = Counter[str]()
    for summary in summaries:
        counts.update({reason: skipped.count for reason, skipped in summary.skipped.items()})
    del counts[NOT_IN_TABLE]
    return counts


def _count_overlap(evaluation: Mapping[str, list[Pair]], lines: Iterable[str]) -> dict[str, int]:
    """Count the validation and test sources that another split holds too."""
    sources = {
        split: [text for source, _ in pairs if (text := normalise(source))]
        for split, pairs in evaluation.items()
    }
    scored = {*sources["valid"], *sources["test"]}
    in_training = scored.intersection(line.partition("\t")[0] for line in lines)
    others = {"train": in_training, "valid": set(sources["valid"])}
    return {
        f"{split} in {other}": sum(source in others[other] for source in sources[split])
        for split, other in (("valid", "train"), ("test", "train"), ("test", "valid"))
    }


def _preprocessed(
    lines: Iterator[str], corpora: Sequence[Corpus], sizes: list[int], settings: DataSettings
) -> Iterator[str]:
    """Yield the lines in chunks. Each corpus is preprocessed by the rules of its own languages."""
    for corpus, size in zip(corpora, sizes, strict=True):
        chunks = chunked(islice(lines, size), PAIRS_AT_ONCE)
        preprocess_chunk = partial(_preprocess_chunk, corpus.languages, settings.preprocessing)
        is_plain = settings.preprocessing == "none"
        yield from map("".join, chunks) if is_plain else parallel_map(preprocess_chunk, chunks)


def _preprocess_chunk(languages: Languages, preprocessing: Preprocessing, lines: list[str]) -> str:
    side = partial(preprocess, preprocessing=preprocessing)
    return "".join("\t".join(map(side, stored_pair(line), languages.both)) + "\n" for line in lines)
