"""Finding the spans that a translation must keep unchanged.

The patterns here are for markup: tags, variables, and whatever else may hold a space or enclose
words. A single token such as a path, an option or an identifier needs none; see `literals.py`.
"""

import html
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Literal, NamedTuple

import regex

from nmt.text.languages import UNSPACED_LETTER, WORD_CHARACTER
from nmt.text.literals import find_literals

# "text" and "variable" take the place of a word. A program fills in a variable.
# "open" and "close" enclose words, and a "mark" stands between them, as <br> or an emoji does.
Kind = Literal["text", "variable", "open", "close", "mark"]
LITERAL = "literal"  # the name of a span that is a token of code

# Repeats are bounded, or never tried twice, so that no line takes quadratic time.
_BRACKETED = r"\([^\s()<>]{0,99}\)|\[[^\s\[\]<>]{0,99}\]|\{\w{0,99}\}"
# Chinese may follow a URL without a space, so it belongs to the URL only as a whole part of it.
_IN_URL = rf"{WORD_CHARACTER}|[-./:?#@!$&'*+,;=%~|]|{_BRACKETED}|(?<=[/=#_])[{UNSPACED_LETTER}ー]++"
_URL = rf"(?<![A-Za-z0-9])(?i:(?:https?|ftps?|file)://|www\.|mailto:)(?:{_IN_URL})+(?<![.,;:!?'*|])"
_MAIL = rf"(?<!{WORD_CHARACTER}){WORD_CHARACTER}(?:{WORD_CHARACTER}|[.%+'-]){{0,63}}+@"
_MAIL += rf"(?:{WORD_CHARACTER}|[.-]){{1,200}}\.[A-Za-z]{{2,}}"
_CODE = r"``[^`\s][^`]{0,2000}+(?<!\s)``|`[^`\s][^`]{0,2000}+(?<!\s)`"
# reStructuredText puts a role before the backticks, or an underscore after them.
_ROLE = r":[\w.+-]{1,30}+(?::[\w.+-]{1,30}+){0,2}:"
_REST_LINK_END = r" <[^<>`]{1,2000}+>`_{0,2}+"
_REST_LINK_START = rf"(?<![\w`])(?:{_ROLE})?`(?=[^\s`<][^`<]{{0,500}}?{_REST_LINK_END})"
_CODE = rf"(?:(?<!\w){_ROLE})?(?:{_CODE})(?:__?(?!\w))?"
_ENTITY = r"&(?:[A-Za-z][A-Za-z0-9]{1,31}|#[0-9]{1,7}|#[xX][0-9A-Fa-f]{1,6});"
_EMOJI = r"(?:(?=[\p{Extended_Pictographic}\p{Regional_Indicator}])\X)++"

_BRACES = r"[$%#]?\{(?:[^{}]|\{[^{}]{0,200}+\}){0,200}+\}"
# Templates mirror their brackets: <%= name %>, [% name %], [[name]].
_TEMPLATE = r"<(?P<sign>[%#@$])[-=\s].{0,200}?(?P=sign)>|\[(?P<sign>[%#@$])\s.{0,200}?(?P=sign)\]"
_TEMPLATE += r"|\[\[[^\[\]]{1,200}+\]\]"
_FORMAT = r"(?:\d+\$|\(\w{1,99}\))?[-+#0']?(?:\*|\d{0,3})(?:\.(?:\*|\d{1,3}))?"
_FORMAT += r"(?:(?:ll?|hh?|[zjtL]|I32|I64)[diuoxXfg]|q[+#]?[A-Za-z]|[A-Za-z@])"
_PERCENT = r"(?!I32|I64)[A-Z][A-Z0-9_]{2,99}+%?|L[1-9]|"
_PERCENT = rf"{_PERCENT}[1-9]\d?(?![\d$]|[.,]\d|l{{0,2}}[sdifuxX])|{_FORMAT}"
# Not the percent sign of "5%", nor of the German "5%ige" and "5 %ige".
_PERCENT = (
    rf"%\d{{0,2}}<PRI\w{{1,12}}>|%[%<>]|(?<!(?<!%\d?)\d)(?!(?<=\d )%\p{{Ll}}{{2}})%(?:{_PERCENT})"
)
_DOLLAR = r"\$(?:\([A-Za-z_][\w.]{0,99}+\)|\[[A-Za-z_]\w{0,99}+\]|[A-Za-z_][A-Za-z0-9_]{0,99}+\$?)"

