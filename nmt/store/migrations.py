"""Bringing the files of older releases up to date as they are opened.

No other module knows that a file was old. Each function leaves a current file as it is.
"""

import json
import shlex
from collections.abc import Iterable
from pathlib import Path

import regex
from pydantic import ValidationError

from nmt.config.request import FORMAT_VERSION, Values, flatten, keys_that, with_recipe_only_off
from nmt.config.section import Is
from nmt.store.paths import file_name, shareable_override
from nmt.store.typed_json import Content
from nmt.system.files import check_format_version, write_bytes
from nmt.text.hashed_lexicon import HashedLexicon
from nmt.text.lexicon import Lexicon

_ORIGIN = regex.compile(
    r"^( {4}(?:\S+ [\d,]+ pairs|fine-tuned|distilled) from )([^\r\n]+)", regex.M
)
_COMMAND = regex.compile(r"^ {4}(nmt train [^\r\n]+)", regex.M)
_WORD = regex.compile(r"""(?:'[^']*'|"[^"]*"|\S)+""")


def run_config(content: Content, path: Path) -> Values:
    """A run's config.yaml as flat settings."""
    values = flatten(content)
    version = values.pop("format_version", None)
    check_format_version(version, FORMAT_VERSION, path)
    if version > 1:
        return values
    if not (values.get("data.hub") or values.get("data.archive")):
        values["data.test_on_valid"] = False  # version 1 applied it only to a download
    # A run of version 1 read every variant of a language, and had no setting that it lacks.
    return {"data.merge_variants": True} | with_recipe_only_off(values)


def origin(content: Content) -> Content:
    """Without the key `readers`, version 1 comes from readers that misread some tables."""
    if content.get("format_version") == 1 and content.get("readers", 1) == 1:
        return content | {"pairs_may_differ": True}
    return content


def results(content: Content) -> Content:
    """The first results had no version."""
    return {"format_version": 1} | content


def checkpoint(state: Content) -> Content:
    """Version 1 had other names for three fields."""
    if state["format_version"] == 1:
        progress = state["progress"]
        progress["learning_rate"] = progress.pop("rate")
        progress["phase"] = progress.pop("leg")
        progress["phase"]["first_learning_rate"] = progress["phase"].pop("first_rate")
    return state


def model_config(content: Content) -> Content:
    """Version 1 only lacks keys, whose defaults describe its models."""
    return content | {"format_version": 2} if content.get("format_version") == 1 else content


def calibration(content: Content) -> Content:
    """Version 1 listed the corpus's words, where version 2 has their hashes."""
    if content.get("format_version") != 1:
        return content
    try:
        words = content.get("lexicon") and Lexicon.model_validate(content["lexicon"])
        directions = content.get("directions", {}).items()
        return content | {
            "format_version": 2,
            "lexicon": words and HashedLexicon.of(words),
            "directions": {name: calibration(inner) for name, inner in directions},
        }
    except (ValidationError, AttributeError):
        return content  # the reader then says what is damaged


def update_cards(paths: Iterable[Path]) -> None:
    """A card is shared as a file, so here the file itself is changed."""
    for path in filter(Path.exists, paths):
        if (updated := card(path.read_bytes())) != path.read_bytes():
            write_bytes(path, updated)


def card(content: bytes) -> bytes:
    """Version 1 wrote paths, which become file names. The user's own text stays."""
    text = content.decode(errors="surrogateescape")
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
