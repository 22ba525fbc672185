"""Splitting lines into sentences, and joining their translations."""

from collections.abc import Sequence

from nmt.text.segments import Segment
from nmt.text.sentences import Part, Splitter
from nmt.translation.result import NBest, Translate
from nmt.translation.task import Task


def split_sentences(lines: Sequence[Segment], task: Task, proceed: Translate) -> list[NBest]:
    """A blank line gets one empty translation."""
    by_line = _split(lines, task)
    translated = iter(proceed([sentence for parts in by_line for _, sentence in parts]))
    return [
        task.search.join([next(translated) for _ in parts], [gap for gap, _ in parts])
        for parts in by_line
    ]


def _split(lines: Sequence[Segment], task: Task) -> list[list[Part]]:
    options = task.options
    if not (options.split or options.protect):
        whole = (line.part(0, len(line.text)) for line in lines)
        return [[("", line)] if line.text else [] for line in whole]

    def find_terms(text: str) -> list[slice]:
        return [term.place for term in task.glossary.terms_in(text)] if task.glossary else []

    language = task.model.config.source_lang
    is_lower = task.checker.known.is_usually_lower_case
    splitter = Splitter(language, options.split, options.protect, find_terms, is_lower)
    return [list(splitter.split(line)) for line in lines]
