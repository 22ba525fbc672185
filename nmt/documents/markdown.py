"""Markdown and MDX. markdown-it finds the paragraphs, headings and cells, and their markup."""

from itertools import pairwise

import regex
from markdown_it.token import Token

from nmt.documents.document import Document
from nmt.documents.edits import EditedText
from nmt.documents.front_matter import read_toml, read_yaml
from nmt.documents.html import read_html
from nmt.documents.html_language import update_declarations
from nmt.documents.markdown_anchors import Heading, follow_headings
from nmt.documents.markdown_inline import Page, Paragraph, Setting
from nmt.documents.markdown_parser import MAX_DEPTH, TooDeepError, markdown_parser
from nmt.documents.source import Source
from nmt.system.text_file import MAX_LINE_CHARACTERS, too_long

_GIVEN_ANCHOR = regex.compile(r"(?r)\{[^{}#]*#[^{}]*\}|\[\[[^\[\]\s]+\]\]")  # matched from the end
_HTML_HEADING = regex.compile("h[1-6]")


class Markdown(Document):
    def __init__(self, source: Source, target_lang: str) -> None:
        super().__init__(source, target_lang)
        self._file = file = EditedText(source.text())
        self._page = page = Page(self, file, markdown_parser(str(source).lower().endswith(".mdx")))
        self._text = file.text.replace("\0", "\ufffd")  # as the parser reads it
        self._starts = [*file.line_starts, len(file.text) + 1]
        self._end = 0  # of the last paragraph
        self._headings: list[Heading] = []
        blocks = page.parser.parse(self._text, page.environment)
        self._is_mkdocs = any(block.type == "indented_open" for block in blocks)
        try:
            for before, block in pairwise([Token("", "", 0), *blocks]):
                self._read(block, before)
        except TooDeepError:
            raise source.too_deep(MAX_DEPTH) from None
        for definition in page.environment.get("references", {}).values():
            first, last = definition["map"]
            page.link_places.append((self._starts[first], self._starts[last]))

    def write(self) -> bytes:
        follow_headings(self._page, self._headings, self._is_mkdocs)
        return self._file.write()

    def _read(self, block: Token, before: Token) -> None:
        if block.level >= MAX_DEPTH - 1:
            raise TooDeepError
        if block.type == "inline" and block.content:
            self._read_inline(block, before)
        elif block.type == "html_block" and block.map:
            self._read_html(block.content, block.map[0])
        elif block.type == "title":
            setting: Setting = "brackets" if block.markup else "line"
            Paragraph(self._page, [block.content], [block.meta["place"][0]], setting)
        elif block.type == "front_matter":
            read_yaml(self, self._file, self._starts[1], self._starts[1] + len(block.content))
        elif block.type == "copied":
            start, end = block.meta["place"]
            if self._text.startswith("+++", start):
                read_toml(self, self._file, start, end)
            elif self._text.startswith(("<", ":::"), start):
                self._page.read_properties(start, end)

    def _read_inline(self, block: Token, opening: Token) -> None:
        """The parser has removed each line's indentation and quotation marks. Find the rest."""
        assert block.map
        first_line = block.map[0]
        if len(block.content) > MAX_LINE_CHARACTERS:
            raise too_long(f"{self.source}, line {first_line + 1:,},")
        setting = _setting_in(opening)
        content = block.content.replace("|", "\\|") if setting == "cell" else block.content
        lines = [line.lstrip(" \t") for line in content.split("\n")]
        places = []
        for number, line in enumerate(lines, first_line):
            start, end = self._starts[number : number + 2]
            find = self._text.find if setting == "cell" else self._text.rfind
            places.append(find(line, max(start, self._end), end))
        if -1 in places:
            raise self.source.malformed(first_line + 1, "Markdown", "its layout is not understood")
        self._end = places[-1] + len(lines[-1])
        if opening.type == "heading_open" and not _GIVEN_ANCHOR.match(content):
            self._headings.append(Heading(places[0], self._end))
        Paragraph(self._page, lines, places, setting)

    def _read_html(self, content: str, first_line: int) -> None:
        """In a quotation, each line starts with a mark that is no part of the HTML."""
        lines = content.removesuffix("\n").split("\n")
        ends = [start - 1 for start in self._starts[first_line + 1 : first_line + len(lines) + 1]]
        parts = [(end - len(line.lstrip()), end) for line, end in zip(lines, ends, strict=True)]
        is_quoted = ">" in self._text[self._starts[first_line] : parts[0][0]]
        for start, end in parts if is_quoted else [(parts[0][0], ends[-1])]:
            tokens = read_html(self, self._file, start, end)
            update_declarations(self, self._file, tokens)
            self._page.link_places += [(t.start, t.tag_end) for t in tokens if t.name == "a"]
            tags = [token for token in tokens if _HTML_HEADING.fullmatch(token.name)]
            for opening, closing in pairwise(tags):
                if opening.kind == "start" and "id" not in opening.attributes:
                    self._headings.append(Heading(opening.end, closing.start, is_html=True))


def _setting_in(opening: Token) -> Setting:
    if opening.tag in ("td", "th"):
        return "cell"
    return "line" if opening.markup.startswith("#") else "paragraph"
