"""Inline Markdown: a paragraph, a heading, a title, a cell, or the text of an image."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate
from typing import Any, Literal

import regex
from markdown_it import MarkdownIt
from markdown_it.token import Token

from nmt.documents import html_tokens
from nmt.documents.document import Code, Document, Kind, Text, plain
from nmt.documents.edits import EditedText
from nmt.documents.html import code_text, inline_code, read_attributes, read_html, with_annotations
from nmt.documents.markdown_parser import TooDeepError

# What is around the text. It decides which signs would end that text early.
Setting = Literal["paragraph", "line", "cell", "brackets"]

_ENDS = {"cell": "|", "brackets": "[]|`<$"}  # code, a tag or a formula may end outside an image
_PROPERTIES = {"alt", "caption", "description", "label", "title"}
_SPECIAL = regex.compile(r"[\\`*_~\[\]<{|&$]|(?<!\w):(?=[a-z])|!\Z")
_WOULD_BE_LOST = regex.compile(r"\\(?![\w ])|\\(?=_)|&(?=#?\w+;)")
_STARTS_A_BLOCK = regex.compile(
    r"\d{1,9}(?=[.)](?:\s|$))|(?=>|```|~~~|!!!|\?\?\?|:::|///|\[!|\[[^\]]*+\]:|[-*_|:][-*_|: ]++$"
    r"|(?:#++|[-+*:]|-++|=++)(?:\s|$))"
)
_UNDERLINE = regex.compile(r"[ \t]*+\n[> \t]*+--")
_KINDS: dict[str, Kind] = {
    "hardbreak": "break",
    "break": "break",
    "image": "lone",
    "mark": "mark",
    "note": "note",
}
_TOKENS_OF_AN_ELEMENT = 200


@dataclass
class Page:
    """What the paragraphs of a file share."""

    document: Document
    file: EditedText
    parser: MarkdownIt
    environment: dict[str, Any] = field(default_factory=dict)  # markdown-it's link definitions
    link_places: list[tuple[int, int]] = field(default_factory=list)  # an address may be in each

    def parse_inline(self, content: str) -> list[Token]:
        return self.parser.inline.parse(content, self.parser, self.environment, [])

    def read_properties(self, start: int, end: int) -> None:
        """Add the texts in a component's tag, as in <Tab label="Windows">."""
        self.link_places.append((start, end))
        if "`" not in self.file.text[start:end]:  # a string of code
            tag = html_tokens.Token("start", start, end, "", dict.fromkeys(_PROPERTIES, ""), end)
            read_attributes(self.document, self.file, tag, _PROPERTIES)


