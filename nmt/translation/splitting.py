"""Cutting a line into sentences, around its markup and never through a span or a term."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import regex

from nmt.sentences import sentence_starts
from nmt.translation.glossary import Glossary
from nmt.translation.spans import blanked, is_opening, paired_tags, spans_in

# HTML's elements that part the text before them from the text after them.
_BLOCK = regex.compile(
    "address|article|aside|blockquote|body|br|button|caption|dd|details|div|dl|dt|fieldset|"
    "figcaption|figure|footer|form|h[1-6]|head|header|hr|html|legend|li|main|nav|ol|option|p|pre|"
    "section|summary|table|tbody|td|tfoot|th|thead|title|tr|ul",
    regex.IGNORECASE,
)


class Piece(NamedTuple):
    """A sentence, or a block's tag."""

    text: str
    start: int
    gap: str | None  # what stood before it; None between sentences, where the language decides


def split_line(line: str, language: str, protect: bool, glossary: Glossary | None) -> list[Piece]:
    edges = [0]
    for span in spans_in(line) if protect else []:
        edges += span.span() if _BLOCK.fullmatch(span["name"] or "") else []
    pieces = []
    for start, end in pairwise([*edges, len(line)]):
        block = line[start:end].strip()
        start = line.index(block, start)
        starts = list(_sentence_starts(block, language, protect, glossary)) if block else []
        for first, last in pairwise([*starts, len(block)]):
            gap = None if first else " " * line.endswith(" ", 0, start)
            pieces.append(Piece(block[first:last].strip(), start + first, gap))
    return pieces


def _sentence_starts(
    text: str, language: str, protect: bool, glossary: Glossary | None
) -> Iterator[int]:
    spans = spans_in(text) if protect else []
    yield 0
    starts = sentence_starts(blanked(text, "X", " ") if spans else text, language)[1:]
    if not starts:
        return
    whole = [term.place for term in glossary.terms_in(text)] if glossary else []
    links = (pair for pair in paired_tags(spans).items() if not spans[pair[0]]["name"])
    whole += [slice(spans[first].end(), spans[last].end()) for first, last in links]
    inside = {place for part in whole for place in range(part.start + 1, part.stop)}
    opening = {span.end(): span.start() for span in spans if is_opening(span)}
    for start in (start for start in starts if start not in inside):
        while start in opening:  # it goes with the sentence that it opens
            start = opening[start]
        yield start
