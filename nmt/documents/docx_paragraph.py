"""A Word paragraph as text. A run with a format of its own is a pair of codes."""

import copy
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import regex

from nmt.documents.document import LINK, Code, Kind, Text, is_note
from nmt.documents.xml_tree import XML_SPACE, Element, child, children, made_like, name_of

# These hold runs.
_CONTAINERS = {
    "hyperlink",
    "ins",
    "moveTo",
    "smartTag",
    "customXml",
    "sdt",
    "sdtContent",
    "dir",
    "bdo",
}
_PROPERTIES = {"pPr", "rPr", "sdtPr", "sdtEndPr", "smartTagPr", "customXmlPr", "endParaRPr"}
# Word makes these again, and they would split words.
_DROPPED = {"proofErr", "lastRenderedPageBreak", "softHyphen"}
# Runs that differ only in these look alike.
_INVISIBLE = {"lang", "noProof", "spacing", "kern", "webHidden", "rtl", "cs"}
_INVISIBLE_ATTRIBUTES = {"lang", "altLang", "dirty", "err", "smtClean", "noProof", "hint"}
_KINDS: dict[str, Kind] = dict.fromkeys(["br", "cr", "tab", "ptab"], "break")
_KINDS |= dict.fromkeys(["footnoteReference", "endnoteReference"], "note")
_KINDS |= dict.fromkeys(["fld", "fldSimple", "oMath", "sym", "object", "ruby"], "word")


class _Words(NamedTuple):
    text: str
    properties: Element | None

    @property
    def look(self) -> tuple[object, ...]:
        """A drawing's run has its format in attributes, and Word's own in elements."""
        if self.properties is None:
            return ()
        looks = []
        for element in self.properties.iter():
            name = name_of(element)
            values = ((key.rpartition("}")[2], value) for key, value in element.items())
            visible = sorted(item for item in values if item[0] not in _INVISIBLE_ATTRIBUTES)
            if name not in _INVISIBLE and (visible or name not in ("rFonts", "rPr")):
                looks.append((name, *visible))
        return tuple(looks)


class Paragraph:
    """Its codes hold lists of elements, the element around their text, or a run's properties."""

    def __init__(self, element: Element) -> None:
        self.element = element
        self._atoms = list(self._read(element))
        words = [atom for atom in self._atoms if isinstance(atom, _Words)]
        sizes = Counter[tuple[object, ...]]()
        for word in words:
            sizes[word.look] += len(word.text)
        usual = max(sizes, key=sizes.__getitem__, default=None)
        self._usual = next((word for word in words if word.look == usual), _Words("", None))

    def _read(self, parent: Element) -> Iterator[_Words | Code]:
        for atom in _with_whole_fields(list(_split(parent))):
            if isinstance(atom, _Words | Code):
                yield atom
            elif not isinstance(atom, _InRun) and name_of(atom) in _CONTAINERS:
                name = LINK if name_of(atom) == "hyperlink" else "element"
                yield Code("open", atom, name)
                yield from self._read(atom)
                yield Code("close", atom, name)
            else:
                yield Code(_KINDS.get(_name(atom), "mark"), [atom])

    def text(self) -> Iterator[str | Code]:
        atoms = _with_marks_outside_words(self._atoms)
        for look, group in groupby(atoms, lambda e: e.look if isinstance(e, _Words) else e):
            grouped = list(group)
            if isinstance(grouped[0], Code):
                yield grouped[0]
                continue
            text = "".join(atom.text for atom in grouped if isinstance(atom, _Words))
            if look == self._usual.look or (not (core := text.strip()) and len(text) < 3):
                yield text
            elif not core:  # such as the underlined blank of a form
                yield Code("lone", grouped)
            elif is_note(text) and "vertAlign" in str(look) and "baseline" not in str(look):
                yield Code("note", grouped)
            else:
                before, _, after = text.partition(core)
                codes = [Code(kind, grouped[0], "run") for kind in ("open", "close")]
                yield from (before, codes[0], core, codes[1], after)

    def fill(self, text: Text) -> None:
        parents = [_emptied(self.element)]
        formats = [self._usual]
        for part in text:
            if isinstance(part, str):
                parents[-1].append(self._run(part, formats[-1].properties))
            elif isinstance(part.data, list):
                parents[-1].extend(self._as_siblings(part.data))
            elif part.kind == "close":
                (formats if part.name == "run" else parents).pop()
            elif part.name == "run":
                formats.append(part.data)
            else:
                parents[-1].append(part.data)
                parents.append(_emptied(part.data))
        self.element.extend(children(self.element, "endParaRPr"))  # it must be the last

    def _run(self, text: str, properties: Element | None) -> Element:
        run = _run_with(self.element, properties)
        words = made_like(run, "t", **{} if is_drawn(run) else {XML_SPACE: "preserve"})
        words.text = text
        run.append(words)
        return run

    def _as_siblings(self, atoms: list["_Atom"]) -> Iterator[Element]:
        """Elements are moved, not copied, since a text box holds paragraphs that are filled too."""
        for atom in atoms:
            if isinstance(atom, _Words):
                yield self._run(*atom)
            elif isinstance(atom, _InRun):
                run = _run_with(self.element, atom.properties)
                run.append(atom.element)
                yield run
            else:
                yield atom


