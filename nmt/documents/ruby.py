"""Ruby: a small reading above a word, as in <ruby>漢<rt>kan</rt>字<rt>ji</rt></ruby>."""

from collections.abc import Callable
from typing import Any

from nmt.documents.document import Code, Text, plain
from nmt.documents.tagging import partners

RUBY_PARTS = frozenset({"rb", "rp", "rt", "rtc"})


def with_readings_after_words(text: Text, join: Callable[[list[Any]], Any]) -> Text:
    """Make a ruby's readings part of its closing code, so that its word is translated whole.

    Each reading must be one code already. `join` gives the data of several codes in a row.
    """
    result = Text()
    pairs = partners(text)
    end = 0
    for start, first in enumerate(text):
        if start < end:
            continue
        if not (isinstance(first, Code) and first.name == "ruby" and start in pairs):
            result.append(first)
            continue
        end = pairs[start] + 1
        opening = list[Any]()
        word = Text()
        closing = list[Any]()
        for part in text[start:end]:
            if isinstance(part, Code) and (part.name == "ruby" or part.name in RUBY_PARTS):
                (closing if word else opening).append(part.data)
            elif isinstance(part, Code) or not part.isspace():
                word.append(part)
        if plain(word):
            result += Code("open", join(opening), "ruby"), *word
            result.append(Code("close", join(closing), "ruby"))
        else:
            result += text[start:end]
    return result
