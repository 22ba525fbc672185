"""The corpus report: what was read and dropped, lengths, overlap, samples, and what looks wrong."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import regex

from nmt.config.settings import DataSettings
from nmt.data.cleaning import DUPLICATE, TOO_LONG, check_losses
from nmt.data.corpus import Corpus
from nmt.data.id_store import EncodedPairs
from nmt.data.pairs import NOT_IN_TABLE, Languages, Pair
from nmt.data.text_store import EVALUATION_SPLITS, Corpora, CorpusSummary, TextStore, TextSummary
from nmt.system.console import log
from nmt.system.errors import UserError
from nmt.text.languages import usual_letters
from nmt.text.tokenizer import normalise

WORRYING_OVERLAP = 0.01
_SAMPLES, _SHOWN_CHARACTERS = 2, 200
_SUBWORDS = {
    "split into subwords with @@": regex.compile(r"\w@@ "),
    "split into SentencePiece pieces": regex.compile(r"(^| )▁"),
}
_PROCESSED = _SUBWORDS | {
    "escaped, with entities such as &apos;": regex.compile(r"&(apos|quot|amp|#\d+);"),
}
_SEGMENT_TAG = regex.compile(r"<seg\b[^<>]*>|</doc>|<(url|talkid)>", regex.IGNORECASE)
_SHOWN_STRETCHES = 5
_PROCESSED_SHARE = 0.03
_LEAST_SHARE_OF_SCRIPT = 0.15  # a Chinese manual may well have more Latin letters than characters
_ENOUGH_PAIRS = 20
_LETTER = regex.compile(r"\p{L}")
_COLUMNS_REMEDY = "If the columns are swapped, give their order in data.column_langs."


def report_corpus(
    corpora: Corpora, text: TextStore, train: EncodedPairs, drops: Path | None, data: DataSettings
) -> None:
    """Log the report. Warnings come last, where the user sees them. `drops` is the drop log."""
    summary = text.summary
    dropped = summary.dropped | {TOO_LONG: sum(summary.corpus_sizes) - len(train)}
    _log_corpora(corpora, text)
    _log_cleaning(summary, dropped, len(train))
    if drops and drops.stat().st_size:
        log.info(f"What was left out is listed, with the reasons, in {drops}")
    if len(train):
        _log_lengths(train, Languages.of(data))
        _log_samples(text, Languages.of(data))
        _log_overlap(text)
    _log_warnings(corpora, text)
    if summary.looks_unrelated:
        log.warning(
            "Few pairs look like translations. Is one side of data.train shifted by a line?"
        )
    if len(train) and any(corpus.is_memory for corpus in corpora["train"]):
        dropped.pop(DUPLICATE, None)
    check_losses(dropped, summary.read, len(train))
    if data.weights:
        _log_mix(corpora["train"], train, data.weights)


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


def _log_mix(corpora: Sequence[Corpus], train: EncodedPairs, weights: Sequence[float]) -> None:
    sizes = train.corpus_sizes
    log.info("An epoch of the mix:")
    for corpus, size, draws in zip(corpora, sizes, train.draws(weights), strict=True):
        if not size:
            raise UserError(f"data.weights gives {corpus} a share, but no pair of it is left.")
        times = f"{draws / size:.3g} times the {size:,} pairs"
        log.info(f"  {draws / sum(sizes):>6.1%} is {times} of {corpus}")


def _log_lengths(train: EncodedPairs, languages: Languages) -> None:
    log.info("Tokens in a training sentence:")
    for language, side in zip(languages.both, (train.source, train.target), strict=True):
        median, most, longest = np.percentile(side.lengths, [50, 95, 100], method="higher") - 1
        total = len(side.ids) - len(side.lengths)  # without the EOS tokens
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


def _log_warnings(corpora: Corpora, text: TextStore) -> None:
    first_samples = {  # of the first training corpus in each pair of languages
        corpus.languages.both: summary.sample
        for corpus, summary in zip(corpora["train"][::-1], text.corpora["train"][::-1], strict=True)
    }
    for split, summaries in text.corpora.items():
        for corpus, summary in zip(corpora[split], summaries, strict=True):
            if not summary.pairs:
                log.warning(f"data.{split}: {corpus} holds no pairs.")
            for doubt in summary.doubts:
                log.warning(f"data.{split}: {doubt}")
            for reason, skipped in summary.skipped.items():
                if reason != NOT_IN_TABLE:
                    log.warning(
                        f"data.{split}: skipped {skipped.count:,} in {corpus}, the first at "
                        f"{skipped.first_place}. The reason: {reason}."
                    )
            if stretches := [f"{first:,} to {last:,}" for first, last in summary.misaligned]:
                more = len(stretches) - _SHOWN_STRETCHES
                log.warning(
                    f"data.{split} ({corpus}) is misaligned from pair "
                    f"{', from '.join(stretches[:_SHOWN_STRETCHES])}"
                    f"{f', and in {more:,} more places' if more > 0 else ''}. Those pairs are "
                    "dropped. Look for a lost or an extra line where each stretch starts."
                )
            first_sample = first_samples.get(corpus.languages.both, [])
            for warning in _corpus_warnings(summary, first_sample, corpus.languages):
                log.warning(f"data.{split} ({corpus}) {warning}")


def _corpus_warnings(
    summary: CorpusSummary, first_sample: list[Pair], languages: Languages
) -> Iterator[str]:
    """Yield signs that a corpus is not what the user thinks. Each follows the corpus's name."""
    if not (sample := summary.sample):
        return
    for state, mark in _PROCESSED.items():
        marked = sum(any(map(mark.search, pair)) for pair in sample)
        if marked >= _PROCESSED_SHARE * len(sample):
            yield f"looks already processed: it is {state}. Give the raw text if you have it."
    if sum(any(map(_SEGMENT_TAG.search, pair)) for pair in sample) >= _PROCESSED_SHARE * len(
        sample
    ):
        yield "has the markup of WMT or IWSLT. To read only its <seg> text, end both names in .sgm."
    for language, side in zip(languages.both, zip(*sample, strict=True), strict=True):
        if len(side) >= _ENOUGH_PAIRS and _is_numbers_or_labels(side):
            yield f"has only numbers or a few labels as its {language}. Is that the right column?"
            return
        if not _is_in_script(" ".join(side), language):
            yield f"has a side that is not in the usual script of {language}. {_COLUMNS_REMEDY}"
            return
    if first_sample and _fits_better_swapped(sample, first_sample):
        yield f"and the first training corpus seem to disagree on the languages. {_COLUMNS_REMEDY}"
    elif summary.looks_swapped:
        yield f"looks swapped, as {languages.target} to {languages.source}. {_COLUMNS_REMEDY}"


