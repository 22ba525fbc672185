"""Tokens that are not ordinary words, such as `no_border`, `--force`, `mp3` and `dd/MM/yyyy`.

No list of syntaxes is ever complete, so this describes the ordinary words, and finds the rest.
A translation must have such a literal unchanged, or its line is flagged.
"""

import mimetypes
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

import regex

from nmt.text.languages import UNSPACED_LETTER

# Code is copied. Joined words, such as "input/output", may be either code or prose. A word with an
# access key, such as "_Open", is a label in a menu.
Form = Literal["code", "joined words", "access key"]


class LiteralToken(NamedTuple):
    start: int
    end: int
    text: str
    form: Form

    @property
    def signs(self) -> set[str]:
        """What sets it apart from a word: its symbols, 0 for digits, and A for an inner capital."""
        signs = set(_SYMBOL.findall(self.text))
        if _LETTER_AND_DIGIT.search(self.text):
            signs.add("0")
        if _INNER_CAPITAL.search(self.text):
            signs.add("A")
        return signs


_SYMBOL = regex.compile(r"[!#-&(-,./:-@\[-`{-~]")
_LETTER = regex.compile(r"\p{L}")
_LETTER_AND_DIGIT = regex.compile(r"\p{L}\d|\d\p{L}")
_INNER_CAPITAL = regex.compile(r"[^\P{Ll}ß]\p{Lu}")

# Korean particles follow a token without a space, as Chinese text does.
_IN_TOKEN = rf"(?:[^\W{UNSPACED_LETTER}\p{{Hangul}}]|[!#-/:-@\[-`{{-~’·])"
_TOKEN = regex.compile(rf"{_IN_TOKEN}++")
# Most text has none of these, and re finds that out quickly.
_SIGN_OF_A_LITERAL = re.compile(
    r"[#-&*+/<-@\[-`{-~]|\d[^\W\d]|[^\W\d]\d|[^\W\dA-ZÀ-Þ][A-ZÀ-Þ]|[!(),.:;][^\s\d]"
    r"|[^\s\d][!(),.:;]\d|\w\(|(?<!\w)-[^\s\d]|\b([A-Za-z])\1"
)
_OPENING = regex.compile(r"(?:[(\['’`,;]|(?<=\d )%|\.{2,}+(?!/)|[$#](?=\d))*+")
_CLOSING = regex.compile(r"(?r)(?:['’]s|(?:(?<!\.)-\p{Lu}\p{Ll}++)*+)[-.,;:!?)\]'’]*+")
# The value in "--output=FILE" is a word to translate.
_VALUE_IN_CAPITALS = regex.compile(r"(?<=^-.+?=)\p{Lu}{2,}+(?!_)(?:\W.*)?$")

_WORD = r"[\p{L}\p{M}\p{Join_Control}]++"
_JOINT = r"-++|['’·]|\.-|\.{2,}+|(?<=\d)[.,:/](?=\d)|(?<=\d)%-?"
_ENDING = r"\((?:i?e?[nrs]|e|innen)\)|[*:_/]-?in(?:nen)?"  # file(s), Lehrer*innen
_ORDINARY = regex.compile(
    rf"(?!-)(?:{_WORD}|\d++|{_JOINT})++(?:{_ENDING})?"
    rf"|(?:\p{{L}}\.|\p{{Lu}}\p{{Ll}}\.)+\p{{L}}\p{{Ll}}?+(?:\.?-{_WORD})*+"  # z.B., U.S.-made
    rf"|(?:[-+~<>=]?\d++[.,]?)++%?(?:-?{_WORD})*+"  # -5km
)
_CODE_IN_A_WORD = regex.compile(
    r"(?<![\p{L}\p{M}\d])(?!\d++\p{Ll}++(?!\w)|[1-9]\d*+[hx]\d++(?!\w)|\p{L}\p{Ll}++In(?:nen)?(?!\w))"
    r"(?=[\p{L}\p{M}\d]*?(?:\p{L}\d|\d\p{LC}|[^\P{Ll}ß]\p{Lu}))[\p{L}\p{M}\d]++(?:[-.]\d++)*+"
)
_PLAIN_WORD = r"(?:\p{L}[\p{Ll}\p{Lo}\p{M}]++|\p{Lu}{2,}+)"
_COMPOUND = rf"{_PLAIN_WORD}(?:['’-]{_WORD})*+"
_JOINED_WORDS = regex.compile(
    rf"[*+&/]?{_COMPOUND}(?:(?:-?[/,;:!?+|&>(]|\)|\.(?=\p{{Lu}}\p{{Ll}}|\d))"
    rf"(?:-?{_COMPOUND}|\d++|(?<=\+)\p{{Lu}}\d*+)(?:\)\d*+)?)*+[*+]?|-{_PLAIN_WORD}"
    rf"|\d[\d/]*[.,:/()]{_COMPOUND}\)?"
)
_OPERATOR = regex.compile(r"(?![&+/%$#]$|[-.,;:!?'’·()\[\]]+$)[\W_]++")
_ACCESS_KEY = regex.compile(
    r"(?:\p{Lu}\p{Ll}*+(?!&\p{Lu}))?[_&~]\p{L}\p{Ll}*+(?:['’-]\p{L}++)*+(?<=\p{L}.*\p{L})"
    rf"(?:{_ENDING})?"
)
_DIALOGUE_DASH = regex.compile(r"(?<=^\s*|[.!?…]\s)-(?=\p{Lu}(?:\p{Ll}|['’ ]))")
_KEY = re.compile(r"(?![A-Z][a-z]*_[a-z]+$)[A-Za-z][A-Za-z\d-]+(?:[._][A-Za-z][A-Za-z\d-]+)+")
_OTHER_ENDINGS = {".com", ".org", ".net", ".edu", ".gov", ".io", ".md", ".yml", ".yaml", ".docx"}
_ROOTED_PATH = regex.compile(r"/\w+/")

