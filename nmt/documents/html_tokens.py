"""HTML's tags and text, each with its place in the file."""

from collections import Counter
from collections.abc import Callable, Iterator
from html.parser import HTMLParser
from itertools import takewhile
from typing import NamedTuple

import regex

from nmt.documents.edits import EditedText
from nmt.documents.ruby import RUBY_PARTS
from nmt.documents.source import MAX_DEPTH, Source


def name_set(names: str) -> frozenset[str]:
    return frozenset(names.split())


INLINE = RUBY_PARTS | name_set(
    "a abbr acronym b bdi bdo big button cite data del dfn em font i ins mark nobr q ruby s small "
    "span strike strong sub sup time u"
)
WORDS = name_set("code kbd math samp tt var")  # in a sentence, and copied whole
_COPIED = WORDS | name_set("pre rp rt rtc script style svg textarea xmp")
_VOID = name_set("area base br col embed hr img input link meta param source track wbr")
# Each of these ends the one before it.
_SIBLINGS = [["li"], ["dd", "dt"], ["td", "th"], ["tr"], ["option"], ["rb", "rp", "rt"]]
_LISTS = name_set("dl ol ruby select table ul")
_ENDS_A_PARAGRAPH = name_set("blockquote div dl h1 h2 h3 h4 h5 h6 ol p pre section table ul")

_ATTRIBUTE = regex.compile(r"""(?<=[\s"'/])([^\s"'<>/=]++)\s*+=\s*+("[^"]*+"|'[^']*+'|[^\s>]++)""")
_TEMPLATE_ENDS = {"{{": "}}", "{%": "%}", "{#": "#}", "<%": "%>", "<?": "?>"}
_TEMPLATE_START = regex.compile("|".join(map(regex.escape, _TEMPLATE_ENDS)))
_TEMPLATE_CHARACTERS = 2000
_END_OF_RAW_TEXT = regex.compile("</s(?:cript|tyle)")
_DTD = regex.compile(r"(?s)<!DOCTYPE[^\[>]{0,300}+(\[.*?\])\s*+>")
_BEFORE_THE_DTD = 4096


class Token(NamedTuple):
    kind: str  # "text", "start", "end", "empty", "whole" or "other"
    start: int
    end: int
    name: str = ""
    attributes: dict[str, str] = {}  # noqa: RUF012 (it is never changed)
    tag_end: int = 0  # where its start tag ends
    depth: int = 0  # how many elements are open around it

    @property
    def is_excluded(self) -> bool:
        is_marked = "notranslate" in self.attributes.get("class", "").split()
        return is_marked or self.attributes.get("translate", "").lower() == "no"

    @property
    def starts_a_copy(self) -> bool:
        """On the root, `translate="no"` asks only that browsers offer no translation."""
        is_copied = self.name in _COPIED or (self.is_excluded and self.name != "html")
        return self.kind == "start" and is_copied


class Attribute(NamedTuple):
    """The place is that of its value, without the quotes."""

    name: str
    start: int
    end: int
    is_quoted: bool


def tokens_of(text: str, offset: int = 0) -> list[Token]:
    """Each token ends where the next one starts, so no character is lost."""
    tokens = _Tokenizer(text, offset).tokens
    ends = [*(token.start for token in tokens[1:]), offset + len(text)]
    return [token._replace(end=end) for token, end in zip(tokens, ends, strict=False)]


class _Tokenizer(HTMLParser):
    def __init__(self, text: str, offset: int) -> None:
        super().__init__()
        self._starts = [offset, *(offset + match.end() for match in regex.finditer("\n", text))]
        self.tokens: list[Token] = []
        self.feed(_masked(text))
        # `close` would take quadratic time on tags that never end. Browsers show none of those.
        if self.rawdata:
            is_markup = regex.match("<[A-Za-z!/?]", self.rawdata)
            (self.handle_comment if is_markup else self.handle_data)(self.rawdata)

    def _place(self) -> int:
        line, column = self.getpos()
        return self._starts[line - 1] + column

    def _add_tag(self, kind: str, name: str, attributes: list[tuple[str, str | None]]) -> None:
        start = self._place()
        end = start + len(self.get_starttag_text() or "")
        values = {key: value or "" for key, value in reversed(attributes)}  # the first one counts
        self.tokens.append(Token(kind, start, end, name, values, end))

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._add_tag("empty" if tag in _VOID else "start", tag, attrs)

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._add_tag("empty", tag, attrs)

    def handle_endtag(self, tag: str) -> None:
        # XHTML's <br></br> is one token, so that a translation cannot part its tags.
        if not (tag in _VOID and self.tokens and self.tokens[-1].name == tag):
            self.tokens.append(Token("end", self._place(), 0, tag))

    def handle_data(self, data: str) -> None:
        if not (self.tokens and self.tokens[-1].kind == "text"):
            self.tokens.append(Token("text", self._place(), 0))

    def handle_comment(self, data: str) -> None:
        self.tokens.append(Token("other", self._place(), 0))

    handle_decl = handle_pi = unknown_decl = handle_comment  # type: ignore[assignment]


