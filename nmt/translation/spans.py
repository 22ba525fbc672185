"""The text that must come through unchanged: URLs, e-mail addresses, tags and placeholders."""

from collections import Counter

import regex

from nmt.languages import WORD_CHARACTER
from nmt.sentences import sentence_starts

# Every repeat is bounded or cannot be tried twice, so a hostile line takes no longer than another.
_IN_URL = rf"(?:{WORD_CHARACTER}|[-./:?#@!$&'*+,;=%~]|\([^\s()<>]{{0,99}}\)|\{{\w{{0,99}}\}})"
_URL = rf"(?<![A-Za-z0-9])(?i:(?:https?|ftps?|file)://|www\.|mailto:){_IN_URL}+(?<![.,;:!?'*])"
_MAIL = rf"(?<!{WORD_CHARACTER})(?:{WORD_CHARACTER}|[.%+-]){{1,64}}+@"
_MAIL += rf"(?:{WORD_CHARACTER}|[.-]){{1,200}}\.[A-Za-z]{{2,}}"
_ATTRIBUTES = r"""\s(?:[^<>"']|"[^"<]{0,2000}+"|'[^'<]{0,2000}+'){0,2000}+"""
_TAG = rf"</?[A-Za-z0-9][\w:.-]{{0,99}}+(?:{_ATTRIBUTES}|/)?>"
_BRACES = r"[$%#]?\{\{[^{}]{1,99}\}\}|[$%#]?\{[^{}\s]{0,99}\}"  # {name}, {0:.2f}, ${x}, {{ x }}
# %s, %1$d, %(name)s, %.2f and %@, but not the 5%ige of German or the %5 of Turkish
_PRINTF = (
    r"(?<![\d%])%(?:\d+\$|\(\w{1,99}\))?[-+#0]?\d{0,3}(?:\.\d{1,3})?(?:ll?|h|z)?[sdifuxXegcr@]"
)

SPAN = regex.compile(f"(?P<tag>{_TAG})|{_URL}|{_MAIL}|{_BRACES}|{_PRINTF}")
_SIGN_OF_A_SPAN = regex.compile(r"[<@{%]|://|www\.|mailto:", regex.IGNORECASE)
Span = regex.Match[str]


def spans_in(text: str) -> list[Span]:
    return list(SPAN.finditer(text)) if _SIGN_OF_A_SPAN.search(text) else []


def count_spans(text: str) -> Counter[str]:
    return Counter(span[0] for span in spans_in(text))


def blanked(text: str) -> str:
    """With a filler in each span, in which no word is found."""
    return SPAN.sub(lambda span: "\0" * len(span[0]), text) if spans_in(text) else text


def paired_tags(spans: list[Span]) -> dict[int, int]:
    """For each tag that opens and is closed again, the index of the tag that closes it."""
    pairs, open_tags = {}, list[tuple[str, int]]()
    for index, span in enumerate(spans):
        if not span["tag"] or span[0].endswith("/>"):
            continue
        name = regex.split(r"[\s>]", span[0].lstrip("</"))[0].lower()
        if not span[0].startswith("</"):
            open_tags.append((name, index))
        elif name in dict(open_tags):
            while (opened := open_tags.pop())[0] != name:  # such as <br>, which nothing closes
                pass
            pairs[opened[1]] = index
    return pairs


def starts_outside_spans(line: str, language: str) -> list[int]:
    """Where each sentence starts. No span is cut, and an opening tag goes with what follows."""
    spans = spans_in(line)
    if not spans:
        return sentence_starts(line, language)
    hidden = SPAN.sub(lambda span: (" " if span["tag"] else "X") * len(span[0]), line)
    opening = {span.end(): span.start() for span in spans if span["tag"] and span[0][1] != "/"}
    starts = [0]
    for start in sentence_starts(hidden, language)[1:]:
        while start in opening:
            start = opening[start]
        starts.append(start)
    return starts