def is_drawn(element: Element) -> bool:
    """Whether it is DrawingML, as the text of charts and SmartArt is."""
    return "/drawingml/" in element.tag


class _InRun(NamedTuple):
    """A run's child that is not text."""

    element: Element
    properties: Element | None


_Atom = _Words | _InRun | Element


def _split(parent: Element) -> Iterator[_Atom]:
    """The parent's content, with each run taken apart."""
    for element in parent:
        if name_of(element) == "r":
            properties = child(element, "rPr")
            for node in element:
                if name_of(node) in ("t", "noBreakHyphen") and not len(node):
                    yield _Words("‑" if name_of(node) != "t" else node.text or "", properties)
                elif name_of(node) not in _PROPERTIES | _DROPPED:
                    yield _InRun(node, properties)
        elif name_of(element) not in _PROPERTIES | _DROPPED:
            yield element


def _name(atom: _Atom) -> str:
    return (
        ""
        if isinstance(atom, _Words)
        else name_of(atom.element if isinstance(atom, _InRun) else atom)
    )


def _with_whole_fields(atoms: list[_Atom]) -> Iterator[_Atom | Code]:
    """Word computes a field's text, such as a page number. Only a link's text is translated."""
    ends = {}
    separators = {}
    stack = list[int]()
    for place, atom in enumerate(atoms):
        if isinstance(atom, _InRun) and _name(atom) == "fldChar":
            kind = next((v for k, v in atom.element.items() if k.endswith("fldCharType")), "")
            if kind == "begin":
                stack.append(place)
            elif stack and kind == "separate":
                separators[stack[-1]] = place
            elif stack:
                ends[stack.pop()] = place
    place = 0
    closing = set[int]()
    while place < len(atoms):
        last = ends.get(place, place)
        head = atoms[place : separators.get(place, last) + 1] if place in ends else []
        parts = (atom.element for atom in head if isinstance(atom, _InRun))
        order = "".join(part.text or "" for part in parts if name_of(part) == "instrText")
        if order.split()[:1] == ["HYPERLINK"] and place in separators:
            closing.add(last)
            last = separators[place]
            yield Code("open", head, LINK)
        elif place in closing:
            yield Code("close", [atoms[place]], LINK)
        elif head:
            yield Code("word" if place in separators else "lone", atoms[place : last + 1])
        else:
            yield atoms[place]
        place = last + 1


def _with_marks_outside_words(atoms: list[_Words | Code]) -> Iterator[_Words | Code]:
    """A bookmark or a tracked deletion inside a word moves to its end."""
    waiting = list[Code]()
    is_in_word = False
    for atom in atoms:
        if isinstance(atom, Code) and atom.kind == "mark" and is_in_word:
            waiting.append(atom)
            continue
        if waiting and isinstance(atom, _Words):
            rest = regex.sub(r"^\w+", "", atom.text)
            if word := atom.text.removesuffix(rest):
                yield atom._replace(text=word)
            if not rest:
                continue
            atom = atom._replace(text=rest)
        yield from waiting
        yield atom
        waiting = []
        is_in_word = isinstance(atom, _Words) and atom.text[-1:].isalnum()
    yield from waiting


def _run_with(paragraph: Element, properties: Element | None) -> Element:
    run = made_like(paragraph, "r")
    run.extend([] if properties is None else [copy.deepcopy(properties)])
    return run


def _emptied(element: Element) -> Element:
    element[:] = [child for child in element if name_of(child) in _PROPERTIES]
    return element