def with_templates(text: str) -> Iterator[tuple[str, str]]:
    """Each stretch of text, with the template code after it, such as {{ name }}, if any."""
    done = 0
    for start in _TEMPLATE_START.finditer(text, overlapped=True):
        if start.start() < done:
            continue
        end = text.find(_TEMPLATE_ENDS[start[0]], start.end(), start.end() + _TEMPLATE_CHARACTERS)
        if end >= 0 and not _END_OF_RAW_TEXT.search(text, start.end(), end):
            yield text[done : start.start()], text[start.start() : end + 2]
            done = end + 2
    yield text[done:], ""


def _masked(text: str) -> str:
    """A template's code and a DTD may hold quotes and angle brackets, which are no HTML."""
    doctype = text.find("<!DOCTYPE", 0, _BEFORE_THE_DTD)
    if doctype >= 0 and (dtd := _DTD.match(text, doctype)):
        text = text[: dtd.start(1)] + _blank(dtd[1]) + text[dtd.end(1) :]
    return "".join(words + _blank(code) for words, code in with_templates(text))


def _blank(text: str) -> str:
    return "\n".join("_" * len(line) for line in text.split("\n"))


def attributes_of(file: EditedText, token: Token) -> Iterator[Attribute]:
    """Those that have a value."""
    for match in _ATTRIBUTE.finditer(_masked(file.text[token.start : token.tag_end])):
        is_quoted = match[2][0] in "\"'"
        start = token.start + match.start(2) + is_quoted
        end = token.start + match.end(2) - is_quoted
        yield Attribute(match[1].lower(), start, end, is_quoted)


def add_attribute(
    file: EditedText, token: Token, name: str, value: Callable[[], str | None]
) -> None:
    """Add it to a start tag, unless `value` gives None on writing."""

    def written() -> str | None:
        return None if (text := value()) is None else f' {name}="{text}"'

    file.replace(token.tag_end - 1, token.tag_end - 1, written)


def with_whole_elements(source: Source, tokens: list[Token]) -> Iterator[Token]:
    """Give each token its depth. An element that is copied becomes one token, a "whole" one."""
    stack = list[str]()
    opened = Counter[str]()
    whole = None  # such an element's first token

    def close(name: str) -> None:
        while opened[name]:
            opened[last := stack.pop()] -= 1
            if last == name:
                return

    for token in tokens:
        close(token.name if token.kind == "end" else _ended_by(token, stack))
        token = token._replace(depth=len(stack))
        if whole and token.depth <= whole.depth:
            is_its_end = (token.kind, token.depth, token.name) == ("end", whole.depth, whole.name)
            yield whole._replace(kind="whole", end=token.end if is_its_end else token.start)
            whole = None
            if is_its_end:
                continue
        if token.kind == "start":
            if not whole and token.starts_a_copy:
                whole = token
            stack.append(token.name)
            opened[token.name] += 1
            if len(stack) > MAX_DEPTH:
                raise source.too_deep()
        if not whole:
            yield token
    if whole:
        yield whole._replace(kind="whole", end=tokens[-1].end)


def _ended_by(token: Token, stack: list[str]) -> str:
    """The outermost open element whose end this tag implies, as <li> does that of the last one."""
    if token.kind != "start":
        return ""
    names = next((siblings for siblings in _SIBLINGS if token.name in siblings), [])
    names = names + ["p"] * (token.name in _ENDS_A_PARAGRAPH)
    inside = takewhile(lambda name: name not in _LISTS, reversed(stack))
    return ["", *(name for name in inside if name in names)][-1]
