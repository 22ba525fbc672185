"""The corpus report: what was read and dropped, lengths, overlap, samples, and what looks wrong."""

from collections.abc import Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nmt.config.settings import DataSettings
from nmt.corpus.cleaning import DUPLICATE, TOO_LONG, check_losses
from nmt.corpus.corpus_warnings import language_warnings, text_warnings
from nmt.corpus.finding import Corpus
from nmt.corpus.pairs import NOT_IN_TABLE, Languages
from nmt.corpus.shifted_sets import shifted_stretches
from nmt.corpus.text_store import EVALUATION_SPLITS, Corpora, TextStore, TextSummary
from nmt.system.console import log
from nmt.system.errors import UserError
from nmt.text.tokenizer import normalise

WORRYING_OVERLAP = 0.01
_SAMPLES = 2
_SHOWN_CHARACTERS = 200
_SHOWN_STRETCHES = 5


class TokenCounts(NamedTuple):
    """What encoding the training pairs has shown."""

    lengths: Sequence[NDArray[Any]]  # of each side's sentences, with EOS
    corpus_sizes: Sequence[int]  # without the pairs that have too many tokens
    draws: Sequence[int]  # from each corpus in an epoch


def report_corpus(
    corpora: Corpora, text: TextStore, train: TokenCounts, drops: Path | None, data: DataSettings
) -> None:
    """Log the report. Warnings come last, where the user sees them. `drops` is the drop log."""
    summary = text.summary
    kept = sum(train.corpus_sizes)
    dropped = summary.dropped | {TOO_LONG: sum(summary.corpus_sizes) - kept}
    _log_corpora(corpora, text)
    _log_cleaning(summary, dropped, kept)
    if drops and drops.stat().st_size:
        log.info(f"What was left out is listed, with the reasons, in {drops}")
    if kept:
        _log_lengths(train, Languages.of(data))
        _log_samples(text, Languages.of(data))
        _log_overlap(text)
    _log_warnings(corpora, text, data)
    if summary.looks_unrelated:
        log.warning(
            "Few pairs look like translations. Is one side of data.train shifted by a line?"
        )
    if kept and any(corpus.is_memory for corpus in corpora["train"]):
        dropped.pop(DUPLICATE, None)
    check_losses(dropped, summary.read, kept)
    if data.weights:
        _log_mix(corpora["train"], train)


def _log_corpora(corpora: Corpora, text: TextStore) -> None:
    log.info("Read:")
    for split, summaries in text.corpora.items():
        for corpus, summary in zip(corpora[split], summaries, strict=True):
            others = summary.skipped.get(NOT_IN_TABLE)
            note = f" (rows that are {NOT_IN_TABLE}: {others.count:,})" if others else ""
            log.info(f"  {split:<5} {summary.pairs:>11,} pairs from {corpus}{note}")
            remarks = [*summary.notes]
            if summary.held_out and len(summaries) > 1:
                counts = (f"{count:,} for {name}" for name, count in summary.held_out.items())
                remarks.append(f"held out: {', '.join(counts)}")
            for remark in remarks:
                log.info(f"{'':20}{remark}")


def _log_cleaning(summary: TextSummary, dropped: Mapping[str, int], kept: int) -> None:
    rows = {
        "pairs read": summary.read,
        **{f"dropped: {reason}": count for reason, count in dropped.items() if count},
        **{f"held out: {split}": count for split, count in summary.held_out.items()},
        "pairs to train on": kept,
    }
    width = max(map(len, rows))
    log.info("Cleaning of the training pairs:")
    for label, count in rows.items():
        log.info(f"  {label:<{width}} {count:>11,} {count / summary.read:>7.1%}")