class Paragraph:
    """`places` tells where in the file each of the `lines` starts."""

    def __init__(self, page: Page, lines: list[str], places: list[int], setting: Setting) -> None:
        self._page = page
        self._setting = setting
        self._content = "\n".join(lines)
        self._places = places
        self._starts = [0, *accumulate(len(line) + 1 for line in lines)]
        self._spellings = {sign: f"\\{sign}" for sign in _ENDS.get(setting, "")}
        if _UNDERLINE.match(page.file.text, self._place(len(self._content))):
            self._spellings["|"] = "&#124;"  # even an escaped one would make the heading a table
        self._labels: dict[Code, str] = {}  # of the links that their own text names
        self._tokens = page.parse_inline(self._content)
        text = with_annotations(list(self._parts()))
        self._unit = page.document.add(text, page.file.line_of(places[0]), accepts=self._accepts)
        if self._unit.has_words:
            page.file.replace(places[0], self._place(len(self._content)), self._written)

    def _place(self, place: int) -> int:
        """From a place in the content to that in the file."""
        line = bisect_right(self._starts, place) - 1
        return self._places[line] + place - self._starts[line]

    def _parts(self) -> Iterator[str | Code]:
        number = 0
        while number < len(self._tokens):
            token = self._tokens[number]
            if token.type == "html_inline":
                code, number = self._html(number)
                yield code
            elif token.markup == "autolink":
                yield Code("word", slice(*map(self._place, token.meta["place"])))
                number += 2
            else:
                yield self._part(token)
            number += 1

    def _html(self, first: int) -> tuple[Code, int]:
        """The code for a tag, or for its whole element, and the number of its last token."""
        page = self._page
        content = self._tokens[first].content
        tag = html_tokens.tokens_of(content)[0]
        last = first
        if tag.starts_a_copy or (tag.kind, tag.name) == ("start", "select"):
            last = self._element_end(first, tag.name)
        start = self._place(self._tokens[first].meta["place"][0])
        end = self._place(self._tokens[last].meta["place"][1])
        if content[1].islower():
            read_html(page.document, page.file, start, end)
            page.link_places.append((start, end))
        elif content[1].isupper() and last == first:
            page.read_properties(start, end)
        if last == first:
            return inline_code(tag, slice(start, end)), last
        return Code("word", slice(start, end), tag.name), last

    def _element_end(self, first: int, name: str) -> int:
        for number in range(first, min(first + _TOKENS_OF_AN_ELEMENT, len(self._tokens))):
            token = self._tokens[number]
            if token.type == "html_inline" and token.content.lower() == f"</{name}>":
                return number
        return first

    def _part(self, token: Token) -> str | Code:
        if token.type == "text_special" and len(token.content) == 1 and not token.content.isalnum():
            self._spellings[token.content] = token.markup
        if token.type in ("text", "text_special", "softbreak"):
            return " " if token.type == "softbreak" else token.content.replace("\n", " ")
        start, end = token.meta.get("place", (0, 0))
        while token.type == "hardbreak" and self._content[start - 1 : start] == " ":
            start -= 1
        place = slice(self._place(start), self._place(end))
        # An image that its own text names keeps that text.
        names_itself = self._content[start + len(token.content) + 3 : end] in ("", "[]")
        if token.type == "image" and token.content and not (names_itself or "\n" in token.content):
            Paragraph(self._page, [token.content], [place.start + 2], "brackets")
        kind = {1: "open", -1: "close"}.get(token.nesting) or _KINDS.get(token.type, "word")
        code = Code(kind, place if end else token.markup, token.tag)  # type: ignore[arg-type]
        if token.type == "link_close":
            self._page.link_places.append((place.start, place.stop))
            if self._content[start:end] in ("]", "][]"):
                self._labels[code] = token.meta["label"]
        return code

    def _accepts(self, text: Text) -> bool:
        return "\n" not in plain(text) and self._escaped(text) is not None

    def _written(self) -> str | None:
        parts = self._escaped(self._unit.changed) if self._unit.changed else None
        return None if parts is None else _joined(parts, self._page.file.part)

    def _escaped(self, text: Text) -> Text | None:
        """The text as Markdown with the source's markup. Signs are escaped only if they must be."""
        for escape in (self._as_in_the_source, partial(_SPECIAL.sub, r"\\\g<0>")):
            parts = self._spelt(text, escape)
            written = _joined(parts, self._original)
            with suppress(TooDeepError):
                has_the_markup = _markup(self._page.parse_inline(written)) == _markup(self._tokens)
                if has_the_markup and self._is_the_same_block(written):
                    return parts
        return None

    def _as_in_the_source(self, words: str) -> str:
        escaped = {match.start(): f"\\{match[0]}" for match in _WOULD_BE_LOST.finditer(words)}
        return "".join(self._spellings.get(c) or escaped.get(n, c) for n, c in enumerate(words))

    def _spelt(self, text: Text, escape: Callable[[str], str]) -> Text:
        parts = Text()
        starts_a_line = True
        link_start = 0
        for part in text:
            if isinstance(part, str):
                may_start_a_block = starts_a_line and self._setting == "paragraph"
                parts.append(_escaped_start(escape(part)) if may_start_a_block else escape(part))
            elif label := self._labels.get(part):
                is_unchanged = _joined(parts[link_start:], self._original) == f"[{label}"
                parts.append(part if is_unchanged else f"][{' '.join(label.split())}]")
            else:
                link_start = len(parts) if (part.kind, part.name) == ("open", "a") else link_start
                parts.append(part)
            starts_a_line = isinstance(part, Code) and part.kind == "break"
        return parts

    def _is_the_same_block(self, written: str) -> bool:
        """Markup that has moved to the start may open another block, as a comment does."""
        if self._setting != "paragraph" or written[:1].isalpha():
            return True
        return [block.type for block in self._page.parser.parse(written)[:1]] == ["paragraph_open"]

    def _original(self, start: int, end: int) -> str:
        return self._page.file.text[start:end]


def _joined(parts: Text, read: Callable[[int, int], str]) -> str:
    return "".join(part if isinstance(part, str) else code_text(part, read) for part in parts)


def _markup(tokens: list[Token]) -> Counter[tuple[str, object]]:
    markup = (token for token in tokens if token.type not in ("text", "text_special", "softbreak"))
    return Counter(
        (token.type, token.content if token.type == "code_inline" else token.attrs.get("href"))
        for token in markup
    )


def _escaped_start(text: str) -> str:
    """Keep a line of a paragraph from becoming a list, a heading or a quotation."""
    text = text.lstrip(" \t")
    match = _STARTS_A_BLOCK.match(text)
    return f"{match[0]}\\{text[match.end() :]}" if match else text
