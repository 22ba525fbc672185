"""A translated form submits the data that its source did."""

from functools import partial

import regex

from nmt.documents.edits import EditedText
from nmt.documents.html_tokens import Token, add_attribute, tokens_of, with_templates
from nmt.documents.source import Source
from nmt.system.console import log

_ENDS_AN_OPTION = {"datalist", "hr", "optgroup", "option", "select"}
# Frameworks write it as :value, [ngValue] or th:value.
_VALUE = regex.compile(r"(?!data-).*value\]?")


def is_label(token: Token) -> bool:
    """Whether its `value` is a button's text, and nothing else."""
    kind = token.attributes.get("type", "").lower()
    return token.name == "input" and kind in ("button", "reset", "submit") and not _is_sent(token)


def _is_sent(token: Token) -> bool:
    """Whether this is a button that submits its own text."""
    is_submit = token.attributes.get("type", "").lower() == "submit"
    return token.name == "input" and is_submit and bool(token.attributes.get("name"))


def keep_submitted_data(source: Source, file: EditedText, tokens: list[Token]) -> None:
    """An option without a value submits its text, so it gets the source's text as its value."""
    borders = [token for token in tokens if token.name in _ENDS_AN_OPTION]
    ends = [*(token.start for token in borders[1:]), *(token.end for token in tokens[-1:])]
    for token, end in zip(borders, ends, strict=False):
        has_value = any(map(_VALUE.fullmatch, token.attributes))
        if token.name == "option" and token.kind == "start" and not has_value:
            add_attribute(file, token, "value", partial(_old_value, file, token.end, end))
    buttons = [token for token in tokens if _is_sent(token) and token.attributes.get("value")]
    if buttons:
        lines = ", ".join(dict.fromkeys(str(file.line_of(token.start)) for token in buttons[:10]))
        log.warning(
            f"{source}, line {lines}: the text of a submit button with a name is not translated, "
            "since the form submits it. A <button> has its text apart from its value."
        )


def _old_value(file: EditedText, start: int, end: int) -> str | None:
    content = file.text[start:end]
    if file.part(start, end) == content:
        return None
    tokens = (token for token in tokens_of(content) if token.kind == "text")
    text = "".join(content[token.start : token.end] for token in tokens)
    parts = (
        regex.sub(r"[ \t\n\f]+", " ", words).replace('"', "&quot;") + code
        for words, code in with_templates(text)
    )
    return "".join(parts).strip(" ")


def keep_submitted_encoding(file: EditedText, tokens: list[Token], encoding: str) -> None:
    """A form submits in its page's encoding, and the translated page is UTF-8."""
    for token in tokens:
        if (token.kind, token.name) == (
            "start",
            "form",
        ) and "accept-charset" not in token.attributes:
            add_attribute(file, token, "accept-charset", lambda: encoding)
