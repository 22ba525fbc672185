"""Markdown and MDX. markdown-it finds the paragraphs, headings and cells, and their markup."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import accumulate

import regex
from markdown_it import MarkdownIt, rules_inline
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from mdit_py_plugins.admon import admon_plugin
from mdit_py_plugins.footnote import footnote_plugin
from mdit_py_plugins.front_matter import front_matter_plugin

from nmt.documents.document import Code, Document, Kind, Text, plain
from nmt.documents.edits import EditedText
from nmt.documents.html import code_text, inline_code, is_copied_element, read_html, with_notes
from nmt.documents.source import Source

MAX_DEPTH = 100  # markdown-it's limit, beyond which it drops text

# An expression in braces, with up to four levels of them
_BRACES = r"\{(?:[^{}]++|" * 4 + r"(?!)" + r")*+\}" * 4
_JSX = rf"""</?[A-Z][\w.]*+(?:[^<>{{}}"']++|"[^"]*+"|'[^']*+'|{_BRACES}){{0,200}}+>"""
# Lines without prose, which CommonMark would read as a paragraph.
_COPIED_LINES = regex.compile(
    rf"(?:{_JSX}|(?:\[![A-Za-z]++\]|:::|=== \").*+|{_BRACES}|\$\$(?s:.){{0,5000}}?\$\$"
    r"|\A\+\+\+\n(?s:.)*?\n\+\+\+"
    r"""|(?:import (?:[^\n]* from )?["']|import \{|export (?:const|default|function|let) )"""
    r"(?:.++\n?)*)[ \t]*+(?<!\n)(?=\n|\Z)"
)
_COPIED_INLINE = regex.compile(
    r"(?P<mark>\A\[[ xX]\](?= )|(?:\[\[[^\[\]\s]++\]\]|\{[#:.][^{}]*+\})\Z)"
    rf"|(?P<note>\[\^[^\[\]\s]++\])|(?P<tag>{_JSX})|\[\[[^\[\]]++\]\]|\$?{_BRACES}"
    r"|(?P<break>\n: ++)|(?<!\w):[a-z][a-z0-9_+-]{1,40}+:(?!\w)"
    r"|\$\$[^$]{1,500}+\$\$|\$(?=[^\s\d])[^$\n]{1,200}+(?<!\s)\$(?!\d)"
)
_SPECIAL = regex.compile(r"[\\`*_~\[\]<{|&$]")
_STARTS_A_BLOCK = regex.compile(
    r"(?:\d{1,9}(?=[.)](?:\s|$))|(?=>|```|~~~|(?:#++|[-+*]|-++|=++)(?:\s|$)))"
)

Rule = Callable[[StateInline, bool], bool]


def _copied_lines(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    found = _COPIED_LINES.match(state.src, state.bMarks[line] + state.tShift[line])
    if found and not silent:
        state.line = min(end, line + 1 + found[0].count("\n"))
    return bool(found)


def _copied_inline(state: StateInline, silent: bool) -> bool:
    if found := _COPIED_INLINE.match(state.src, state.pos, state.posMax):
        if not silent:
            kind = next((each for each in ("mark", "note", "break", "tag") if found[each]), "word")
            state.push("html_inline" if kind == "tag" else kind, "", 0).content = found[0]
        state.pos = found.end()
    return bool(found)


def _with_places(rule: Rule) -> Rule:
    """markdown-it tells no places inside a paragraph, so each rule notes where its token was."""

    def placed(state: StateInline, silent: bool) -> bool:
        start, count, is_pending = state.pos, len(state.tokens), bool(state.pending)
        if not rule(state, silent):
            return False
        if not silent and (new := state.tokens[count:]):
            first = new[1] if is_pending and new[0].type == "text" and new[1:] else new[0]
            first.meta["place"] = start, state.pos
            if rule is rules_inline.link:
                label_end = state.md.helpers.parseLinkLabel(state, start, True)
                first.meta["place"], new[-1].meta["place"] = (
                    (start, start + 1),
                    (label_end, state.pos),
                )
                new[-1].meta["label"] = state.src[start + 1 : label_end]
        return True

    return placed


@cache
def _parser(is_mdx: bool) -> MarkdownIt:
    parser = MarkdownIt("js-default", {"html": True, "maxNesting": MAX_DEPTH})
    parser.use(front_matter_plugin).use(admon_plugin)
    parser.use(footnote_plugin, inline=False, move_to_end=False)
    parser.disable(["inline", "text_join", "footnote_ref", *["code"] * is_mdx])
    ends = ["paragraph", "reference", "blockquote"]
    parser.block.ruler.before("html_block", "copied", _copied_lines, {"alt": ends})
    parser.inline.ruler.before("newline", "copied", _with_places(_copied_inline))
    rules = {"backticks": "backtick"}
    for name in ("newline", "escape", "backticks", "link", "image", "autolink", "html_inline"):
        parser.inline.ruler.at(name, _with_places(getattr(rules_inline, rules.get(name, name))))
    return parser


class Markdown(Document):
    def __init__(self, source: Source, target_lang: str) -> None:
        super().__init__(source, target_lang)
        self.file = file = EditedText(source.text())
        self.parser, self.references = (
            _parser(str(source).lower().endswith(".mdx")),
            dict[str, object](),
        )
        self._text = file.text.replace("\0", "\ufffd")  # as the parser reads it
        self._starts, self._end = [*file.line_starts, len(file.text) + 1], 0
        before = Token("", "", 0)
        for token in self.parser.parse(self._text, self.references):
            if token.level >= MAX_DEPTH - 1:
                raise source.too_deep(MAX_DEPTH)
            if token.type == "inline" and token.content and before.type != "admonition_title_open":
                self._read_inline(token, is_cell=before.tag in ("td", "th"))
            elif token.type == "html_block" and token.map:
                self._read_html(token.content, token.map[0])
            before = token

    def write(self) -> bytes:
        return self.file.write()

    def _read_inline(self, token: Token, is_cell: bool) -> None:
        """The parser has removed each line's indentation and quotation marks. Find the rest."""
        assert token.map
        content = token.content.replace("|", "\\|") if is_cell else token.content
        lines, places = [line.lstrip(" \t") for line in content.split("\n")], []
        for number, line in enumerate(lines, token.map[0]):
            start, end = self._starts[number : number + 2]
            find = self._text.find if is_cell else self._text.rfind
            places.append(find(line, max(start, self._end), end))
        if -1 in places:
            raise self.source.malformed(
                token.map[0] + 1, "Markdown", "its layout is not understood"
            )
        self._end = places[-1] + len(lines[-1])
        _Paragraph(self, lines, places, is_cell)

    def _read_html(self, content: str, line: int) -> None:
        """In a quotation, each line starts with a mark that is no part of the HTML."""
        lines = content.removesuffix("\n").split("\n")
        ends = [start - 1 for start in self._starts[line + 1 : line + len(lines) + 1]]
        parts = [(end - len(each.lstrip()), end) for each, end in zip(lines, ends, strict=True)]
        is_quoted = ">" in self._text[self._starts[line] : parts[0][0]]
        for start, end in parts if is_quoted else [(parts[0][0], ends[-1])]:
            read_html(self, self.file, start, end)


class _Paragraph:
    """Inline Markdown: a paragraph, a heading, a cell, or the text of an image."""

    def __init__(self, document: Markdown, lines: list[str], places: list[int], is_cell: bool):
        self._document, self._is_cell, self._content = document, is_cell, "\n".join(lines)
        self._places, self._starts = places, [0, *accumulate(len(line) + 1 for line in lines)]
        self._spellings: dict[int, str] = {}  # of the signs that the source escapes
        self._labels: dict[Code, str] = {}  # of the links that their own text names
        self._tokens, file = self._parsed(self._content), document.file
        text = with_notes(list(self._parts()))
        self._unit = document.add(text, file.line_of(places[0]), accepts=self._accepts)
        if self._unit.has_words:
            file.replace(places[0], self._place(len(self._content)), self._written)

    def _parsed(self, content: str) -> list[Token]:
        parser = self._document.parser
        return parser.inline.parse(content, parser, self._document.references, [])

    def _place(self, place: int) -> int:
        """From a place in the content to that in the file."""
        line = bisect_right(self._starts, place) - 1
        return self._places[line] + place - self._starts[line]

    def _parts(self) -> Iterator[str | Code]:
        resume = 0  # the first token after an element that is copied whole
        for number, token in enumerate(self._tokens):
            if number < resume:
                continue
            start, end = token.meta.get("place", (0, 0))
            if token.type == "html_inline" and is_copied_element(token.content):
                resume, end = self._element_end(number) or (0, end)
            if token.markup == "autolink":
                resume = number + 3
            if resume > number:
                yield Code("word", slice(self._place(start), self._place(end)))
            else:
                yield self._part(token, start, end)

    def _element_end(self, first: int) -> tuple[int, int] | None:
        closing = f"</{inline_code(self._tokens[first].content, None).name}>"
        for number in range(first, min(first + 200, len(self._tokens))):
            if (token := self._tokens[number]).type == "html_inline" and token.content == closing:
                return number + 1, token.meta["place"][1]
        return None

    def _part(self, token: Token, start: int, end: int) -> str | Code:
        if token.type == "text_special" and len(token.content) == 1 and not token.content.isalnum():
            self._spellings[ord(token.content)] = token.markup
        if token.type in ("text", "text_special", "softbreak"):
            return " " if token.type == "softbreak" else token.content.replace("\n", " ")
        if token.type == "hardbreak":
            start = len(self._content[:start].rstrip(" "))
        place = slice(self._place(start), self._place(end))
        if token.type == "html_inline":
            if token.content[1].islower():
                read_html(self._document, self._document.file, place.start, place.stop)
            return inline_code(token.content, place)
        # An image that its own text names keeps that text.
        names_itself = self._content[start + len(token.content) + 3 : end] in ("", "[]")
        if token.type == "image" and token.content and not (names_itself or "\n" in token.content):
            _Paragraph(self._document, [token.content], [place.start + 2], self._is_cell)
        kinds: dict[str, Kind] = {
            "hardbreak": "break",
            "break": "break",
            "image": "lone",
            "mark": "mark",
            "note": "note",
        }
        kind = {1: "open", -1: "close"}.get(token.nesting) or kinds.get(token.type, "word")
        code = Code(kind, place if end else token.markup, token.tag)  # type: ignore[arg-type]
        if token.type == "link_close" and self._content[start:end] in ("]", "][]"):
            self._labels[code] = token.meta["label"]
        return code

    def _spelt(self, text: Text, spell: Callable[[Code], str]) -> str | None:
        """The text as Markdown with the source's markup. Signs are escaped only if they must be."""

        def as_in_the_source(words: str) -> str:
            return words.translate(self._spellings | ({ord("|"): "\\|"} if self._is_cell else {}))

        for escape in (as_in_the_source, partial(_SPECIAL.sub, r"\\\g<0>")):
            written = ""
            for part in text:
                if isinstance(part, str):
                    written += escape(part)
                elif (label := self._labels.get(part)) and not written.endswith(f"[{label}"):
                    written += f"][{' '.join(label.split())}]"
                else:
                    written += spell(part)
            if _markup(self._parsed(written)) == _markup(self._tokens):
                return written if self._is_cell else _escaped_starts(written)
        return None

    def _accepts(self, text: Text) -> bool:
        return "\n" not in plain(text) and self._spelt(text, self._original) is not None

    def _original(self, code: Code) -> str:
        return code.data if isinstance(code.data, str) else self._document.file.text[code.data]

    def _written(self) -> str | None:
        text = self._unit.changed
        return self._spelt(text, partial(code_text, self._document.file)) if text else None


def _markup(tokens: list[Token]) -> Counter[tuple[str, object]]:
    words = "text", "text_special", "softbreak"
    return Counter((each.type, each.attrs.get("href")) for each in tokens if each.type not in words)


def _escaped_starts(text: str) -> str:
    """Keep a paragraph from becoming a list, a heading or a quotation."""
    found = _STARTS_A_BLOCK.match(text)
    return f"{found[0]}\\{text[found.end() :]}" if found else text