def subword_marks(lines: Sequence[str]) -> list[str]:
    """How the text is split into subwords, in words. Empty for ordinary text."""
    least = max(1, _PROCESSED_SHARE * len(lines))
    return [how for how, mark in _SUBWORDS.items() if len([*filter(mark.search, lines)]) >= least]


def _is_numbers_or_labels(side: Sequence[str]) -> bool:
    return len(set(filter(_LETTER.search, side))) <= len(side) / _ENOUGH_PAIRS


def _is_in_script(text: str, language: str) -> bool:
    if (letter := usual_letters(language)) is None:
        return True
    return len(letter.findall(text)) >= _LEAST_SHARE_OF_SCRIPT * len(_LETTER.findall(text))


def _fits_better_swapped(sample: Sequence[Pair], other: Sequence[Pair]) -> bool:
    """Compare two corpora's sides by character trigrams, which mostly show the language."""
    source, target = map(_trigrams, zip(*sample, strict=True))
    other_source, other_target = map(_trigrams, zip(*other, strict=True))
    straight = _cosine(source, other_source) + _cosine(target, other_target)
    swapped = _cosine(source, other_target) + _cosine(target, other_source)
    return swapped > 1.2 * straight + 0.1


def _trigrams(sentences: Sequence[str]) -> Counter[str]:
    text = " ".join(sentences).casefold()
    return Counter(text[start : start + 3] for start in range(len(text) - 2))


def _cosine(first: Counter[str], second: Counter[str]) -> float:
    norms = math.hypot(*first.values()) * math.hypot(*second.values())
    return sum(count * second[key] for key, count in first.items()) / (norms or 1)
