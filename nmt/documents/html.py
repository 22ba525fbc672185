"""HTML and XHTML. A unit is the text between two block tags, or an attribute's value."""

import codecs
import html
from collections.abc import Callable
from functools import partial
from html.entities import html5

import regex

from nmt.documents.document import Code, Document, Kind, Text, Unit, is_note, plain
from nmt.documents.edits import EditedText
from nmt.documents.html_forms import is_label, keep_submitted_data, keep_submitted_encoding
from nmt.documents.html_language import add_direction, update_declarations
from nmt.documents.html_tokens import (
    INLINE,
    WORDS,
    Token,
    attributes_of,
    name_set,
    tokens_of,
    with_templates,
    with_whole_elements,
)
from nmt.documents.ruby import with_readings_after_words
from nmt.documents.source import Source, is_utf_8
from nmt.system.text_file import TextFile

_LONE: dict[str, Kind] = {"br": "break", "img": "lone", "svg": "lone", "wbr": "mark"}
_ATTRIBUTES = name_set(
    "abbr alt aria-description aria-label aria-placeholder aria-roledescription placeholder title"
)
_DESCRIPTIONS = name_set("description og:description og:title twitter:description twitter:title")

_PARTS_OF_A_NOTE = 10
_BEFORE_THE_CHARSET = 4096
_CHARSET = (
    r"""(?i)<(?:meta\s[^<>]{0,200}?charset|\?xml\s[^<>]{0,50}?encoding)\s*=\s*["']?([\w-]+)"""
)
_SPACE = regex.compile(r"[ \t\n\f]++")
_ENTITY = regex.compile(r"(&#?[\w.-]{1,32};)")


class Html(Document):
    def __init__(self, source: Source, target_lang: str) -> None:
        super().__init__(source, target_lang)
        match = regex.search(_CHARSET.encode(), source.content[:_BEFORE_THE_CHARSET])
        declared = match[1].decode().lower() if match else None
        # Browsers read these names so. A page that can be searched as ASCII is not UTF-16.
        encoding = {"iso-8859-1": "windows-1252", "utf-16": None}.get(declared or "", declared)
        self._file = file = EditedText(source.text(encoding))
        for charset in regex.finditer(_CHARSET, file.text, endpos=_BEFORE_THE_CHARSET):
            if not is_utf_8(charset[1]):
                file.replace(*charset.span(1), lambda: "utf-8")
        tokens = read_html(self, file, 0, len(file.text))
        update_declarations(self, file, tokens)
        add_direction(self, file, tokens)
        if encoding and not (is_utf_8(encoding) or source.content.startswith(codecs.BOM_UTF8)):
            keep_submitted_encoding(file, tokens, encoding)

    def write(self) -> bytes:
        return self._file.write()


class HtmlFragment(Document):
    """HTML from another program, which gets every tag back as it was."""

    def __init__(self, text: str, target_lang: str) -> None:
        super().__init__(Source(TextFile("the text"), text.encode()), target_lang)
        self._file = EditedText(text)
        read_html(self, self._file, 0, len(self._file.text), changes_tags=False)

    def write(self) -> bytes:
        return self._file.write()


def read_html(
    document: Document, file: EditedText, start: int, end: int, changes_tags: bool = True
) -> list[Token]:
    """Add the units of this stretch of the file to the document."""
    try:
        tokens = tokens_of(file.text[start:end], start)
    except AssertionError as error:  # the parser's way to refuse a marked section
        raise document.source.malformed(file.line_of(start), "HTML", str(error)) from None
    tokens = list(with_whole_elements(document.source, tokens))
    run: list[tuple[Token, Text]] = []
    for token in [*tokens, Token("end", end, end)]:
        if changes_tags and token.attributes and not token.is_excluded:
            _read_attributes(document, file, token)
        if (parts := _inline(file, token)) is not None:
            run.append((token, parts))
        elif run:
            text = with_annotations([part for _, parts in run for part in parts])
            _add(document, file, text, run[0][0].start, run[-1][0].end, _escaped)
            run = []
    if changes_tags:
        keep_submitted_data(document.source, file, tokens)
    return tokens


def inline_code(token: Token, data: object) -> Code:
    """The code for a tag inside a sentence of another format."""
    kinds: dict[str, Kind] = {"start": "open", "end": "close", "empty": "lone"}
    return Code(_LONE.get(token.name) or kinds.get(token.kind, "mark"), data, token.name)