# A tag's attributes must look like HTML's, or "p<0.05 and n>30" would hold a tag.
_VALUE = r"""(?:"[^"]*+"|'[^']*+'|[^\s<>"']++)"""
_ATTRIBUTE = rf"""(?:\s++|(?<=["']))[\w:.@#-]{{1,99}}+\s*+=\s*+{_VALUE}"""
_FLAG = r"\s++[A-Za-z:@#][\w:.-]{0,50}+"
_WITH_VALUES = rf"(?:(?:{_FLAG}){{0,9}}?{_ATTRIBUTE}){{1,99}}+(?:{_FLAG}){{0,9}}+"
# Attributes without a value look like words, so something else must show that they are in a tag.
_ELEMENTS = "audio|body|button|details|dialog|div|form|html|iframe|img|input|li|ol|option|section"
_ELEMENTS += "|select|span|table|td|textarea|th|tr|ul|video"
_ONLY_FLAGS = rf"(?<=<(?i:{_ELEMENTS}))(?:{_FLAG}){{1,9}}+"
_ONLY_FLAGS += rf"|(?:{_FLAG}){{1,9}}+(?=\s*+(?:/>|>.{{0,500}}?</(?P=name)>))"
_TAG = r"</?(?P<name>[A-Za-z][\w:.-]{0,99}+|\d{1,3}[A-Za-z_-]{0,20}+)"
_TAG += rf"(?:{_WITH_VALUES}|{_ONLY_FLAGS})?\s*+/?>"
_NOTE = r"(?<=\S)\[[1-9]\d{0,2}\](?!\()"
# As a program spells it after a word. One in a path is followed by the rest of a name.
_LINE_BREAK = r"(?<=\w[.,:;!?]?)(?:\\[nrt]|~%)++(?![\p{Ll}\d\\./_])"
_COMMENT = r"<!--(?:(?!<!--|-->).)*+-->|<!\[CDATA\[(?:(?!<!\[|\]\]>).)*+\]\]>|<[!?][A-Za-z][^<>]*+>"
_SCRIPT = r"(?i:<(?P<name>script|style)\b(?:(?!</?(?P=name)\b).)*+</(?P=name)\s*+>)"
# The two ends of a Markdown link are a pair of tags around its text, which may hold an image.
_LINK_END = rf'\]\((?:[^\s()]|{_BRACKETED})++(?: "[^"]{{0,200}}+")?\)'
_LINK_TEXT = r"[^\[\]]{0,500}+"
_LINK_START = rf"!?\[(?={_LINK_TEXT}(?:\[{_LINK_TEXT}\]{_LINK_TEXT})?{_LINK_END})"

