"""The text that must come through unchanged: URLs, e-mail addresses, tags and placeholders."""

from collections import Counter

import regex

from nmt.languages import WORD_CHARACTER

# Repeats are bounded, or never tried twice, so that no line takes quadratic time.
_BRACKETED = r"\([^\s()<>]{0,99}\)|\[[^\s\[\]<>]{0,99}\]|\{\w{0,99}\}"
_IN_URL = rf"(?:{WORD_CHARACTER}|[-./:?#@!$&'*+,;=%~|]|{_BRACKETED})"
_URL = rf"(?<![A-Za-z0-9])(?i:(?:https?|ftps?|file)://|www\.|mailto:){_IN_URL}+(?<![.,;:!?'*|])"
_MAIL = rf"(?<!{WORD_CHARACTER}){WORD_CHARACTER}(?:{WORD_CHARACTER}|[.%+'-]){{0,63}}+@"
_MAIL += rf"(?:{WORD_CHARACTER}|[.-]){{1,200}}\.[A-Za-z]{{2,}}"
_BRACES = r"[$%#]?\{(?:[^{}]|\{[^{}]{0,200}+\}){0,200}+\}"
# Not the 5%ige or 5 %ige of German, nor the %5 of Turkish.
_PRINTF = r"%%|(?<![\d%])(?!(?<=\d )%\p{L}{2})%(?:\d+\$|\(\w{1,99}\))?[-+#0]?(?:\*|\d{0,3})"
_PRINTF += r"(?:\.(?:\*|\d{1,3}))?(?:ll?|h|z)?[sdifuoxXeEgGcpr@]"
_CODE = r"`[^`\s][^`]{0,200}+(?<!\s)`"

_ATTRIBUTES = r"""\s(?:[^<>"']|"[^"<]{0,2000}+"|'[^'<]{0,2000}+'){0,2000}+"""
_TAG = rf"</?(?P<name>[A-Za-z0-9][\w:.-]{{0,99}}+)(?:{_ATTRIBUTES}|/)?>|<!--[^<]{{0,2000}}?-->"
# The two ends of a Markdown link are a pair of tags around its text.
_LINK_END = rf'\]\((?:[^\s()]|{_BRACKETED}){{1,2000}}+(?: "[^"]{{0,200}}+")?\)'
_LINK = rf"!?\[(?=[^\[\]]{{0,500}}+{_LINK_END})|{_LINK_END}"

_SPAN = regex.compile(
    f"(?P<tag>{_TAG}|{_LINK})|<(?:{_URL}|{_MAIL})>|{_URL}|{_MAIL}|{_BRACES}|{_PRINTF}|{_CODE}"
)
_SIGN_OF_A_SPAN = regex.compile(r"[<@{%`]|://|\]\(|www\.|mailto:", regex.IGNORECASE)
Span = regex.Match[str]


def spans_in(text: str) -> list[Span]:
    return list(_SPAN.finditer(text)) if _SIGN_OF_A_SPAN.search(text) else []


def count_spans(text: str) -> Counter[str]:
    return Counter(span[0] for span in spans_in(text))


def blanked(text: str, filler: str = "\0", tag_filler: str = "\0") -> str:
    """The text with each span painted over, and all else in its place."""
    if not _SIGN_OF_A_SPAN.search(text):
        return text
    return _SPAN.sub(lambda span: (tag_filler if span["tag"] else filler) * len(span[0]), text)


def is_opening(span: Span) -> bool:
    return bool(span["tag"]) and not span[0].startswith(("</", "]"))


def paired_tags(spans: list[Span]) -> dict[int, int]:
    """For each tag that opens and is closed again, the index of the tag that closes it."""
    pairs, open_tags = {}, list[tuple[str, int]]()
    for index, span in enumerate(spans):
        if not span["tag"] or span[0].endswith(("/>", "-->")):
            continue
        name = (span["name"] or "").lower()  # a link has none
        if is_opening(span):
            open_tags.append((name, index))
        elif name in dict(open_tags):
            while (opened := open_tags.pop())[0] != name:  # such as <img>, which nothing closes
                pass
            pairs[opened[1]] = index
    return pairs
