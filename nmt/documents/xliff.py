"""XLIFF 1.2 and 2.x. Empty targets are filled, and marked for review."""

import copy
from collections.abc import Iterator
from typing import NamedTuple

import regex

from nmt.documents.document import Code, Declared, Document, Kind, Text, Unit, merged, plain
from nmt.documents.plurals import PluralForms, are_guessed, source_of
from nmt.documents.source import Source
from nmt.documents.xml_tree import (
    XML_LANG,
    XML_SPACE,
    Element,
    XmlFile,
    child,
    children,
    fill,
    inherited,
    insert_after,
    insert_before,
    is_fixed,
    made_like,
    name_of,
    text_of,
)
from nmt.text.icu import GUESSED_FORMS

AUTHOR, TO_REVIEW = "nmt", "nmt:needs-review"
_UNTRANSLATED = {"new", "needs-translation", "initial"}
_ENDS: dict[str, Kind] = {"bpt": "open", "bx": "open", "sc": "open", "sm": "open"}
_ENDS |= {"ept": "close", "ex": "close", "ec": "close", "em": "close"}
# Xcode's reference to a plural
_SUBSTITUTION = regex.compile(r"%(?:\d+\$)?#@\w+@")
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
    def is_translated(self) -> bool:
        """Tools copy the source into a target that they mark as new."""
        if self.target is None:
            return False
        words, own = (plain(content_of(each)).strip() for each in (self.target, self.source))
        if not words:
            return len(self.target) > 0 and not own
        is_copy = words == own
        return not (is_copy and self.state in _UNTRANSLATED)


class XliffFile(XmlFile):
    """The segments of an XLIFF file, for translating it or for training on it."""

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        if name_of(self.root) != "xliff":
            raise source.malformed(self.root.sourceline, "XLIFF", "its root is not <xliff>")
        self.is_version_2 = self.root.get("version", "").startswith("2")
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
            each for each in (Declared("source", source), Declared("target", target)) if each.code
        ]

    def segments(self, file: Element) -> Iterator[Segment]:
        for unit in list(file.iter("{*}unit" if self.is_version_2 else "{*}trans-unit")):
            if inherited(unit, "translate") == "no":
                continue
            for holder in children(unit, "segment") if self.is_version_2 else [unit]:
                source, target = child(holder, "source"), child(holder, "target")
                sources, targets = _marks(child(holder, "seg-source")), _marks(target)
                is_empty = target is None or not plain(content_of(target)).strip()
                if sources and ((has_all := sources.keys() <= targets.keys()) or is_empty):
                    targets = targets if has_all else {}
                    yield from (Segment(unit, e, targets.get(mid)) for mid, e in sources.items())
                elif source is not None:
                    yield Segment(unit, source, target)


def _marks(element: Element | None) -> dict[str, Element]:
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
    name, get = name_of(element), element.get
    if name in _ENDS:
        pair = get("startRef") or get("rid") or get("id", "")
        return Code(_ENDS[name], element, f"id {pair}", is_fixed(element))
    if name in ("g", "mrk", "pc") and get("mtype") != "protected" and get("translate") != "no":
        return None
    is_break = get("ctype") == "lb" or get("subType") == "xlf:lb"
    kind: Kind = "break" if is_break else "mark" if name == "it" else "lone"
    return Code(kind, element, is_fixed=is_fixed(element))


