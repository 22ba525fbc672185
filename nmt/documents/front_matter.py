"""The titles and descriptions among the settings at the top of a Markdown file."""

import json
import tomllib
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import regex
import yaml

from nmt.documents.document import Document, plain
from nmt.documents.edits import EditedText
from nmt.documents.markdown_parser import MAX_DEPTH
from nmt.system.console import log

_KEYS = "title subtitle linkTitle sidebar_label sidebarTitle description summary excerpt abstract"
_KEY = regex.compile(_KEYS.replace(" ", "|"), regex.IGNORECASE)
_TOML_SETTING = regex.compile(
    r"""(?m)^[ \t]*+(?P<key>[\w.-]++)[ \t]*+=[ \t]*+(?P<value>"{3}(?:[^\\]|\\[\s\S])*?"{3}"""
    r"""|'{3}[\s\S]*?'{3}|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')"""
)
_FLOW_STARTS = yaml.FlowMappingStartToken, yaml.FlowSequenceStartToken
_FLOW_ENDS = yaml.FlowMappingEndToken, yaml.FlowSequenceEndToken
_NOT_PRINTABLE = regex.compile(r"[\x7f-\x9f\u2028\u2029]")


def read_yaml(document: Document, file: EditedText, start: int, end: int) -> None:
    """Only tokens are read, so no alias is expanded and no object is made."""
    values = list[tuple[yaml.ScalarToken, bool]]()
    recent = list[yaml.Token]()
    depth = 0  # in brackets and braces
    try:
        for token in yaml.scan(file.text[start:end]):
            depth += isinstance(token, _FLOW_STARTS) - isinstance(token, _FLOW_ENDS)
            if depth > MAX_DEPTH:
                raise document.source.too_deep(MAX_DEPTH)
            match [*recent, token]:
                case [yaml.ScalarToken(value=key), yaml.ValueToken(), yaml.ScalarToken() as scalar]:
                    if _KEY.fullmatch(key) and (scalar.style or _is_plain_text(scalar.value)):
                        values.append((scalar, depth > 0))
            if not isinstance(token, yaml.AnchorToken):
                recent = [*recent[-1:], token]
    except yaml.YAMLError:
        log.warning(f"The front matter of {document.source} is not YAML, and is not translated.")
        return
    for token, is_in_flow in values:
        assert token.start_mark and token.end_mark  # the scanner marks every token
        first = start + token.start_mark.index
        last = first + len(file.text[first : start + token.end_mark.index].rstrip())
        spell = partial(_as_yaml, '"' if is_in_flow else token.style)
        _add(document, file, token.value, (first, last), spell)


def read_toml(document: Document, file: EditedText, start: int, end: int) -> None:
    for setting in _TOML_SETTING.finditer(file.text, start, end):
        if _KEY.fullmatch(setting["key"].rpartition(".")[2]):
            with suppress(tomllib.TOMLDecodeError):
                value = tomllib.loads(f"value = {setting['value']}")["value"]
                _add(document, file, value, setting.span("value"), _double_quoted)


def _add(
    document: Document,
    file: EditedText,
    value: str,
    place: tuple[int, int],
    spell: Callable[[str], str],
) -> None:
    unit = document.add([value.strip()], file.line_of(place[0]))
    file.replace(*place, lambda: spell(plain(unit.changed)) if unit.changed else None)


def _is_plain_text(text: str) -> bool:
    """Whether YAML reads this, without quotes, as a string, and not as `null` or `true`."""
    resolver = yaml.resolver.Resolver()
    return resolver.resolve(yaml.ScalarNode, text, (True, False)) == resolver.DEFAULT_SCALAR_TAG


def _as_yaml(style: str | None, text: str) -> str:
    """Keep the source's quotes, or its lack of them, where they can hold the text."""
    if text.isprintable() and style == "'":
        return "'" + text.replace("'", "''") + "'"
    is_safe = text.isprintable() and text[0].isalnum() and not regex.search(r":(?: |$)| #", text)
    return text if style is None and is_safe and _is_plain_text(text) else _double_quoted(text)


def _double_quoted(text: str) -> str:
    """JSON's strings are YAML's and TOML's too."""
    quoted = json.dumps(text, ensure_ascii=False)
    return _NOT_PRINTABLE.sub(lambda sign: f"\\u{ord(sign[0]):04x}", quoted)
