"""HTML pages and fragments. A unit is the text between two block tags, or an attribute's value."""

import html
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from html.parser import HTMLParser
from itertools import takewhile
from typing import NamedTuple

import regex

from nmt.documents.document import (
    Code,
    Declared,
    Document,
    Kind,
    Text,
    Unit,
    is_note,
    plain,
    with_codes,
)
from nmt.documents.edits import EditedText
from nmt.documents.source import MAX_DEPTH, Source, is_utf_8


def _names(names: str) -> frozenset[str]:
    return frozenset(names.split())


_INLINE = _names(
    "a abbr acronym b bdi bdo big button cite data del dfn em font i ins mark nobr q ruby s small "
    "span strike strong sub sup time u"
)
_WORDS = _names("code kbd math samp tt var")  # in a sentence, and copied whole
_LONE: dict[str, Kind] = {"br": "break", "img": "lone", "svg": "lone", "wbr": "mark", "rt": "mark"}
_COPIED = _WORDS | _names("pre rt script style svg textarea xmp")
_VOID = _names("area base br col embed hr img input link meta param source track wbr")
_SIBLINGS = [["li"], ["dd", "dt"], ["td", "th"], ["tr"], ["option"]]  # each ends the one before it
_LISTS = _names("dl ol select table ul")
_ENDS_A_PARAGRAPH = _names("blockquote div dl h1 h2 h3 h4 h5 h6 ol p pre section table ul")
_ATTRIBUTES = _names("alt aria-label placeholder title")
_DESCRIPTIONS = _names("description og:description og:title twitter:description twitter:title")

_PARTS_OF_A_NOTE = 10
_ATTRIBUTE = regex.compile(r"""([^\s"'<>/=]++)\s*+=\s*+("[^"]*+"|'[^']*+'|[^\s>]++)""")
_CHARSET = r"""(?i)<meta\s[^<>]{0,200}?charset\s*=\s*["']?([\w-]+)"""
_TEMPLATE = regex.compile(
    "|".join(
        rf"{start}(?:(?!</s(?:cript|tyle)).){{0,2000}}?{end}"
        for start, end in [(r"\{\{", r"\}\}"), (r"\{[%#]", r"[%#]\}"), ("<[%?]", "[%?]>")]
    ),
    regex.DOTALL,
)
_SPACE, _ENTITY = regex.compile(r"[ \t\n\f]++"), regex.compile(r"&#?\w{1,32};")


class Html(Document):
    def __init__(self, source: Source, target_lang: str) -> None:
        super().__init__(source, target_lang)
        found = regex.search(_CHARSET.encode(), source.content[:4096])
        declared = found[1].decode().lower() if found else None
        # Browsers read these names so. A page that can be searched as ASCII is not UTF-16.
        names = {"iso-8859-1": "cp1252", "utf-16": None}
        self._file = file = EditedText(source.text(names.get(declared or "", declared)))
        if (charset := regex.search(_CHARSET, file.text, endpos=4096)) and not is_utf_8(charset[1]):
            file.replace(*charset.span(1), lambda: "utf-8")
        read_html(self, file, 0, len(file.text))

    def write(self) -> bytes:
        return self._file.write()


class _Token(NamedTuple):
    kind: str  # "text", "start", "end", "empty" or "other"
    start: int
    end: int
    name: str = ""
    attributes: dict[str, str] = {}  # noqa: RUF012 (it is never changed)

    @property
    def is_excluded(self) -> bool:
        is_marked = "notranslate" in self.attributes.get("class", "").split()
        return is_marked or self.attributes.get("translate", "").lower() == "no"


