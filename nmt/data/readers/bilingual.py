"""Corpora in PO and XLIFF. Translations that await review are left out."""

from collections.abc import Iterable, Iterator

import regex

from nmt.data.pairs import Doubt, Languages, Pair, Skip
from nmt.data.readers.headings import OtherLanguages
from nmt.documents.document import Code, Declared, Text
from nmt.documents.po import Catalogue
from nmt.documents.source import Source
from nmt.documents.xliff import XliffFile, content_of
from nmt.system.text_file import TextFile
from nmt.text.languages import is_same_language

_UNREVIEWED = regex.compile(r"new|initial|needs-.+")


def po_pairs(file: TextFile, languages: Languages, skip: Skip) -> Iterator[Pair]:
    catalogue = Catalogue(Source.read(file))
    # By custom a msgid is English. It is taken as another language only to be translated from.
    declared = dict(catalogue.languages)
    if "source" not in declared and not is_same_language(
        declared.get("target", languages.target), languages.target
    ):
        declared["source"] = "en"
    step = _orientation(file, [Declared(*each) for each in declared.items()], languages, skip)
    for entry in catalogue.entries:
        # With more forms, none is sure to be that of the plural's usual numbers.
        sources = {1: entry.sources[-1:], 2: entry.sources}.get(len(entry.forms), [])
        for pair in zip(sources, entry.forms, strict=False):
            if pair[1] and entry.is_fuzzy:
                skip("is not reviewed", f"line {entry.line}", pair)
            elif pair[1]:
                yield pair[step < 0], pair[step > 0]


def xliff_pairs(file: TextFile, languages: Languages, skip: Skip) -> Iterator[Pair]:
    xliff = XliffFile(Source.read(file))
    for each in xliff.files:
        step = _orientation(file, xliff.languages(each), languages, skip)
        for segment in (segment for segment in xliff.segments(each) if segment.is_translated):
            pair = [_without_codes(content_of(side)) for side in (segment.source, segment.target)]
            if _UNREVIEWED.fullmatch(segment.state) or segment.is_to_review:
                skip("is not reviewed", f"line {segment.source.sourceline}", pair)
            else:
                yield pair[step < 0], pair[step > 0]


def _orientation(
    file: TextFile, declared: Iterable[Declared], languages: Languages, skip: Skip
) -> int:
    """1 if the file translates from the source language, and -1 if it translates into it."""
    codes = dict(declared)
    if "target" not in codes:
        skip(Doubt(f"{file} names no target language, and is read as {languages.target}."), "", [])
    for step in (1, -1):
        sides = zip(("source", "target"), languages.both[::step], strict=True)
        if all(side not in codes or is_same_language(codes[side], own) for side, own in sides):
            return step
    raise OtherLanguages(
        f"{file} has {' and '.join(sorted(codes.values()))}, not {' and '.join(languages.both)}.",
        "Give its languages, or correct its header.",
    )


def _without_codes(text: Text) -> str:
    """A code that stands for a word leaves a placeholder, so that the sentence stays whole."""
    return "".join(part if isinstance(part, str) else _in_place_of(part) for part in text)


def _in_place_of(code: Code) -> str:
    if code.kind == "lone":
        return f"{{{code.data.get('id', 1)}}}"
    return " " if code.kind == "break" else ""
