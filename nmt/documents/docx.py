"""Word files. A unit is a paragraph, or the description of a picture."""

from collections.abc import Iterator

from nmt.documents.document import Document, Unit, plain
from nmt.documents.docx_language import ProofingLanguage
from nmt.documents.docx_package import Package
from nmt.documents.docx_paragraph import Paragraph
from nmt.documents.source import Source
from nmt.documents.xml_tree import Element, name_of
from nmt.system.console import log
from nmt.system.errors import UserError

# The kinds of the parts with text, and a reviewer's word for a part or for each note in it
_NOTES = {"footnotes": "footnote", "endnotes": "endnote", "comments": "comment"}
_OTHER_PARTS = {
    "header": "header",
    "footer": "footer",
    "chart": "chart",
    "diagramData": "diagram",
    "diagramDrawing": "diagram",  # SmartArt stores its text twice
}


class Docx(Document):
    place = "paragraph"

    def __init__(self, source: Source, target_lang: str) -> None:
        super().__init__(source, target_lang)
        self._package = package = Package(source)
        mains = package.related("", "officeDocument")
        if not mains or name_of(package.root(mains[0])) != "document":
            raise UserError(f"{source} is not a Word file: it has no main document.")
        self._main = mains[0]
        self._paragraphs: list[tuple[str, Paragraph, Unit]] = []
        self._descriptions: list[tuple[str, Element, str, Unit]] = []
        self._places: list[str] = []  # a unit's `line` counts in this list, from 1
        for part, element, place in self._outer_paragraphs():
            self._read(part, element, place)
        if package.related(self._main, "chart"):
            log.warning(
                f"The charts in {source} take the names of their series and categories from "
                "a workbook, which is not translated."
            )

    def place_of(self, line: int) -> str:
        return self._places[line - 1]

    def _outer_paragraphs(self) -> Iterator[tuple[str, Element, str]]:
        """Each paragraph that is in no other, with its part's name and its place."""
        package = self._package
        for number, paragraph in enumerate(_paragraphs_in(package.root(self._main)), 1):
            yield self._main, paragraph, f"paragraph {number}"
        for kind, word in (_NOTES | _OTHER_PARTS).items():
            parts = [(name, package.root(name)) for name in package.related(self._main, kind)]
            if kind in _NOTES:
                parts = [(name, note) for name, root in parts for note in root if _is_note(note)]
            for number, (name, element) in enumerate(parts, 1):
                for paragraph in _paragraphs_in(element):
                    yield name, paragraph, f"{word} {number}"

    def _read(self, part: str, outer: Element, place: str) -> None:
        for element in outer.iter(outer.tag):
            paragraph = Paragraph(element)
            self._places.append(place if element is outer else f"text box in {place}")
            self._paragraphs.append(
                (part, paragraph, self.add(paragraph.text(), len(self._places)))
            )
        for picture in outer.iter("{*}docPr"):
            for attribute in filter(picture.get, ("title", "descr")):
                self._places.append(f"picture in {place}")
                unit = self.add([picture.get(attribute)], len(self._places))
                self._descriptions.append((part, picture, attribute, unit))

    def write(self) -> bytes:
        changed = set[str]()
        for part, paragraph, unit in self._paragraphs:
            if unit.changed:
                paragraph.fill(unit.changed)
                changed.add(part)
        for part, picture, attribute, unit in self._descriptions:
            if unit.changed:
                picture.set(attribute, plain(unit.changed))
                changed.add(part)
        if changed:
            changed |= self._set_language()
        return self._package.write(changed)

    def _set_language(self) -> set[str]:
        """Return the parts that this changes. Words that are left keep their own language."""
        package = self._package
        language = ProofingLanguage(self.target_lang)
        changed = set[str]()
        for part, paragraph, unit in self._paragraphs:
            if unit.changed or not unit.has_words:
                language.set_in_paragraph(paragraph.element)
                changed.add(part)
        for part in changed:
            language.set_in_tables(package.root(part))
        for part in package.related(self._main, "styles") + package.related(self._main, "settings"):
            language.set_in_defaults(package.root(part))
            changed.add(part)
        return changed


def _paragraphs_in(parent: Element) -> Iterator[Element]:
    for element in parent:
        if name_of(element) == "p":
            yield element
        else:
            yield from _paragraphs_in(element)


def _is_note(element: Element) -> bool:
    """The lines above the footnotes are stored as notes of other types."""
    types = (value for key, value in element.items() if key.endswith("}type"))
    return bool(name_of(element)) and next(types, "normal") == "normal"
