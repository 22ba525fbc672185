"""XLIFF's limits on a translation's size: 1.2's attributes, and version 2's module for them."""

import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

import regex

from nmt.documents.document import over_the_limit, plain
from nmt.documents.xliff_file import XliffFile, content_of
from nmt.documents.xml_tree import Element, child, inherited, name_of

_SLR = "{urn:oasis:names:tc:xliff:sizerestriction:2.0}"
_RANGE = regex.compile(r"\s*+(?:(\d{1,9})\s*+,\s*+)?(\d{1,9}|\*)(?:\.\d*+)?\s*+")
_ENCODINGS = {"byte": "utf-8", "utf8": "utf-8", "utf16": "utf-16-le", "utf32": "utf-32-le"}
_CHARACTERS = {"char", "col", "glyph", "codepoints"}


class _Limit(NamedTuple):
    least: int
    most: int | None
    measure: str  # as XLIFF names it
    size_of_code: str = ""  # the attribute by which an inline code says how much it takes


def broken_limits(xliff: XliffFile, units: Iterable[Element]) -> Iterator[tuple[Element, str]]:
    """Each of these units whose target breaks a limit, with the reason."""

    @cache
    def reasons(element: Element) -> list[str]:
        if not (limits := list(_limits(element) if xliff.is_version_2 else _old_limits(element))):
            return []
        holders = [holder for unit in xliff.units(element) for holder in xliff.holders(unit)]
        sources = [child(holder, "source") for holder in holders]
        targets = [_target_or_source(holder) for holder in holders] or [element]
        return [reason for limit in limits if (reason := _reason(limit, targets, sources))]

    for unit in units:
        # In version 2 a group's limit is on all of its text, and an inline element may have one.
        around = list(unit.iterancestors()) if xliff.is_version_2 else []
        for element in (unit, *around, *unit.iterfind("*/{*}target//*")):
            yield from ((unit, reason) for reason in reasons(element))


def _target_or_source(holder: Element) -> Element:
    target = child(holder, "target")
    return child(holder, "source") if target is None else target


def _old_limits(unit: Element) -> Iterator[_Limit]:
    """The standard's default unit is the pixel, but tools that leave it out mean characters."""
    for name, measure in (("width", inherited(unit, "size-unit") or "char"), ("bytes", "byte")):
        least = inherited(unit, f"min{name}") or "0"
        most = inherited(unit, f"max{name}") or "*"
        if name_of(unit) == "trans-unit" and (least, most) != ("0", "*"):
            yield from _parsed(f"{least},{most}", measure)


def _limits(element: Element) -> Iterator[_Limit]:
    kinds = (
        ("sizeRestriction", "generalProfile", "codepoints", "sizeInfo"),
        ("storageRestriction", "storageProfile", "utf8", "equivStorage"),
    )
    for attribute, profile, usual, size_of_code in kinds:
        if (value := element.get(_SLR + attribute)) and name_of(element) not in ("sm", "sc"):
            file = next(element.iterancestors("{*}file"), element)
            profiles = file.find(f"{_SLR}profiles")
            measure = (None if profiles is None else profiles.get(profile)) or usual
            yield from _parsed(value, measure.removeprefix("xliff:"), _SLR + size_of_code)


def _parsed(value: str, measure: str, size_of_code: str = "") -> Iterator[_Limit]:
    if bounds := _RANGE.fullmatch(value):
        most = None if bounds[2] == "*" else int(bounds[2])
        yield _Limit(int(bounds[1] or 0), most, measure, size_of_code)


def _reason(limit: _Limit, targets: list[Element], sources: list[Element]) -> str:
    text = _text(targets)
    if limit.measure in _ENCODINGS:
        size = len(text.encode(_ENCODINGS[limit.measure]))
    elif limit.measure in _CHARACTERS:
        size = len(text)
    elif limit.most is not None and len(text) > len(_text(sources)):  # only a font could tell
        return (
            f"It is longer than its source, and the file allows a width of {limit.most:,} "
            f"({limit.measure}). Check that it fits."
        )
    else:
        return ""
    if limit.size_of_code:
        codes = (code for target in targets for code in target.iterfind(".//*"))
        sizes = (code.get(limit.size_of_code, "") for code in codes)
        size += sum(int(value) for value in sizes if value.isdecimal())
    measure = "bytes" if limit.measure in _ENCODINGS else "characters"
    if limit.most is not None and size > limit.most:
        return over_the_limit(size, limit.most, measure)
    if size < limit.least:
        return f"It has {size:,} {measure}, and the file asks for {limit.least:,} or more."
    return ""


def _text(elements: list[Element]) -> str:
    """With what is not translated, but without the native codes inside <ph> and the like."""
    parts = []
    for element in (element for element in elements if element is not None):
        parts.append(plain(content_of(element)))
        for protected in element.iter("{*}mrk"):
            if protected.get("mtype") == "protected" or protected.get("translate") == "no":
                parts += [] if protected is element else protected.itertext()
    return unicodedata.normalize("NFC", "".join(parts))
