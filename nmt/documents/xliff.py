"""XLIFF 1.2 and 2.x. Empty targets are filled, and marked for review."""

import copy
from collections.abc import Iterator

import regex

from nmt.documents.document import Document, Draft, Quoting, Text, Unit, is_template, plain
from nmt.documents.plurals import (
    PluralForms,
    doubt_about_category,
    doubt_about_form,
    source_of,
)
from nmt.documents.source import Source
from nmt.documents.xliff_file import AUTHOR, TO_REVIEW, Segment, XliffFile, content_of, marks_of
from nmt.documents.xliff_limits import broken_limits
from nmt.documents.xliff_merge import merge
from nmt.documents.xliff_protected import protected_texts
from nmt.documents.xml_tree import (
    XML_LANG,
    XML_SPACE,
    Element,
    child,
    children,
    fill,
    inherited,
    insert_after,
    made_like,
    name_of,
    take_out,
)
from nmt.text.icu import GUESSED_FORMS, plural_categories
from nmt.text.languages import is_same_language, words_of

# Xcode's reference to a plural, and the end of the id that it gives each form
_SUBSTITUTION = regex.compile(r"%(?:\d+\$)?#@\w+@")
_PLURAL_ID = regex.compile(r"(?<=/|plural\.)(?:zero|one|two|few|many|other)(?=(?::dict/:string)?$)")
_JAVA_TYPES = {"javapropertyresourcebundle", "javalistresourcebundle", "x-properties"}
_FROM_A_TEMPLATE = "unsure: The file declared this text to be in the source language. Check it."