def with_annotations(text: Text) -> Text:
    """A footnote's mark or an index, as in CO<sub>2</sub>, is one code that stays with its word."""
    result = Text()
    for part in with_readings_after_words(text, tuple):
        result.append(part)
        if isinstance(part, Code) and part.kind == "close" and part.name in ("sub", "sup"):
            for size, first in enumerate(reversed(result[-_PARTS_OF_A_NOTE:-1]), 2):
                if isinstance(first, Code) and (first.kind, first.name) == ("open", part.name):
                    if is_note(plain(result[-size:])):
                        result[-size:] = [Code("note", slice(first.data.start, part.data.stop))]
                    break
    return result


def code_text(code: Code, read: Callable[[int, int], str]) -> str:
    """A code holds its text, or its places in the file, where its attributes may be translated."""
    parts = code.data if isinstance(code.data, tuple) else [code.data]
    return "".join(part if isinstance(part, str) else read(part.start, part.stop) for part in parts)


def _inline(file: EditedText, token: Token) -> Text | None:
    """A token as part of a sentence, or None if it ends one."""
    place = slice(token.start, token.end)
    if token.kind == "text":
        return _text_of(file.text[place])
    if token.kind == "other":
        return [Code("mark", place)]
    if token.name in _LONE:
        return [Code(_LONE[token.name], place)]
    if token.name not in INLINE and token.name not in WORDS:
        return None
    kinds: dict[str, Kind] = {"start": "open", "end": "close", "whole": "word"}
    return [Code(kinds.get(token.kind, "mark"), place, token.name)]


def _text_of(raw: str) -> Text:
    """Template code is a code, and so is an entity that only the file's own DTD defines."""
    text = Text()
    for words, template in with_templates(raw):
        for number, part in enumerate(_ENTITY.split(_SPACE.sub(" ", words))):
            is_unknown = number % 2 and part[1] != "#" and part[1:] not in html5
            text.append(Code("lone", part) if is_unknown else html.unescape(part))
        if template:
            text.append(Code("lone", template))
    return text


def _read_attributes(document: Document, file: EditedText, token: Token) -> None:
    if token.name == "link" or (token.kind == "whole" and token.name != "textarea"):
        return
    names = set(_ATTRIBUTES)
    if is_label(token):
        names.add("value")
    if token.name in ("optgroup", "option", "track"):
        names.add("label")
    subject = token.attributes.get("name") or token.attributes.get("property")
    if token.name == "meta" and subject in _DESCRIPTIONS:
        names.add("content")
    read_attributes(document, file, token, names)


def read_attributes(document: Document, file: EditedText, token: Token, names: set[str]) -> None:
    """Add a unit for each of these attributes. A value in braces is JSX."""
    if names.isdisjoint(token.attributes):
        return
    for name, start, end, is_quoted in attributes_of(file, token):
        value = file.text[start:end]
        if name in names and (is_quoted or not value.startswith("{")):
            _add(document, file, _text_of(value), start, end, html.escape, "" if is_quoted else '"')


def _add(
    document: Document,
    file: EditedText,
    text: Text,
    start: int,
    end: int,
    escape: Callable[[str], str],
    around: str = "",
) -> None:
    """The space at the ends is layout, and stays."""
    raw = file.text[start:end]
    first = start + len(raw) - len(raw.lstrip(" \t\n\f"))
    last = start + len(raw.rstrip(" \t\n\f"))
    unit = document.add(text, file.line_of(first))
    if unit.has_words:
        file.replace(first, last, partial(_written, file, unit, raw, escape, around))


def _written(
    file: EditedText, unit: Unit, raw: str, escape: Callable[[str], str], around: str
) -> str | None:
    if not unit.changed:
        return None
    # Signs that the source writes as entities, such as &nbsp; and &copy;, stay entities.
    entities = {html.unescape(entity): entity for entity in _ENTITY.findall(raw)}
    table = {ord(k): v for k, v in entities.items() if len(k) == 1 and not k.isascii()}
    parts = (
        escape(part).translate(table) if isinstance(part, str) else code_text(part, file.part)
        for part in unit.changed
    )
    return around + "".join(parts).strip(" \t\n\f") + around


def _escaped(text: str) -> str:
    return html.escape(text, quote=False)
