"""ICU messages: choices, as in `{n, plural, one {# dog} other {# dogs}}`, and quotes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

import regex

from nmt.text.languages import locale_of

GUESSED_FORMS = "The target language has more plural forms than the source. Check their grammar."
CATEGORIES = "zero", "one", "two", "few", "many", "other"
ARGUMENT = r"\{[^{}]*+\}"

_CHOICE = regex.compile(
    r"\{\s*+(?P<name>[\w.]++)\s*+,\s*+(?P<kind>plural|selectordinal|select)\s*+,"
    r"(?:\s*+offset\s*+:\s*+\d++)?"
)
_QUOTED = r"'[{}#](?:[^']|'')*+'"
_SPECIAL = regex.compile(
    rf"(?P<choice>{_CHOICE.pattern})|(?P<quoted>{_QUOTED})|{ARGUMENT}|''|[#{{}}]"
)
_BRANCH = regex.compile(r"\s*+(=?[\w.-]++)\s*+\{")
_END = regex.compile(r"\s*+\}")
_REFERENCE = regex.compile(r"(\{#\d+\})")
_SIGN_OF_QUOTING = regex.compile(r"(?<=[\p{L}}])''|''(?=[\p{L}{])|'[{}]'")
# An argument may have quotes of its own, as in {d, date, h 'Uhr'}.
_APOSTROPHE = regex.compile(rf"{ARGUMENT}(*SKIP)(*FAIL)|'")
_WOULD_QUOTE = regex.compile(rf"{ARGUMENT}(*SKIP)(*FAIL)|'(?=[{{}}#']|\Z)")
_NUMBER_SIGN = regex.compile(rf"{ARGUMENT}(*SKIP)(*FAIL)|#")
_SMALL_NUMBERS = range(200)
_MAX_DEPTH = 20


def has_choices(text: str) -> bool:
    return "{" in text and _CHOICE.search(text) is not None


def has_quotes(text: str) -> bool:
    """Whether it has arguments, and writes apostrophes as only ICU and Java's MessageFormat do."""
    if "{" not in text or "``" in text or not _SIGN_OF_QUOTING.search(text):
        return False
    rest = regex.sub(f"''|{_QUOTED}", "", text)
    return "'" not in rest and regex.search(r"\{\w++[,}]", rest) is not None


@cache
def plural_categories(language: str, is_ordinal: bool = False) -> list[str]:
    """CLDR's names for the forms that the language has for small whole numbers."""
    locale = locale_of(language)
    used = set(map(locale.ordinal_form if is_ordinal else locale.plural_form, _SMALL_NUMBERS))
    return [category for category in CATEGORIES if category in used]


@cache
def numbers_of_one(language: str) -> list[int]:
    """The small numbers that take the form `one`: also 0 in French, and 21 in Russian."""
    return [n for n in _SMALL_NUMBERS if locale_of(language).plural_form(n) == "one"]


def doubt_about_one(numbers: Iterable[int]) -> str:
    """For a singular without its number, as "One file", whose form serves these numbers."""
    if (other := next((number for number in numbers if number != 1), None)) is None:
        return ""
    return (
        f"The target language uses the form of 1 for {other} too, but the source's singular does "
        "not show the number. Check that it is right for both."
    )


def with_parts(line: str, parts: Sequence[str], escape: Callable[[str], str]) -> str:
    """Put each part in place of its reference, and escape the text between them.

    A part that starts with an apostrophe is quoted text. An apostrophe right after it would not
    let the quote end, so whatever starts with one is taken into the quote.
    """
    by_reference = {f"{{#{number}}}": part for number, part in enumerate(parts)}
    written = list[str]()
    follows_quote = False
    for piece in filter(None, _REFERENCE.split(line)):
        if part := by_reference.get(piece):
            if follows_quote and part[0] == "'":
                written[-1] = written[-1][:-1]
                written.append(part[1:])
            else:
                written.append(part)
            follows_quote = part[0] == "'"
            continue
        if follows_quote:
            rest = piece.lstrip("'")
            written[-1] += "''" * (len(piece) - len(rest))
            piece = rest
        if piece:
            written.append(escape(piece))
            follows_quote = False
    return "".join(written)


class _Branch(NamedTuple):
    head: str  # such as " one {"
    key: str
    message: "Message"
    shows_number: bool


