"""Apostrophes in messages. To Java's MessageFormat each one is a quote, unless it is doubled."""

import regex

from nmt.text.icu import with_parts

_ARGUMENT = r"\{[^{}]*+(?:\{[^{}]*+\}[^{}]*+)*+\}"
_OUTSIDE_QUOTES = regex.compile(rf"''?|{_ARGUMENT}")
_INSIDE_QUOTES = regex.compile(r"''?|(?:\{\w*+\}|[{}])++")
_APOSTROPHE = regex.compile(rf"{_ARGUMENT}(*SKIP)(*FAIL)|'")
_IN_A_WORD = regex.compile(r"(?<=\p{L})'(?=\p{L})")
_CHOICE = regex.compile(r"\{\d++\s*+,\s*+choice\s*+,")
_BEFORE_AN_ARGUMENT = regex.compile(r"'(\{[^{}]++\})(')?")
_LONE = "The source has a single apostrophe, which Java takes for a quote. It should be doubled."
_LEFT = "The text inside its {…,choice,…} is not translated."


class JavaMessage:
    """`line` is its text as a reader sees it, with {#0}, {#1} and so on for quoted braces."""

    def __init__(self, message: str) -> None:
        self._message = message
        self._quoted = list[str]()
        self.has_lone_apostrophe = False
        pieces = list[str]()
        is_quoted = False
        end = 0
        while token := (_INSIDE_QUOTES if is_quoted else _OUTSIDE_QUOTES).search(message, end):
            pieces.append(message[end : token.start()])
            end = token.end()
            if token[0] == "''":
                pieces.append("'")
            elif token[0] == "'":
                is_quoted = not is_quoted
                if _IN_A_WORD.match(message, token.start()):
                    self.has_lone_apostrophe = True
                    pieces.append("'")
            elif is_quoted:
                pieces.append(f"{{#{len(self._quoted)}}}")
                self._quoted.append(f"'{token[0]}'")
            else:
                pieces.append(token[0])
        self.has_lone_apostrophe |= is_quoted
        self.line = "".join(pieces) + message[end:]

    @property
    def doubts(self) -> list[str]:
        return [_LONE] * self.has_lone_apostrophe + [_LEFT] * bool(_CHOICE.search(self.line))

    def restored(self, translation: str) -> str:
        if translation == self.line:
            return self._message
        if "''" not in self.line:  # a sentence from a memory has them doubled already
            translation = translation.replace("''", "'")
        return with_parts(translation, self._quoted, lambda text: _APOSTROPHE.sub("''", text))


def without_new_quotes(source: str, translation: str) -> str:
    """To ICU, l'{name} has no argument. Curly apostrophes mean the same to every program."""
    if "'" in source or "'{" not in translation:
        return translation
    return _BEFORE_AN_ARGUMENT.sub(_with_curly_quotes, translation)


def _with_curly_quotes(quoted: regex.Match[str]) -> str:
    return f"‘{quoted[1]}’" if quoted[2] else f"’{quoted[1]}"