_SPAN = (
    f"(?P<mark>{_COMMENT}|{_SCRIPT}|{_EMOJI}|{_NOTE}|(?P<line_break>{_LINE_BREAK}))|"
    f"(?P<tag>{_TAG}|{_LINK_START}|{_LINK_END})|"
    f"(?P<rest_start>{_REST_LINK_START})|(?P<rest_end>{_REST_LINK_END})|"
    f"<(?:{_URL}|{_MAIL})>|{_URL}|{_MAIL}|{_CODE}|"
    f"(?P<variable>{_BRACES}|{_TEMPLATE}|{_PERCENT}|{_DOLLAR})|(?P<entity>{_ENTITY})"
)
_EMPHASIS = regex.compile(
    r"(?<![\w*~])(\*{1,3}+(?=[^\s*])[^*]++|(?!__[a-z]++__)_{1,3}+(?=[^\s_])[^_]++|~~(?=[^\s~])[^~]++)"
)
# The whole pattern is slow, so it is tried only where these show that it may match.
_PICTURE = r"\p{Extended_Pictographic}\p{Regional_Indicator}"
_SIGN_OF_A_SPAN = regex.compile(rf"[<@{{%`$&/*_~\]\\{_PICTURE}]|[wW]\.|[oO]:")
# A URL and an address start with a letter, and reStructuredText with a colon or a space.
_SIGN_AFTER_A_LETTER = regex.compile(r"[@`]|:/|[wW]\.|[oO]:")
_FIRST_OF_OTHER_SPANS = regex.compile(rf"[<\[\]!$%#{{&~\\{_PICTURE}]")
_SIGN_OF_AN_ADDRESS = re.compile(r"[@/\\]|\.[a-z]|\d{6}")
_ADDRESS = regex.compile(r"\w@\w|(?<!<)[/\\]\w\w|\w\.[a-z]{2}")
_LONG_NUMBER = regex.compile(r"\d{6,}")
_UNNUMBERED = regex.compile(
    r"\{(?:[:!].*)?\}|%(?![%<>(]|\d+\$|L?\d+$|(?!I32|I64)[A-Z][A-Z0-9_]{2}).+"
)
_VERBATIM_ELEMENTS = {"code", "kbd", "pre", "samp", "var"}
_READINGS = {"rt", "rp"}  # they tell how to pronounce the source's word
_NOT_TRANSLATED = regex.compile(
    r"""\stranslate\s*=\s*["']?no\b|\bnotranslate\b""", regex.IGNORECASE
)
_FOOTNOTE = regex.compile(r"\P{L}{1,20}|\p{L}")


class Span(NamedTuple):
    start: int
    end: int
    text: str
    kind: Kind = "text"
    name: str = ""  # an opening and a closing tag with equal names are a pair

    @property
    def is_tag(self) -> bool:
        return self.kind in ("open", "close", "mark")

    @property
    def is_unnumbered(self) -> bool:
        """A program fills in such variables by their order, so the order must stay."""
        return self.kind == "variable" and bool(_UNNUMBERED.fullmatch(self.text))

    def moved(self, by: int) -> "Span":
        return Span(self.start + by, self.end + by, self.text, self.kind, self.name)


def find_spans(text: str) -> tuple[Span, ...]:
    """The markup, and the tokens of code between it."""
    markup = find_markup(text)
    literals = find_literals(blanked(text, markup))
    code = [Span(*literal[:3], name=LITERAL) for literal in literals if literal.form == "code"]
    return tuple(sorted([*markup, *code]))


def find_markup(text: str) -> list[Span]:
    if not _SIGN_OF_A_SPAN.search(text):
        return []
    spans = list(_with_whole_elements(text, list(map(_span_of, _matches(text)))))
    if any(mark in text for mark in "*_~"):
        spans = sorted([*spans, *_emphasis(blanked(text, spans, "X", "X"))])
    return spans


def with_spans(text: str, spans: Sequence[Span], more: Sequence[Span]) -> list[Span]:
    """Add spans. Those that overlap become one."""
    merged: list[Span] = []
    for span in sorted([*spans, *more], key=lambda span: (span.start, -span.end)):
        if merged and span.start < merged[-1].end < span.end:
            merged[-1] = Span(merged[-1].start, span.end, text[merged[-1].start : span.end])
        elif span.text.strip() and not (merged and span.start < merged[-1].end):
            merged.append(span)
    return merged


def blanked(text: str, spans: Sequence[Span], filler: str = "\0", tag_filler: str = "\0") -> str:
    """The text with each span's characters replaced by a filler, so that no place moves."""
    parts = list[str]()
    end = 0
    for span in spans:
        parts += text[end : span.start], (tag_filler if span.is_tag else filler) * len(span.text)
        end = span.end
    return "".join(parts) + text[end:]


