"""Keeping the user's paths out of a model's card, which is shared with the model."""

import json
import shlex
from pathlib import PureWindowsPath
from urllib.parse import urlsplit

import regex

from nmt.config.request import keys_that
from nmt.config.section import Is

_ORIGIN = regex.compile(
    r"^( {4}(?:\S+ [\d,]+ pairs|fine-tuned|distilled) from )([^\r\n]+)", regex.M
)
_COMMAND = regex.compile(r"^ {4}(nmt train [^\r\n]+)", regex.M)
_WORD = regex.compile(r"""(?:'[^']*'|"[^"]*"|\S)+""")


def file_name(place: str) -> str:
    """The last part of an absolute path or a URL. A Hub data set's id stays whole."""
    if regex.match(r"\w\w+://", place):
        place = urlsplit(place).path or "/"
    path = PureWindowsPath(place)  # it splits at both kinds of slash
    return path.name if path.root else place


def shareable_override(key: str, value: object) -> str:
    """A setting as `key=value`, with file names in place of paths."""
    if key in keys_that(Is.PATH | Is.PATH_OR_URL):
        if isinstance(value, list):
            value = [file_name(str(place)) for place in value]
        elif isinstance(value, str):
            value = file_name(value)
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return f"{key}={text}"


def without_paths(card: bytes) -> bytes:
    """A card with file names in place of the paths that nmt wrote. The user's own text stays."""
    text = card.decode(errors="surrogateescape")
    text = _ORIGIN.sub(lambda line: line[1] + file_name(line[2]), text)
    text = _COMMAND.sub(lambda line: "    " + _WORD.sub(_shareable_word, line[1]), text)
    return text.encode(errors="surrogateescape")


def _shareable_word(word: regex.Match[str]) -> str:
    if word[0].lstrip("'").partition("=")[0] not in keys_that(Is.PATH | Is.PATH_OR_URL):
        return word[0]
    try:
        key, _, text = shlex.split(word[0])[0].partition("=")
        value = json.loads(text) if text.startswith('["') else text
    except ValueError:  # the user has edited the command
        return ""
    return shlex.quote(shareable_override(key, value))
