"""Whether a program can use a translation in place of a message."""

from collections import Counter
from contextlib import suppress

import regex

from nmt.text.icu import Message, has_choices, has_quotes
from nmt.text.spans import find_spans, paired_tags


def keeps_placeholders(source: str, translation: str) -> bool:
    """It needs the same variables and pairs of tags. Variables with numbers may move."""
    if has_choices(source):
        return _of_branches(source) == _of_branches(translation)
    if has_quotes(source):
        with suppress(ValueError):
            source = Message(source).line
            translation = Message(translation).line
    ours = _placeholders(source)
    # In a format string, a stray % or brace starts a placeholder that the patterns may not know.
    signs = "{}" + "%" * any(our.startswith("%") for our in ours)
    has_signs = all(source.count(sign) == translation.count(sign) for sign in signs)
    return has_signs and ours == _placeholders(translation)


def _of_branches(text: str) -> set[str] | None:
    """A translation may have other branches than its source, so nothing is counted."""
    try:
        lines = (regex.sub(r"\{#\d+\}", " ", message.line) for message in Message(text).messages())
        return (
            {name for line in lines for name in _placeholders(line)} if has_choices(text) else None
        )
    except ValueError:
        return None


def _placeholders(text: str) -> Counter[str]:
    """`%s of %d` counts as `%1$s of %2$d`."""
    spans = find_spans(text)
    counts = Counter[str]()
    position = 0
    opening = paired_tags(spans)
    for index, span in enumerate(spans):
        if span.is_unnumbered:
            number = f"{position + 1}$" if span.text[0] == "%" else position
            counts[f"{span.text[0]}{number}{span.text[1:]}"] += 1
            position += 1
        elif span.kind == "variable":
            counts[span.text] += 1
        elif (index in opening or span.kind == "close") and span.text[0] == "<":
            counts[f"<{span.kind} {span.name}"] += 1
    return counts
