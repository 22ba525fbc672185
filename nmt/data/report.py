"""The corpus report: what was read and dropped, lengths, overlap, samples, and what looks wrong."""

import logging
from collections.abc import Mapping, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from nmt.config.settings import DataSettings
from nmt.data.cleaning import TOO_LONG, check_losses
from nmt.data.corpus import Corpus
from nmt.data.id_store import EncodedPairs
from nmt.data.mixing import draws_of
from nmt.data.pairs import NOT_IN_TABLE
from nmt.data.suspicions import suspicions
from nmt.data.text_store import EVALUATION_SPLITS, TextStore, TextSummary
from nmt.errors import UserError
from nmt.tokenizer import normalise

log = logging.getLogger(__name__)

_WORRYING_OVERLAP = 0.01
_SAMPLES, _SHOWN_CHARACTERS = 2, 200


def report_corpus(
    corpora: Mapping[str, Sequence[Corpus]],
    text: TextStore,
    train: EncodedPairs,
    dropped_file: Path | None,
    settings: DataSettings,
) -> None:
    """Warnings come last, where they are seen."""
    summary = text.summary
    dropped = summary.dropped | {TOO_LONG: summary.kept - len(train)}
    _log_readings(corpora, text)
    _log_cleaning(summary, dropped, len(train))
    if dropped_file and dropped_file.stat().st_size:
        log.info(f"What was left out is listed, with the reasons, in {dropped_file}")
    if len(train):
        _log_lengths(train, settings)
        _log_samples(text, settings)
        _log_overlap(text)
    _warn_of_readings(corpora, text, settings)
    check_losses(dropped, summary.read, len(train))
    if settings.weights:
        _log_mix(corpora["train"], train.corpus_sizes, settings.weights)


def _log_readings(corpora: Mapping[str, Sequence[Corpus]], text: TextStore) -> None:
    log.info("Read:")
    for split, readings in text.readings.items():
        for corpus, reading in zip(corpora[split], readings, strict=True):
            others = reading.skipped.get(NOT_IN_TABLE)
            note = f" (rows that are {NOT_IN_TABLE}: {others.count:,})" if others else ""
            log.info(f"  {split:<5} {reading.pairs:>11,} pairs from {corpus}{note}")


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


def _log_mix(corpora: Sequence[Corpus], sizes: Sequence[int], weights: Sequence[float]) -> None:
    log.info("An epoch of the mix:")
    for corpus, size, draws in zip(corpora, sizes, draws_of(sizes, weights), strict=True):
        if not size:
            raise UserError(f"data.weights gives {corpus} a share, but no pair of it is left.")
        times = f"{draws / size:.3g} times the {size:,} pairs"
        log.info(f"  {draws / sum(sizes):>6.1%} is {times} of {corpus}")


def _log_lengths(train: EncodedPairs, settings: DataSettings) -> None:
    log.info("Tokens in a training sentence:")
    for language, side in (
        (settings.source_lang, train.source),
        (settings.target_lang, train.target),
    ):
        median, most, longest = np.percentile(side.lengths, [50, 95, 100], method="higher") - 1
        total = len(side.ids) - len(side.lengths)  # less each EOS
        spread = f"median {median}, 95% at most {most}, longest {longest}"
        log.info(f"  {language}: {spread}; {total:,} in all")


def _log_samples(text: TextStore, settings: DataSettings) -> None:
    log.info("The first pairs:")
    splits = {split: text.evaluation_pairs(split) for split in EVALUATION_SPLITS}
    for split, pairs in {"train": text.training_pairs(), **splits}.items():
        for source, target in islice(pairs, _SAMPLES):
            for label, language, sentence in (
                (split, settings.source_lang, source),
                ("", settings.target_lang, target),
            ):
                log.info(f"  {label:<5} {language}: {normalise(sentence)[:_SHOWN_CHARACTERS]}")


def _log_overlap(text: TextStore) -> None:
    log.info("Sources that are in two splits:")
    worrying = []
    for splits, count in text.summary.overlap.items():
        split, _, other = splits.partition(" in ")
        size = len(text.evaluation_pairs(split))
        log.info(f"  {count:,} of {size:,} {split} sentences are in {other}")
        if other == "train" and count > _WORRYING_OVERLAP * size:
            worrying.append(f"{count / size:.0%} of the {split} sentences")
    if worrying:
        log.warning(f"{' and '.join(worrying)} are also in training, which inflates the score.")


def _warn_of_readings(
    corpora: Mapping[str, Sequence[Corpus]], text: TextStore, settings: DataSettings
) -> None:
    first_sample = text.readings["train"][0].sample
    for split, readings in text.readings.items():
        for corpus, reading in zip(corpora[split], readings, strict=True):
            if not reading.pairs:
                log.warning(f"data.{split}: {corpus} holds no pairs.")
            for reason, skipped in reading.skipped.items():
                if reason != NOT_IN_TABLE:
                    log.warning(
                        f"data.{split}: skipped {skipped.count:,} in {corpus}, the first at "
                        f"{skipped.first_place}. The reason: {reason}."
                    )
            for suspicion in suspicions(reading.sample, first_sample, settings):
                log.warning(f"data.{split} ({corpus}) {suspicion}")
