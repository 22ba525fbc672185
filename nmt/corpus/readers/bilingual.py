"""Corpora in PO and XLIFF. Translations that await review are left out."""

from collections.abc import Iterable, Iterator
from pathlib import PurePath

import regex

from nmt.corpus.pairs import AnnotatedPair, Codes, CorpusWarning, Languages, Pair, Skip
from nmt.corpus.readers.headings import OtherLanguages
from nmt.corpus.readers.variants import variants_of
from nmt.documents.document import Code, Declared, Text
from nmt.documents.po_catalogue import Catalogue
from nmt.documents.source import Source
from nmt.documents.xliff_file import XliffFile, content_of
from nmt.system.text_file import TextFile
from nmt.text.languages import base_language, is_same_language, names_a_language, subtags_of

_UNREVIEWED = regex.compile(r"new|initial|needs-.+")
_LOCALE = regex.compile(r"([a-z]{2})([-_][A-Z][A-Za-z]{1,3})*(@[A-Za-z]+)?")
# With more than two forms, none is sure to be that of the plural's usual numbers.
_MANY_FORMS = "is a plural with more than two forms"


def po_pairs(file: TextFile, languages: Languages, skip: Skip) -> Iterator[Pair]:
    catalogue = Catalogue(Source.read(file))
    declared = _po_languages(file, catalogue, languages)
    step, codes = _orientation(file, declared, languages, skip)
    for entry in catalogue.entries:
        if len(entry.forms) > 2:
            if any(entry.forms):
                skip(_MANY_FORMS, f"line {entry.line}", [*entry.sources, *entry.forms])
            continue
        sources = entry.sources[-len(entry.forms) :]
        for pair in zip(sources, entry.forms, strict=False):
            if pair[1] and entry.is_fuzzy:
                skip("is not reviewed", f"line {entry.line}", pair)
            elif pair[1]:
                yield AnnotatedPair.of((pair[step < 0], pair[step > 0]), codes, entry.context)


def _po_languages(file: TextFile, catalogue: Catalogue, languages: Languages) -> list[Declared]:
    declared = dict(catalogue.languages)
    if languages.merge_variants:
        declared = {side: regex.split("[@.]", code)[0] for side, code in declared.items()}
    elif locale := _locale_in_path(file):
        # Headers often lack the language, or say pt in pt_BR.po. In de.po, de may be the msgids'.
        if header := declared.get("target"):
            is_telling = base_language(header) == base_language(locale) and not subtags_of(header)
        else:
            is_telling = base_language(locale) != base_language(languages.source)
        declared |= {"target": locale} if is_telling else {}
    # By custom a msgid is English. It is taken as another language only to be translated from.
    is_into_target = is_same_language(declared.get("target", languages.target), languages.target)
    if "source" not in declared and not is_into_target:
        declared["source"] = "en"
    return [Declared(side, code) for side, code in declared.items()]


def _locale_in_path(file: TextFile) -> str | None:
    """The locale in `pt_BR.po` or `pt_BR/LC_MESSAGES/app.po`."""
    path = PurePath(str(file))
    name = path.parent.parent.name if path.parent.name == "LC_MESSAGES" else path.stem
    locale = _LOCALE.fullmatch(name)
    return name if locale and names_a_language(locale[1]) else None


def xliff_pairs(file: TextFile, languages: Languages, skip: Skip) -> Iterator[Pair]:
    xliff = XliffFile(Source.read(file))
    for inner_file in xliff.files:
        step, codes = _orientation(file, xliff.languages(inner_file), languages, skip)
        for segment in (segment for segment in xliff.segments(inner_file) if segment.is_translated):
            pair = [_without_codes(content_of(side)) for side in (segment.source, segment.target)]
            if _UNREVIEWED.fullmatch(segment.state) or segment.is_to_review:
                skip("is not reviewed", f"line {segment.source.sourceline}", pair)
            else:
                yield AnnotatedPair.of((pair[step < 0], pair[step > 0]), codes, segment.context)


def _orientation(
    file: TextFile, declared: Iterable[Declared], languages: Languages, skip: Skip
) -> tuple[int, Codes]:
    """1 if the file translates from the source language, or else -1; and its variants of ours."""
    codes = dict[str, str](declared)
    if "target" not in codes:
        skip(
            CorpusWarning(f"{file} names no target language, and is read as {languages.target}."),
            "",
            [],
        )
    for step in (1, -1):
        sides = list(zip(("source", "target")[::step], languages.both, strict=True))
        if all(side not in codes or is_same_language(codes[side], code) for side, code in sides):
            labels = tuple(codes.get(side, code) for side, code in sides)
            return step, variants_of(labels, languages.both)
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