class _Tokenizer(HTMLParser):
    """Each token ends where the next one starts, so no character is lost."""

    def __init__(self, text: str, offset: int) -> None:
        super().__init__()
        self._starts = [offset, *(offset + found.end() for found in regex.finditer("\n", text))]
        self._found: list[_Token] = []
        self.feed(_masked(text))
        # `close` would take quadratic time on tags that never end. Browsers show none of those.
        if self.rawdata:
            is_markup = regex.match("<[A-Za-z!/?]", self.rawdata)
            (self.handle_comment if is_markup else self.handle_data)(self.rawdata)
        ends = [*(token.start for token in self._found[1:]), offset + len(text)]
        self.tokens = [each._replace(end=end) for each, end in zip(self._found, ends, strict=False)]

    def _add(self, kind: str, name: str = "", attributes: dict[str, str] | None = None) -> None:
        line, column = self.getpos()
        self._found.append(_Token(kind, self._starts[line - 1] + column, 0, name, attributes or {}))

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._add("empty" if tag in _VOID else "start", tag, {k: v or "" for k, v in attrs})

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._add("empty", tag, {k: v or "" for k, v in attrs})

    def handle_endtag(self, tag: str) -> None:
        self._add("end", tag)

    def handle_data(self, data: str) -> None:
        if not (self._found and self._found[-1].kind == "text"):
            self._add("text")

    def handle_comment(self, data: str) -> None:
        self._add("other")

    handle_decl = handle_pi = unknown_decl = handle_comment  # type: ignore[assignment]


def _masked(text: str) -> str:
    """A template's code may hold quotes and angle brackets, which are no HTML."""
    return _TEMPLATE.sub(lambda found: regex.sub(".", "_", found[0]), text)


def read_html(document: Document, file: EditedText, start: int, end: int) -> None:
    """Add the units of this stretch of the file to the document."""
    try:
        tokens = _Tokenizer(file.text[start:end], start).tokens
    except AssertionError as error:  # the parser's way to refuse a marked section
        raise document.source.malformed(file.line_of(start), "HTML", str(error)) from None
    run: list[tuple[_Token, Text]] = []
    for token in [*_with_whole_elements(document, tokens), _Token("end", end, end)]:
        if token.attributes and not token.is_excluded:
            _read_attributes(document, file, token)
        if (parts := _inline(file, token)) is not None:
            run.append((token, parts))
        elif run:
            text = with_notes([part for _, parts in run for part in parts])
            _add(document, file, text, run[0][0].start, run[-1][0].end, _escaped)
            run = []


def inline_code(tag: str, data: object) -> Code:
    """The code for a tag inside a sentence of another format."""
    token = _Tokenizer(tag, 0).tokens[0]
    kinds: dict[str, Kind] = {"start": "open", "end": "close", "empty": "lone"}
    return Code(_LONE.get(token.name) or kinds.get(token.kind, "mark"), data, token.name)


def with_notes(text: Text) -> Text:
    """A footnote's mark or an index, as in CO<sub>2</sub>, is one code that stays with its word."""
    result = Text()
    for part in text:
        result.append(part)
        if isinstance(part, Code) and part.kind == "close" and part.name in ("sub", "sup"):
            for size, first in enumerate(reversed(result[-_PARTS_OF_A_NOTE:-1]), 2):
                if isinstance(first, Code) and (first.kind, first.name) == ("open", part.name):
                    if is_note(plain(result[-size:])):
                        result[-size:] = [Code("note", slice(first.data.start, part.data.stop))]
                    break
    return result


def is_copied_element(tag: str) -> bool:
    token = _Tokenizer(tag, 0).tokens[0]
    return token.kind == "start" and (token.name in _COPIED or token.is_excluded)


def _with_whole_elements(document: Document, tokens: list[_Token]) -> Iterator[_Token]:
    """An element whose content is not translated becomes one token, of the kind "whole"."""
    stack, opened = list[str](), Counter[str]()
    whole, depth = None, 0  # such an element's first token, and how many are open around it

    def close(name: str) -> None:
        while opened[name]:
            opened[last := stack.pop()] -= 1
            if last == name:
                return

    for token in tokens:
        close(token.name if token.kind == "end" else _ended_by(token, stack))
        if whole and len(stack) <= depth:
            is_own = token.kind == "end" and len(stack) == depth and token.name == whole.name
            yield whole._replace(kind="whole", end=token.end if is_own else token.start)
            whole = None
            if is_own:
                continue
        if token.kind == "start":
            if not whole and (token.name in _COPIED or token.is_excluded):
                # On the root, it asks only that browsers offer no translation.
                whole, depth = (token if token.name != "html" else None), len(stack)
            stack.append(token.name)
            opened[token.name] += 1
            if len(stack) > MAX_DEPTH:
                raise document.source.too_deep()
        if not whole:
            yield token
    if whole:
        yield whole._replace(kind="whole", end=tokens[-1].end)