# A date's pattern has runs of one letter: "EEEE, MMMM d, yyyy".
_RUNS = r"(?<![\w'’])(?:(?:(?P<run>{0})(?P=run)++)++|(?P<one>{0}))(?![\w'’])"
_ANY_RUNS = _RUNS.replace(r"\w'’", "A-Za-z").format("[A-Za-z]")
_WHOLE_PATTERN = regex.compile(
    rf"(?=.*?(?:([A-Za-z])\1|[A-Za-z][/:.][A-Za-z][/:. ]))(?:{_ANY_RUNS}|(?<![a-z]{{2}}')"
    r"'[^']{0,20}+'|[-\s/:.,()年月日時时分秒년월일]){1,80}+"
)
_DATE_RUNS = _RUNS.format("[dDMyYhHmsSEJT]")
_PATTERN = regex.compile(rf"{_DATE_RUNS}(?:(?:[-/:. ]|, ){_DATE_RUNS}){{0,20}}+")
_LONGEST_WORD = 200


def find_literals(text: str) -> list[LiteralToken]:
    """The literals in order. NULs in the text stand for markup, which ends a token."""
    if not _SIGN_OF_A_LITERAL.search(text):
        return []
    stripped = text.strip()
    if len(stripped) <= _LONGEST_WORD and _WHOLE_PATTERN.fullmatch(stripped):
        start = text.index(stripped)
        return [LiteralToken(start, start + len(stripped), stripped, "code")]
    literals = [literal for token in _TOKEN.finditer(text) for literal in _in_token(token)]
    if not (patterns := [match for match in _PATTERN.finditer(text) if match["run"]]):
        return literals
    return _longest(
        [*(LiteralToken(*match.span(), match[0], "code") for match in patterns), *literals]
    )


def is_key(text: str) -> bool:
    """Whether the whole text is a name such as `button.save`, but no file's or domain's."""
    if not _KEY.fullmatch(text):
        return False
    ending = text[text.rfind(".") :].lower()
    return ending not in mimetypes.types_map and ending not in _OTHER_ENDINGS


def _in_token(token: regex.Match[str]) -> Iterator[LiteralToken]:
    if token[0].isalpha() and token[0][1:].islower():
        return
    start, end = _core(token)
    core = token.string[start:end]
    if len(core) > _LONGEST_WORD:
        if _SYMBOL.search(core) or _LETTER_AND_DIGIT.search(core):
            yield LiteralToken(start, end, core, "code")
    elif not _LETTER.search(core):
        if _OPERATOR.fullmatch(core):
            yield LiteralToken(start, end, core, "joined words")
    elif _ORDINARY.fullmatch(core):
        for code in _CODE_IN_A_WORD.finditer(core):
            yield LiteralToken(start + code.start(), start + code.end(), code[0], "code")
    elif _ACCESS_KEY.fullmatch(core):
        yield LiteralToken(start, end, core, "access key")
    elif _JOINED_WORDS.fullmatch(core) and not _ROOTED_PATH.match(core):
        yield LiteralToken(start, end, core, "joined words")
    else:
        yield LiteralToken(start, end, core, "code")


def _core(token: regex.Match[str]) -> tuple[int, int]:
    """Where the token starts and ends without the sentence's punctuation around it."""
    text = token.string
    start = _OPENING.match(text, *token.span()).end()  # type: ignore[union-attr]
    end = _CLOSING.match(text, start, token.end()).start()  # type: ignore[union-attr]
    follows_markup = text[start - 1 : start] == "\0" and text[start : start + 1] in ("-", "/", ":")
    if start < end and (follows_markup or _DIALOGUE_DASH.match(text, start)):
        start += 1
    if end - start <= _LONGEST_WORD and (value := _VALUE_IN_CAPITALS.search(text[start:end])):
        return start, start + value.start() - 2 * text[: start + value.start()].endswith("[=")
    while end < token.end() and _closes(text[end], text[start:end]):
        end += 1
    return start, end


def _closes(mark: str, core: str) -> bool:
    """Whether the mark belongs to the token, as in `print()`, `a[0]` and `:warning:`."""
    if opening := {")": "(", "]": "["}.get(mark):
        return len(core) <= _LONGEST_WORD and core.count(opening) > core.count(mark)
    return mark == ":" and core.startswith(":") and not core.endswith(":")


def _longest(literals: list[LiteralToken]) -> list[LiteralToken]:
    """Of those that overlap, the one that starts first, and then the longest."""
    kept: list[LiteralToken] = []
    for literal in sorted(literals, key=lambda literal: (literal.start, -literal.end)):
        if not kept or literal.start >= kept[-1].end:
            kept.append(literal)
    return kept
