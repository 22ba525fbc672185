"""XLIFF 1.2 and 2.x. Their files, units and segments, and the text of these."""

from collections.abc import Iterator
from typing import NamedTuple

import regex

from nmt.documents.document import Code, Declared, Kind, Text, merged, plain
from nmt.documents.source import Source
from nmt.documents.xml_tree import (
    XML_SPACE,
    Element,
    XmlFile,
    child,
    children,
    inherited,
    insert_after,
    insert_before,
    is_fixed,
    made_like,
    name_of,
    text_of,
)

AUTHOR = "nmt"
TO_REVIEW = "nmt:needs-review"
_UNTRANSLATED = {"new", "needs-translation", "initial"}
_ENDS: dict[str, Kind] = {"bpt": "open", "bx": "open", "sc": "open", "sm": "open"}
_ENDS |= {"ept": "close", "ex": "close", "ec": "close", "em": "close"}
_LOCKED_IN_MEMOQ = "{MQXliff}locked"
_LAYOUT = regex.compile(r"[ \t]*+\n[ \t\n]*+")


class Segment(NamedTuple):
    """A source and its target. In XLIFF 1.2 they may be marked parts of a unit's."""

    unit: Element
    source: Element
    target: Element | None

    @property
    def holder(self) -> Element:
        """The element that has <source> and <target> as its children."""
        return self.source.getparent() if name_of(self.source) == "source" else self.unit

    @property
    def state(self) -> str:
        target = child(self.holder, "target")
        return self.holder.get("state") or ("" if target is None else target.get("state", ""))

    @property
    def is_to_review(self) -> bool:
        """Whether it is our draft in XLIFF 2, which has no state for that."""
        return self.state == "translated" and self.holder.get("subState") == TO_REVIEW

    @property
    def is_draft(self) -> bool:
        return self.is_to_review or self.state.startswith("needs-") or self.state in _UNTRANSLATED

    @property
    def context(self) -> str | None:
        return context_of(self.unit)

    @property
    def is_locked(self) -> bool:
        """memoQ locks a unit, and Trados a segment."""
        definitions = self.unit.iterfind("{*}seg-defs/{*}seg[@locked='true']")
        is_listed = any(seg.get("id") == self.source.get("mid") for seg in definitions)
        return is_listed or self.unit.get(_LOCKED_IN_MEMOQ) == "locked"

    @property
    def is_translated(self) -> bool:
        """Tools copy the source into a target that they mark as new."""
        if self.target is None:
            return False
        words, source_words = (
            plain(content_of(element)).strip() for element in (self.target, self.source)
        )
        if not words:
            return len(self.target) > 0 and not source_words
        is_copy = words == source_words
        return not (is_copy and self.state in _UNTRANSLATED)


def context_of(unit: Element) -> str | None:
    """The msgctxt of a unit from gettext, or else its resource's name."""
    msgctxt = unit.findtext("{*}context-group/{*}context[@context-type='x-gettext-msgctxt']")
    return msgctxt or unit.get("resname") or unit.get("name") or None


class XliffFile(XmlFile):
    """The segments of an XLIFF file, for translating it or for training on it."""

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        if name_of(self.root) != "xliff":
            raise source.malformed(self.root.sourceline, "XLIFF", "its root is not <xliff>")
        self.is_version_2 = self.root.get("version", "").startswith("2")
        self.author_attribute = "category" if self.is_version_2 else "from"
        self.files = children(self.root, "file")

    def language_places(self, file: Element) -> tuple[Element, str, str]:
        """The element that names a file's languages, and its two attributes."""
        if self.is_version_2:
            return self.root, "srcLang", "trgLang"
        return file, "source-language", "target-language"

    def languages(self, file: Element) -> list[Declared]:
        element, *names = self.language_places(file)
        source, target = (element.get(name, "").strip() for name in names)
        return [
            declared
            for declared in (Declared("source", source), Declared("target", target))
            if declared.code
        ]

    def units(self, file: Element) -> list[Element]:
        return list(file.iter("{*}unit" if self.is_version_2 else "{*}trans-unit"))

    def holders(self, unit: Element) -> list[Element]:
        """The elements of a unit that have a <source>."""
        return children(unit, "segment", "ignorable") if self.is_version_2 else [unit]

    def notes(self, unit: Element) -> list[Element]:
        return unit.findall("{*}notes/{*}note" if self.is_version_2 else "{*}note")

    def our_notes(self, unit: Element) -> list[Element]:
        return [note for note in self.notes(unit) if note.get(self.author_attribute) == AUTHOR]

    def add_note(self, unit: Element, note: Element) -> None:
        parent = child(unit, "notes") if self.is_version_2 else unit
        if parent is None:
            first = children(unit, "originalData", "segment", "ignorable")[0]
            insert_before(first, parent := made_like(unit, "notes"))
        if before := children(parent, "source", "seg-source", "target", "note"):
            insert_after(before[-1], note)
        else:
            note.tail = None
            parent.append(note)

    def segments(self, file: Element) -> Iterator[Segment]:
        for unit in self.units(file):
            if inherited(unit, "translate") == "no":
                continue
            for holder in children(unit, "segment") if self.is_version_2 else [unit]:
                source = child(holder, "source")
                target = child(holder, "target")
                sources = marks_of(child(holder, "seg-source"))
                targets = marks_of(target)
                is_empty = target is None or not plain(content_of(target)).strip()
                if sources and ((has_all := sources.keys() <= targets.keys()) or is_empty):
                    targets = targets if has_all else {}
                    yield from (Segment(unit, e, targets.get(mid)) for mid, e in sources.items())
                elif source is not None:
                    yield Segment(unit, source, target)


def marks_of(element: Element | None) -> dict[str, Element]:
    """The segments that XLIFF 1.2 marks inside a unit."""
    marks = () if element is None else element.iter("{*}mrk")
    return {mark.get("mid"): mark for mark in marks if mark.get("mtype") == "seg"}


def content_of(element: Element) -> Text:
    text = merged(text_of(element, _code_for))
    if inherited(element, XML_SPACE) == "preserve":
        return text
    # Android's, Angular's and Symfony's files have line breaks in messages without saying so.
    return [_LAYOUT.sub(_unless_indented, part) if isinstance(part, str) else part for part in text]


def _unless_indented(gap: regex.Match[str]) -> str:
    return gap[0] if gap[0].endswith("\n") else " "


def _code_for(element: Element) -> Code | None:
    name = name_of(element)
    get = element.get
    if name in _ENDS:
        pair = get("startRef") or get("rid") or get("id", "")
        return Code(_ENDS[name], element, f"id {pair}", is_fixed(element))
    if name in ("g", "mrk", "pc") and get("mtype") != "protected" and get("translate") != "no":
        return None
    is_break = get("ctype") == "lb" or get("subType") == "xlf:lb"
    kind: Kind = "break" if is_break else "mark" if name == "it" else "lone"
    return Code(kind, element, is_fixed=is_fixed(element))