class Xliff(Document):
    def __init__(self, source: Source, target_lang: str) -> None:
        super().__init__(source, target_lang)
        self._file, self._units = XliffFile(source), dict[Element, list[tuple[Segment, Unit]]]()
        for file in self._file.files:
            self.languages += self._file.languages(file)
            groups = [e for e in file.iter("{*}group") if e.get("restype") == "x-gettext-plurals"]
            guessed = {unit for group in groups for unit in self._set_plural_forms(group)}
            for segment in self._file.segments(file):
                if segment.is_translated:
                    self.kept += 1
                elif text := content_of(segment.source):
                    unit = self.add(
                        [] if _SUBSTITUTION.fullmatch(plain(text)) else text,
                        segment.source.sourceline,
                        is_message=True,
                        doubt=GUESSED_FORMS if segment.unit in guessed else "",
                    )
                    unit.translation = None if unit.has_words else text
                    self._units.setdefault(segment.unit, []).append((segment, unit))

    def _set_plural_forms(self, group: Element) -> list[Element]:
        """Give a group from gettext a unit for each form. Return those that are only a guess."""
        units, plurals = children(group, "trans-unit"), PluralForms.of(self.target_lang)
        segments = list(self._file.segments(group))
        if (
            not plurals
            or {len(units), len(segments)} != {2}
            or any(each.is_translated for each in segments)
        ):
            return []
        while len(units) < plurals.size:
            insert_after(units[-1], new := copy.deepcopy(units[1]))
            new.set("id", regex.sub(r"(?:\[1\])?$", f"[{len(units)}]", new.get("id", ""), count=1))
            units.append(new)
        singular, plural = (content_of(each.source) for each in segments)
        numbers = plurals.numbers()
        for form, unit in enumerate(units):
            wanted = source_of(numbers[form], plurals.size, plain(singular), plain(plural))
            if plurals.size > 2 and form and wanted == plain(singular):  # Arabic starts with zero
                fill(child(unit, "source"), singular)
        return units if are_guessed(numbers) else []

    def write(self) -> bytes:
        for file in self._file.files:
            element, _, attribute = self._file.language_places(file)
            element.set(attribute, element.get(attribute) or self.target_lang)
        for element, own in self._units.items():
            self._set_notes(element, [note for _, unit in own for note in unit.notes])
            marks, is_reused = dict[str, Element](), all(unit.is_reused for _, unit in own)
            for segment, unit in own:
                if unit.translation is not None:
                    fill(self._target_of(segment, marks), unit.translation)
                    self._mark(segment, is_reused)
        return self._file.write()

    def _target_of(self, segment: Segment, marks: dict[str, Element]) -> Element:
        """`marks` collects the marked segments of a new target."""
        if segment.target is not None:
            return segment.target
        holder = segment.holder
        last = children(holder, "source", "seg-source")[-1]
        if (target := child(holder, "target")) is None:
            insert_after(last, target := made_like(last, "target"))
            source = children(holder, "source")[0]
            if space := source.get(XML_SPACE):
                target.set(XML_SPACE, space)
            if source.get(XML_LANG):
                element, _, attribute = self._file.language_places(
                    next(holder.iterancestors("{*}file"))
                )
                target.set(XML_LANG, element.get(attribute))
        if name_of(segment.source) == "source":
            return target
        if segment.source.get("mid") not in marks:
            target.text, target[:] = last.text, [copy.deepcopy(each) for each in last]
            marks |= _marks(target)
            for mark in marks.values():
                fill(mark, [])
        return marks[segment.source.get("mid")]

    def _mark(self, segment: Segment, is_reused: bool) -> None:
        if self._file.is_version_2:
            segment.holder.attrib.update({"state": "translated", "subState": TO_REVIEW})
            return
        qualifier = "leveraged-tm" if is_reused else "mt-suggestion"
        marks = {"state": "needs-review-translation", "state-qualifier": qualifier}
        children(segment.holder, "target")[0].attrib.update(marks)
        if segment.unit.get("approved") == "yes":
            segment.unit.set("approved", "no")

    def _set_notes(self, unit: Element, notes: list[str]) -> None:
        """They replace those of an earlier run."""
        author = "category" if self._file.is_version_2 else "from"
        parent = child(unit, "notes") if self._file.is_version_2 else unit
        if notes and parent is None:
            first = children(unit, "originalData", "segment", "ignorable")[0]
            insert_before(first, parent := made_like(unit, "notes"))
        if parent is None:
            return
        old = [note for note in children(parent, "note") if note.get(author) == AUTHOR]
        for text in dict.fromkeys(notes):
            note = made_like(unit, "note", **{author: AUTHOR})
            note.text = text
            if before := children(parent, "source", "seg-source", "target", "note"):
                insert_after(before[-1], note)
            else:
                parent.append(note)
        for note in old:
            parent.remove(note)
        if not len(parent):
            unit.remove(parent)