def _log_mix(corpora: Sequence[Corpus], train: TokenCounts) -> None:
    sizes = train.corpus_sizes
    log.info("An epoch of the mix:")
    for corpus, size, draws in zip(corpora, sizes, train.draws, strict=True):
        if not size:
            raise UserError(f"data.weights gives {corpus} a share, but no pair of it is left.")
        times = f"{draws / size:.3g} times the {size:,} pairs"
        log.info(f"  {draws / sum(sizes):>6.1%} is {times} of {corpus}")


def _log_lengths(train: TokenCounts, languages: Languages) -> None:
    log.info("Tokens in a training sentence:")
    for language, lengths in zip(languages.both, train.lengths, strict=True):
        median, most, longest = np.percentile(lengths, [50, 95, 100], method="higher") - 1
        total = lengths.sum(dtype=np.int64) - len(lengths)  # without the EOS tokens
        spread = f"median {median}, 95% at most {most}, longest {longest}"
        log.info(f"  {language}: {spread}; {total:,} in all")


def _log_samples(text: TextStore, languages: Languages) -> None:
    log.info("The first pairs:")
    splits = {split: text.evaluation_pairs(split) for split in EVALUATION_SPLITS}
    for split, pairs in {"train": text.training_pairs(), **splits}.items():
        for pair in islice(pairs, _SAMPLES):
            for label, language, sentence in zip((split, ""), languages.both, pair, strict=True):
                log.info(f"  {label:<5} {language}: {normalise(sentence)[:_SHOWN_CHARACTERS]}")


def _log_overlap(text: TextStore) -> None:
    log.info("Sources that are in two splits:")
    worrying = []
    for splits, count in text.summary.overlap.items():
        split, _, other = splits.partition(" in ")
        size = len(text.evaluation_pairs(split))
        log.info(f"  {count:,} of {size:,} {split} sentences are in {other}")
        if other == "train" and count > WORRYING_OVERLAP * size:
            worrying.append(f"{count / size:.0%} of the {split} sentences")
    if worrying:
        log.warning(f"{' and '.join(worrying)} are also in training, which inflates the score.")


def _log_warnings(corpora: Corpora, text: TextStore, data: DataSettings) -> None:
    shifted = shifted_stretches(text)
    first_samples = {  # of the first training corpus in each pair of languages
        corpus.languages.both: summary.sample
        for corpus, summary in zip(corpora["train"][::-1], text.corpora["train"][::-1], strict=True)
    }
    for split, summaries in text.corpora.items():
        for index, (corpus, summary) in enumerate(zip(corpora[split], summaries, strict=True)):
            if not summary.pairs:
                log.warning(f"data.{split}: {corpus} holds no pairs.")
            for warning in summary.warnings:
                log.warning(f"data.{split}: {warning}")
            for reason, skipped in summary.skipped.items():
                if reason != NOT_IN_TABLE:
                    log.warning(
                        f"data.{split}: skipped {skipped.count:,} in {corpus}, the first at "
                        f"{skipped.first_place}. The reason: {reason}."
                    )
            stretches = summary.misaligned if split == "train" else shifted.get((split, index), [])
            if stretches:
                log.warning(f"data.{split} ({corpus}) {_misalignment(stretches, split)}")
            first_sample = first_samples.get(corpus.languages.both, [])
            is_cleaned = split == "train" and data.drop_noisy
            warnings = chain(
                text_warnings(summary.sample, data, is_cleaned),
                language_warnings(summary, first_sample, corpus.languages, is_cleaned),
            )
            for warning in warnings:
                log.warning(f"data.{split} ({corpus}) {warning}")


def _misalignment(stretches: Sequence[tuple[int, int]], split: str) -> str:
    shown = [f"{first:,} to {last:,}" for first, last in stretches[:_SHOWN_STRETCHES]]
    more = len(stretches) - len(shown)
    others = f", and in {more:,} more places" if more else ""
    outcome = "are dropped" if split == "train" else "are kept, and spoil every score on this set"
    return (
        f"is misaligned from pair {', from '.join(shown)}{others}. Those pairs {outcome}. "
        "Look for a lost or an extra line where each stretch starts."
    )