def without_addresses(text: str) -> str:
    """Blank the URLs, e-mail addresses, hosts, paths and long numbers."""
    if not _SIGN_OF_AN_ADDRESS.search(text):
        return text
    addresses = [span for span in find_spans(text) if _ADDRESS.search(span.text)]
    return _LONG_NUMBER.sub(" ", blanked(text, addresses, " ", " "))


def count_spans(text: str) -> Counter[str]:
    return Counter(span.text for span in find_spans(text))


def paired_tags(spans: Sequence[Span]) -> dict[int, int]:
    """Map the index of each opening tag that is closed again to the index of its closing tag."""
    pairs = {}
    stack = list[int]()
    open_names = Counter[str]()
    for index, span in enumerate(spans):
        if span.kind == "open":
            stack.append(index)
            open_names[span.name] += 1
        while span.kind == "close" and open_names[span.name]:
            opened = stack.pop()  # skipping those that never close, such as <img>
            open_names[spans[opened].name] -= 1
            if spans[opened].name == span.name:
                pairs[opened] = index
                break
    return pairs


@cache
def _span_pattern() -> regex.Pattern[str]:
    """It takes long to compile, and most text never needs it."""
    return regex.compile(_SPAN, regex.DOTALL)


def _matches(text: str) -> Iterator[regex.Match[str]]:
    """What the pattern's `finditer` yields."""
    if _SIGN_AFTER_A_LETTER.search(text):
        yield from _span_pattern().finditer(text)
        return
    end = 0
    for first in _FIRST_OF_OTHER_SPANS.finditer(text):
        if first.start() >= end and (match := _span_pattern().match(text, first.start())):
            yield match
            end = match.end()


def _span_of(match: regex.Match[str]) -> Span:
    text = match[0]
    kind = "text"
    if match["variable"]:
        kind = "variable"
    elif match["entity"] and html.unescape(text) not in ("&", "<", ">"):
        kind = "mark"  # a space, a quote or a sign
    elif match["mark"] or (match["tag"] and text.endswith("/>")):
        kind = "mark"
    elif match["tag"]:
        kind = "close" if text.startswith(("</", "]")) else "open"
    elif match["rest_start"] or match["rest_end"]:
        kind = "open" if match["rest_start"] else "close"
    name = "sup" if match["mark"] and text[0] == "[" else (match["name"] or "").lower()
    name = "br" if match["line_break"] else name
    return Span(*match.span(), text, kind, name)  # type: ignore[arg-type]


def _with_whole_elements(text: str, spans: list[Span]) -> Iterator[Span]:
    """An element whose content is not translated, such as <code> or a footnote, is one span."""
    pairs = paired_tags(spans)
    index = 0
    while index < len(spans):
        first = spans[index]
        last = spans[pairs.get(index, index)]
        is_verbatim = first.name in _VERBATIM_ELEMENTS or _NOT_TRANSLATED.search(first.text)
        is_footnote = first.name == "sup" and _FOOTNOTE.fullmatch(text, first.end, last.start)
        is_note = is_footnote or first.name in _READINGS
        if index in pairs and (is_verbatim or is_note):
            whole = text[first.start : last.end]
            first = Span(first.start, last.end, whole, "mark" if is_note else "text", first.name)
            index = pairs[index]
        yield first
        index += 1


def _emphasis(text: str) -> Iterator[Span]:
    """Markdown's *emphasis*, as pairs of tags."""
    closed = set[int]()
    for match in _EMPHASIS.finditer(text, overlapped=True):
        (start, end) = match.span()
        marks = match[0].removesuffix(match[0].lstrip(match[0][0]))
        after = text[end + len(marks) : end + len(marks) + 1]
        is_closed = text.startswith(marks, end) and not (after.isalnum() or after == marks[0])
        if is_closed and not match[0][-1].isspace() and start not in closed:
            closed.add(end)
            yield Span(start, start + len(marks), marks, "open", marks)
            yield Span(end, end + len(marks), marks, "close", marks)
