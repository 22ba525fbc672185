"""Parsing and writing XML, and the text of an element with inline children.

Entities stay references, so no outside one is ever fetched or expanded.
"""

import codecs
import copy
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any
from xml.parsers import expat

import regex
from lxml import etree

from nmt.documents.document import Code, Text
from nmt.documents.source import Source, is_utf_8

Element = Any  # lxml's
XML_LANG, XML_SPACE = (f"{{http://www.w3.org/XML/1998/namespace}}{n}" for n in ("lang", "space"))

_DECLARATION = regex.compile(r"(?s)\ufeff?+(?P<blank>\s*+)(?P<declaration><\?xml\s.*?\?>)?")
_ENCODING = regex.compile(r"""(?<=encoding\s*=\s*["'])[^"']*""")


def declared_encoding(start: bytes) -> str | None:
    """The encoding that the first bytes of XML declare."""
    declared = []
    parser = expat.ParserCreate()
    parser.XmlDeclHandler = lambda _version, encoding, _standalone: declared.append(encoding)
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        declared.append("utf-16")  # in XML, this mark is a declaration
    try:
        with suppress(ValueError, LookupError):  # expat reads names that it cannot decode
            parser.Parse(start)
    except expat.ExpatError as error:
        if expat.ErrorString(error.code) == expat.errors.XML_ERROR_INCORRECT_ENCODING:
            declared.pop()
    return next(iter(declared), None)


class XmlFile:
    def __init__(self, source: Source) -> None:
        self.source = source
        text = source.text(declared_encoding(source.content[:200]))
        start = _DECLARATION.match(text)
        assert start
        self._declaration = _ENCODING.sub(_as_utf_8, start["declaration"] or "")
        self._line_end = "\r\n" if "\r\n" in text else "\n"
        parser = etree.XMLParser(resolve_entities=False, no_network=True, strip_cdata=False)
        try:
            self.root = etree.fromstring((start["blank"] + text[start.end() :]).encode(), parser)
        except etree.XMLSyntaxError as error:
            if "depth" in error.msg:
                raise source.too_deep() from None
            reason = error.msg.partition(", line ")[0].partition(", use XML_")[0]
            raise source.malformed(error.lineno or 1, "XML", reason.rstrip()) from None

    def write(self) -> bytes:
        body = etree.tostring(self.root.getroottree(), encoding="unicode")
        text = f"{self._declaration}\n{body}\n".lstrip("\n")
        return text.replace("\n", self._line_end).encode()


def _as_utf_8(name: regex.Match[str]) -> str:
    return name[0] if is_utf_8(name[0]) else "UTF-8"


def name_of(element: Element) -> str:
    """Its name without the namespace. A comment and an entity have none."""
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def children(element: Element, *names: str) -> list[Element]:
    return [child for child in element if name_of(child) in names]


def child(element: Element, name: str) -> Element | None:
    return next(iter(children(element, name)), None)


def inherited(element: Element, attribute: str) -> str | None:
    values = (holder.get(attribute) for holder in (element, *element.iterancestors()))
    return next(filter(None, values), None)


def made_like(sibling: Element, name: str, **attributes: str) -> Element:
    """A new element in this one's namespace."""
    return sibling.makeelement(sibling.tag.removesuffix(name_of(sibling)) + name, attributes)


def insert_after(element: Element, new: Element) -> None:
    """Insert it with the indentation that the element has."""
    previous = element.getprevious()
    tail = element.tail
    before = (element.getparent().text if previous is None else previous.tail) or ""
    element.addnext(new)
    element.tail = before[max(0, before.rfind("\n")) :] * before.isspace()
    new.tail = tail


def insert_before(element: Element, new: Element) -> None:
    insert_after(element, new)
    element.tail, new.tail = new.tail, element.tail
    element.addprevious(new)


def take_out(element: Element) -> None:
    """Remove it, and the indentation before it."""
    parent = element.getparent()
    if (previous := element.getprevious()) is None:
        parent.text = element.tail
    else:
        previous.tail = element.tail
    parent.remove(element)


def text_of(element: Element, code_for: Callable[[Element], Code | None]) -> Iterator[str | Code]:
    """An element's content. `code_for` gives None for a child that holds text to translate."""
    yield element.text or ""
    for child in element:
        if not name_of(child):
            yield Code("word" if child.tag is etree.Entity else "mark", child)
        elif code := code_for(child):
            yield code
        else:
            yield Code("open", _Around(child), "pair", is_fixed(child))
            yield from text_of(child, code_for)
            yield Code("close", _Around(child), "pair")
        yield child.tail or ""


def is_fixed(element: Element) -> bool:
    """XLIFF 2 can forbid a code to move."""
    return element.get("canReorder", "yes") != "yes"


class _Around:
    """An element of which a code is one end. Other codes hold a whole element."""

    def __init__(self, element: Element) -> None:
        self.element = element


def is_balanced(text: Text) -> bool:
    """Whether it holds both ends of each element, or neither."""
    ends = [part.data for part in text if isinstance(part, Code) and isinstance(part.data, _Around)]
    return 2 * len({end.element for end in ends}) == len(ends)


def _unpacked(text: Text) -> Iterator[str | Code]:
    """A code may hold a stretch of text that is not translated."""
    for part in text:
        yield from part.data if isinstance(part, Code) and isinstance(part.data, list) else [part]


def fill(element: Element, text: Text) -> None:
    """Replace an element's content with a text that came from `text_of`."""
    element.text = None
    element[:] = []
    stack = [element]
    for part in _unpacked(text):
        parent = stack[-1]
        if isinstance(part, str):
            if (last := next(parent.iterchildren(reversed=True), None)) is None:
                parent.text = (parent.text or "") + part
            else:
                last.tail = (last.tail or "") + part
        elif not isinstance(part.data, _Around):
            parent.append(new := copy.deepcopy(part.data))
            new.tail = None
        elif part.kind == "open":
            old = part.data.element
            stack.append(etree.SubElement(parent, old.tag, old.attrib, old.nsmap))
        else:
            stack.pop()
