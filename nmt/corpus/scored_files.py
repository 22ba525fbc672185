"""Reading translations with their references, and warning of what would make a score wrong."""

from collections.abc import Sequence
from typing import NamedTuple

from nmt.corpus.corpus_warnings import subword_marks
from nmt.corpus.readers import read_aligned
from nmt.system.console import log
from nmt.system.errors import UserError
from nmt.text.metrics import is_tab_separated, split_references
from nmt.text.shifts import shifted_stretches

_SHOWN_STRETCHES = 5


class ScoredFiles(NamedTuple):
    texts: list[list[str]]  # the source, or each system's translations
    references: list[list[str]]


def read_scored(names: list[str], reference_names: list[str], encoding: str) -> ScoredFiles:
    contents = read_aligned([*reference_names, *names], encoding)
    files = contents[: len(reference_names)]
    texts = contents[len(reference_names) :]
    if not any(line.strip() for line in files[0]):
        raise UserError(f"there is nothing to score: {reference_names[0]} is empty.")
    _warn_of_odd_text(reference_names, files, dict(zip(names, texts, strict=True)))
    for name, lines in zip(names, texts, strict=True):
        if is_tab_separated([line.strip() for line in lines]):
            log.warning(f"Most lines of {name} hold a tab. All its columns count as one text.")
            return ScoredFiles(texts, files)
    references = []
    for name, lines in zip(reference_names, files, strict=True):
        references += (columns := split_references(lines))
        if len(columns) > 1:
            log.info(f"{name} is read as {len(columns)} references, separated by tabs.")
    return ScoredFiles(texts, references)


def warn_of_shifts(name: str, hypotheses: Sequence[str], references: Sequence[str]) -> None:
    for first, last in shifted_stretches(list(hypotheses), list(references))[:_SHOWN_STRETCHES]:
        log.warning(
            f"{name} is out of step with its reference from line {first:,} to {last:,}, which "
            "makes the score wrong. Look for a lost or an extra line where that stretch starts."
        )


def _warn_of_odd_text(
    names: list[str], references: list[list[str]], others: dict[str, list[str]]
) -> None:
    for name, lines in (dict(zip(names, references, strict=True)) | others).items():
        for marks in subword_marks(lines):
            log.warning(f"{name} is {marks}, which makes the score wrong. Join the words first.")
    if empty := sum(not "".join(lines).strip() for lines in zip(*references, strict=True)):
        log.warning(
            f"{empty:,} of {len(references[0]):,} lines have an empty reference. Whatever a system "
            "writes there lowers its score."
        )