def _ended_by(token: _Token, stack: list[str]) -> str:
    """The outermost open element whose end this tag implies, as <li> does that of the last one."""
    if token.kind != "start":
        return ""
    names = next((each for each in _SIBLINGS if token.name in each), [])
    names = names + ["p"] * (token.name in _ENDS_A_PARAGRAPH)
    inside = takewhile(lambda name: name not in _LISTS, reversed(stack))
    return ["", *(name for name in inside if name in names)][-1]


def _inline(file: EditedText, token: _Token) -> Text | None:
    """A token as part of a sentence, or None if it ends one."""
    place, name = slice(token.start, token.end), token.name
    if token.kind == "text":
        return _text_of(file.text[place])
    if token.kind == "other":
        return [Code("mark", place)]
    if name in _LONE:
        return [Code(_LONE[name], place)]
    if name not in _INLINE | _WORDS:
        return None
    kinds: dict[str, Kind] = {"start": "open", "end": "close", "whole": "word"}
    return [Code(kinds.get(token.kind, "mark"), place, name)]


def _text_of(raw: str) -> Text:
    parts = with_codes(raw, _TEMPLATE, "lone")
    return [html.unescape(_SPACE.sub(" ", e)) if isinstance(e, str) else e for e in parts]


def _read_attributes(document: Document, file: EditedText, token: _Token) -> None:
    given, names = token.attributes, set(_ATTRIBUTES)
    if token.name == "input" and given.get("type", "").lower() in ("button", "reset", "submit"):
        names.add("value")
    if token.name in ("optgroup", "option", "track"):
        names.add("label")
    if token.name == "meta" and (given.get("name") or given.get("property")) in _DESCRIPTIONS:
        names.add("content")
    if token.name == "link" or (token.kind == "whole" and token.name != "textarea"):
        return
    tag = _masked(file.text[token.start : token.end])
    for found in _ATTRIBUTE.finditer(tag.partition(">")[0] if token.kind == "whole" else tag):
        name, is_quoted = found[1].lower(), found[2][0] in "\"'"
        start, end = (
            token.start + found.start(2) + is_quoted,
            token.start + found.end(2) - is_quoted,
        )
        value = file.text[start:end]
        if token.name == "html" and name in ("lang", "xml:lang") and regex.match(r"\w\w", value):
            document.languages.append(Declared("source", value))
            file.replace(start, end, lambda: document.target_lang)
        elif name in names and (is_quoted or not value.startswith("{")):
            around = "" if is_quoted else '"'
            _add(document, file, _text_of(value), start, end, html.escape, around)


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
    first, last = start + len(raw) - len(raw.lstrip(" \t\n\f")), start + len(raw.rstrip(" \t\n\f"))
    unit = document.add(text, file.line_of(first))
    if unit.has_words:
        file.replace(first, last, partial(_written, file, unit, raw, escape, around))


def _written(
    file: EditedText, unit: Unit, raw: str, escape: Callable[[str], str], around: str
) -> str | None:
    if not unit.changed:
        return None
    # Signs that the source writes as entities, such as &nbsp; and &copy;, stay entities.
    entities = {html.unescape(each): each for each in _ENTITY.findall(raw)}
    table = {ord(k): v for k, v in entities.items() if len(k) == 1 and not k.isascii()}
    parts = (
        escape(part).translate(table) if isinstance(part, str) else code_text(file, part)
        for part in unit.changed
    )
    return around + "".join(parts).strip(" \t\n\f") + around


def code_text(file: EditedText, code: Code) -> str:
    """A code holds its text, or its place in the file, where its attributes may be translated."""
    return code.data if isinstance(code.data, str) else file.part(code.data.start, code.data.stop)


def _escaped(text: str) -> str:
    return html.escape(text, quote=False)