class _Choice(NamedTuple):
    head: str  # such as "{n, plural,"
    kind: str
    branches: list[_Branch]
    tail: str

    def lacks(self, language: str) -> list[str]:
        keys = {branch.key for branch in self.branches}
        if self.kind == "select" or "other" not in keys:
            return []
        wanted = plural_categories(language, self.kind == "selectordinal")
        keys |= {"one"} if "=1" in keys and len(wanted) == 2 else set()
        return [category for category in wanted if category not in keys]

    def doubts(self, language: str) -> Iterator[str]:
        if self.lacks(language):
            yield GUESSED_FORMS
        by_key = {branch.key: branch for branch in self.branches}
        if self.kind == "plural" and "one" in by_key and not by_key["one"].shows_number:
            yield doubt_about_one(n for n in numbers_of_one(language) if f"={n}" not in by_key)


class Message:
    """`line` is its text, with {#0}, {#1} and so on for each choice, quote and # in it.

    A message that is malformed raises a ValueError.
    """

    def __init__(self, text: str, start: int = 0, depth: int = 0, in_plural: bool = False) -> None:
        self.line = ""
        self.end = start
        self._as_written = ""  # the line with the source's doubled apostrophes
        self._parts = list[str | _Choice]()
        self._in_plural = in_plural
        if depth > _MAX_DEPTH:
            raise ValueError("its braces are nested too deeply")
        while (token := _SPECIAL.search(text, self.end)) and token[0] not in ("{", "}"):
            self._add_text(text[self.end : token.start()])
            self.end = token.end()
            if token["choice"]:
                self._add_part(self._choice(text, token, depth))
            elif token["quoted"] or (token[0] == "#" and in_plural):
                self._add_part(token[0])
            else:
                self._add_text(token[0])
        if (token[0] if token else "") != "}" * bool(depth):
            raise ValueError("its braces do not match")
        self._add_text(text[self.end : token.start() if token else None])
        self.end = token.end() if token else len(text)

    def _add_text(self, text: str) -> None:
        self.line += "'" if text == "''" else text
        self._as_written += text

    def _add_part(self, part: str | _Choice) -> None:
        self._add_text(f"{{#{len(self._parts)}}}")
        self._parts.append(part)

    def _choice(self, text: str, head: regex.Match[str], depth: int) -> _Choice:
        branches = []
        in_plural = self._in_plural or head["kind"] != "select"
        number = regex.compile(rf"#|\{{\s*+{regex.escape(head['name'])}\s*+[,}}]")
        while start := _BRANCH.match(text, self.end):
            message = Message(text, start.end(), depth + 1, in_plural)
            shows_number = number.search(text, start.end(), message.end) is not None
            branches.append(_Branch(start[0], start[1], message, shows_number))
            self.end = message.end
        if not (branches and (tail := _END.match(text, self.end))):
            raise ValueError("a choice is not closed")
        self.end = tail.end()
        return _Choice(head[0], head["kind"], branches, tail[0])

    def _choices(self) -> Iterator[_Choice]:
        return (part for part in self._parts if isinstance(part, _Choice))

    def messages(self) -> Iterator["Message"]:
        """This one, and those of all branches in it."""
        yield self
        for choice in self._choices():
            for branch in choice.branches:
                yield from branch.message.messages()

    def doubts(self, language: str) -> list[str]:
        """Why a reviewer should look at its plurals in this language."""
        choices = (choice for message in self.messages() for choice in message._choices())
        return [doubt for choice in choices for doubt in choice.doubts(language) if doubt]

    def written(self, lines: Iterator[str], language: str) -> str:
        """The message with a new line for each of `messages`. A lacking form repeats `other`."""
        line = next(lines)
        parts = [
            part if isinstance(part, str) else _written(part, lines, language)
            for part in self._parts
        ]
        if line == self.line:
            return with_parts(self._as_written, parts, str)
        if self._in_plural:
            line = _NUMBER_SIGN.sub(f"{{#{len(parts)}}}", line)
            parts.append("'#'")
        # Java's MessageFormat needs every apostrophe doubled, so follow a source that does so.
        to_double = _WOULD_QUOTE if self.line == self._as_written else _APOSTROPHE
        return with_parts(line, parts, lambda text: to_double.sub("''", text))


def _written(choice: _Choice, lines: Iterator[str], language: str) -> str:
    text = choice.head
    for head, key, message, _ in choice.branches:
        branch = message.written(lines, language)
        for category in [*choice.lacks(language), key] if key == "other" else [key]:
            text += f"{head.replace(key, category)}{branch}}}"
    return text + choice.tail
