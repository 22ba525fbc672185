"""ICU messages that choose a branch, as in `{n, plural, one {# dog} other {# dogs}}`."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import regex

from nmt.text.languages import locale_of

GUESSED_FORMS = "The target language has more plural forms than the source. Check their grammar."

_CHOICE = regex.compile(
    r"\{\s*+[\w.]++\s*+,\s*+(?P<kind>plural|selectordinal|select)\s*+,(?:\s*+offset\s*+:\s*+\d++)?"
)
_SPECIAL = regex.compile(
    rf"(?P<choice>{_CHOICE.pattern})|(?P<quoted>'[{{}}#](?:[^']|'')*+')|\{{[^{{}}]*+\}}|''|[#{{}}]"
)
_BRANCH, _END = regex.compile(r"\s*+(=?[\w.-]++)\s*+\{"), regex.compile(r"\s*+\}")
_REFERENCE = regex.compile(r"\{#(\d+)\}")
_WOULD_QUOTE = regex.compile(r"'(?=[{}#']|$)")
_CATEGORIES = "zero", "one", "two", "few", "many", "other"
_MAX_DEPTH = 20


def has_choices(text: str) -> bool:
    return "{" in text and _CHOICE.search(text) is not None


@cache
def plural_categories(language: str) -> list[str]:
    """CLDR's names for the forms that the language has for small whole numbers."""
    used = set(map(locale_of(language).plural_form, range(200)))
    return [category for category in _CATEGORIES if category in used]


class _Branch(NamedTuple):
    head: str  # such as " one {"
    key: str
    message: "Message"


class _Choice(NamedTuple):
    head: str  # such as "{n, plural,"
    is_plural: bool
    branches: list[_Branch]
    tail: str

    def lacks(self, language: str) -> list[str]:
        keys = {branch.key for branch in self.branches}
        keys |= {"one"} if "=1" in keys and len(plural_categories(language)) == 2 else set()
        wanted = plural_categories(language) if self.is_plural and "other" in keys else []
        return [category for category in wanted if category not in keys]


class Message:
    """`line` is its text, with {#0}, {#1} and so on for each choice and each # in it.

    A message that is malformed raises a ValueError.
    """

    def __init__(self, text: str, start: int = 0, depth: int = 0, in_plural: bool = False) -> None:
        self.line, self.end, self._parts = "", start, list[str | _Choice]()
        self._doubles_quotes = False
        if depth > _MAX_DEPTH:
            raise ValueError("its braces are nested too deeply")
        while (found := _SPECIAL.search(text, self.end)) and found[0] not in ("{", "}"):
            self.line, self.end = self.line + text[self.end : found.start()], found.end()
            if found["choice"]:
                self._add(self._choice(text, found, depth, in_plural))
            elif found["quoted"] or (found[0] == "#" and in_plural):
                self._add(found[0])
            else:
                self._doubles_quotes |= found[0] == "''"
                self.line += found[0].replace("''", "'")
        if (found[0] if found else "") != "}" * bool(depth):
            raise ValueError("its braces do not match")
        self.line += text[self.end : found.start() if found else None]
        self.end = found.end() if found else len(text)

    def _add(self, part: str | _Choice) -> None:
        self.line += f"{{#{len(self._parts)}}}"
        self._parts.append(part)

    def _choice(self, text: str, head: regex.Match[str], depth: int, in_plural: bool) -> _Choice:
        branches, in_plural = [], in_plural or head["kind"] != "select"
        while found := _BRANCH.match(text, self.end):
            message = Message(text, found.end(), depth + 1, in_plural)
            branches.append(_Branch(found[0], found[1], message))
            self.end = message.end
        if not (branches and (tail := _END.match(text, self.end))):
            raise ValueError("a choice is not closed")
        self.end = tail.end()
        return _Choice(head[0], head["kind"] == "plural", branches, tail[0])

    def _choices(self) -> Iterator[_Choice]:
        return (part for part in self._parts if isinstance(part, _Choice))

    def messages(self) -> Iterator["Message"]:
        """This one, and those of all branches in it."""
        yield self
        for choice in self._choices():
            for branch in choice.branches:
                yield from branch.message.messages()

    def lacks_forms(self, language: str) -> bool:
        return any(c.lacks(language) for each in self.messages() for c in each._choices())

    def written(self, lines: Iterator[str], language: str) -> str:
        """The message with a new line for each of `messages`. A lacking form repeats `other`."""
        line = next(lines)
        line = line.replace("'", "''") if self._doubles_quotes else _WOULD_QUOTE.sub("''", line)
        parts = {
            str(n): part if isinstance(part, str) else _written(part, lines, language)
            for n, part in enumerate(self._parts)
        }
        return _REFERENCE.sub(lambda found: parts.get(found[1], found[0]), line)


def _written(choice: _Choice, lines: Iterator[str], language: str) -> str:
    text = choice.head
    for head, key, message in choice.branches:
        branch = message.written(lines, language)
        for each in [*choice.lacks(language), key] if key == "other" else [key]:
            text += f"{head.replace(key, each)}{branch}}}"
    return text + choice.tail