class Xliff(Document):
    def __init__(self, source: Source, target_lang: str, earlier: Source | None = None) -> None:
        """The translations of an `earlier` output are kept."""
        super().__init__(source, target_lang)
        self._file = XliffFile(source)
        self._units: dict[Element, list[tuple[Segment, Unit]]] = {}
        for scope in [self._file.root] if self._file.is_version_2 else self._file.files:
            self._declare_target(scope)
        doubts = dict[Element, str]()
        for file in self._file.files:
            for group in file.iterfind(".//{*}group[@restype='x-gettext-plurals']"):
                doubts |= self._set_plural_forms(group)
            doubts |= self._doubts_about_xcode_plurals(file)
        if earlier:
            self.merge = merge(self._file, XliffFile(earlier), target_lang)
        for unit in self._file.units(self._file.root):
            self._read(unit, doubts.get(unit, ""))

    def _declare_target(self, scope: Element) -> None:
        """Another language stays declared only if the file has translations into it."""
        declared = self._file.languages(scope)
        codes = dict(declared)
        element, _, attribute = self._file.language_places(scope)
        is_other = not is_same_language(codes.get("target", self.target_lang), self.target_lang)
        if is_other and is_template(codes.get("source", ""), codes["target"]):
            declared = declared[:1]
            self._empty_template(scope)
            element.set(attribute, self.target_lang)
        elif "target" not in codes or (is_other and self._is_untranslated(scope)):
            element.set(attribute, self.target_lang)
        if is_other and element.get(attribute) == self.target_lang:
            for target in scope.iterfind(f".//{{*}}target[@{XML_LANG}]"):
                if name_of(target.getparent()) != "alt-trans":
                    target.set(XML_LANG, self.target_lang)
        self.languages += declared

    def _is_untranslated(self, scope: Element) -> bool:
        """A <file> without any text goes by the others."""
        segments = list(self._file.segments(scope)) or self._file.segments(self._file.root)
        return not any(segment.is_translated for segment in segments)

    def _empty_template(self, scope: Element) -> None:
        """Remove the targets that copy their sources. Xcode numbers the placeholders in them."""
        for holder in dict.fromkeys(segment.holder for segment in self._file.segments(scope)):
            if (target := child(holder, "target")) is None:
                continue
            source_text = plain(content_of(child(holder, "source")))
            target_text = plain(content_of(target))
            if words_of(target_text) in ([], words_of(source_text)):
                take_out(target)
                for name in ("state", "subState", "approved"):
                    holder.attrib.pop(name, None)
            else:
                unit = holder.getparent() if self._file.is_version_2 else holder
                self._set_notes(unit, [_FROM_A_TEMPLATE])
                self._mark(Segment(unit, child(holder, "source"), target), is_reused=True)

    def _read(self, element: Element, doubt: str) -> None:
        segments = list(self._file.segments(element))
        for segment, text in zip(segments, protected_texts(element, segments), strict=True):
            if segment.is_translated:
                self.kept += 1
            elif text and not segment.is_locked:
                unit = self.add(
                    [] if _SUBSTITUTION.fullmatch(plain(text)) else text,
                    segment.source.sourceline,
                    is_message=True,
                    doubt=doubt,
                    context=segment.context,
                    quoting=_quoting(element, text),
                )
                unit.translation = None if unit.has_words else text
                self._units.setdefault(element, []).append((segment, unit))
        drafts = [segment for segment in segments if segment.is_translated and segment.is_draft]
        if drafts and (notes := [note.text or "" for note in self._file.our_notes(element)]):
            source = " ".join(plain(content_of(segment.source)) for segment in drafts)
            target = " ".join(plain(content_of(segment.target)) for segment in drafts)
            self.drafts.append(Draft(drafts[0].source.sourceline, source, target, notes))

    def _doubts_about_xcode_plurals(self, file: Element) -> dict[Element, str]:
        """Xcode decides which forms a file has, so none is added."""
        plurals = dict[str, dict[str, Segment]]()
        for segment in self._file.segments(file):
            name = segment.unit.get("id", "")
            if category := _PLURAL_ID.search(name):
                plurals.setdefault(name[: category.start()], {})[category[0]] = segment
        doubts = {}
        for forms in (forms for forms in plurals.values() if {"one", "other"} <= forms.keys()):
            texts = {name: plain(content_of(segment.source)) for name, segment in forms.items()}
            doubts[forms["one"].unit] = doubt_about_category("one", texts, self.target_lang)
            if not set(plural_categories(self.target_lang)) <= forms.keys():
                doubts[forms["other"].unit] = GUESSED_FORMS
        return doubts

    def _set_plural_forms(self, group: Element) -> dict[Element, str]:
        """Give a group from gettext a unit for each form. Return why each should be reviewed."""
        units = children(group, "trans-unit")
        plurals = PluralForms.of(self.target_lang)
        segments = list(self._file.segments(group))
        if (
            not plurals
            or {len(units), len(segments)} != {2}
            or any(segment.is_translated for segment in segments)
        ):
            return {}
        while len(units) < plurals.size:
            insert_after(units[-1], new := copy.deepcopy(units[1]))
            new.set("id", regex.sub(r"(?:\[1\])?$", f"[{len(units)}]", new.get("id", ""), count=1))
            units.append(new)
        singular, plural = (content_of(segment.source) for segment in segments)
        numbers = plurals.numbers()
        for form, unit in enumerate(units):
            wanted = source_of(numbers[form], plurals.size, plain(singular), plain(plural))
            if plurals.size > 2 and form and wanted == plain(singular):  # Arabic starts with zero
                fill(child(unit, "source"), singular)
        texts = plain(singular), plain(plural)
        return {unit: doubt_about_form(form, numbers, *texts) for form, unit in enumerate(units)}

    def wrong_sizes(self) -> Iterator[tuple[Unit, str]]:
        self._fill_targets()
        for element, reason in broken_limits(self._file, self._units):
            units = [
                unit for _, unit in self._units[element] if unit.has_words and unit.translation
            ]
            yield from ((unit, reason) for unit in units[:1])

    def write(self) -> bytes:
        self._fill_targets()
        for element, segments in self._units.items():
            notes = [note for _, unit in segments for note in unit.notes]
            self._set_notes(element, notes)
        return self._file.write()

    def _fill_targets(self) -> None:
        for segments in self._units.values():
            marks = dict[str, Element]()
            is_reused = all(unit.is_reused for _, unit in segments)
            for segment, unit in segments:
                if unit.translation is not None:
                    fill(self._target_of(segment, marks), unit.translation)
                    self._mark(segment, is_reused)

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
            target.text = last.text
            target[:] = [copy.deepcopy(child) for child in last]
            marks |= marks_of(target)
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
        earlier = self._file.our_notes(unit)
        for text in dict.fromkeys(notes):
            note = made_like(unit, "note", **{self._file.author_attribute: AUTHOR})
            note.text = text
            self._file.add_note(unit, note)
        for note in earlier:
            parent = note.getparent()
            take_out(note)
            if not len(parent):
                take_out(parent)


def _quoting(unit: Element, text: Text) -> Quoting:
    """Java passes a string through MessageFormat only if it has arguments."""
    is_java = inherited(unit, "datatype") in _JAVA_TYPES
    is_java |= (inherited(unit, "original") or "").endswith(".properties")
    return "java" if is_java and regex.search(r"\{\d", plain(text)) else "unknown"
