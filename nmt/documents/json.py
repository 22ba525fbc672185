"""JSON with messages as its values: flat or nested, as in i18next and ARB."""

import json
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import regex

from nmt.documents.document import Code, Declared, Document, Unit, spelt, with_codes
from nmt.documents.edits import EditedText
from nmt.documents.json_plurals import Plurals
from nmt.documents.source import MAX_DEPTH, Source
from nmt.system.text_file import is_encodable

_STRING = regex.compile(r'"(?:[^"\\]++|\\.)*+"')
_SPACE_BEFORE = regex.compile(r"(?r)\n?[ \t]*")
# One message's reference to another, in i18next and in Vue, and Chrome's $1.
_REFERENCE = regex.compile(r"\$t\([^()]{1,200}+\)|@(?:\.\w++)?:\w++(?:[.-]\w++)*+|\$\d\b")
_MESSAGE_KEYS = {"message", "defaultMessage"}
_KEYS_BESIDE_A_MESSAGE = {"description", "placeholders", "id", "meaning"}


class _Object(list[tuple[str, Any]]):
    """Its keys may repeat."""


class _String(NamedTuple):
    text: str
    key: str = ""  # of which it is the value
    is_message: bool = False
    plurals: Plurals | None = None  # of the object that holds it


class Json(Document):
    def __init__(self, source: Source, target_lang: str) -> None:
        super().__init__(source, target_lang)
        self._file = file = EditedText(source.text())
        try:
            tree = json.loads(file.text, object_pairs_hook=_Object, parse_int=float)
        except json.JSONDecodeError as error:
            raise source.malformed(error.lineno, "JSON", error.msg.lower()) from None
        except RecursionError:
            raise source.too_deep() from None
        self._is_escaped = file.text.isascii() and "\\u" in file.text
        # The parser tells no places, but it meets the strings in the order of the text.
        places = [string.span() for string in _STRING.finditer(file.text)]
        for number, string in enumerate(self._strings(tree, "", True)):
            if string.key == "@@locale":
                self.languages.append(Declared("source", string.text))
                file.replace(*places[number], partial(json.dumps, target_lang.replace("-", "_")))
            elif string.is_message:
                self._read(string, places[number], places[number - 1])

    def _read(self, string: _String, place: tuple[int, int], key_place: tuple[int, int]) -> None:
        file = self._file
        plurals = string.plurals
        line = file.line_of(place[0])
        for key, text, doubt in plurals.added.get(string.key, []) if plurals else []:
            colon = file.text[key_place[1] : place[0]]
            indent = _SPACE_BEFORE.match(file.text, 0, key_place[0])
            assert indent
            member = partial(self._member, key, colon, self._message(text, line, doubt), indent[0])
            file.replace(key_place[0], key_place[0], member)
        doubt = plurals.doubts.get(string.key, "") if plurals else ""
        file.replace(*place, partial(self._written, self._message(string.text, line, doubt)))

    def _message(self, text: str, line: int, doubt: str) -> Unit:
        if not is_encodable(text):
            raise self.source.malformed(line, "JSON", "it holds half of a surrogate pair")
        return self.add(_with_codes(text), line, is_message=True, doubt=doubt, quoting="unknown")

    def write(self) -> bytes:
        return self._file.write()

    def _strings(
        self,
        value: Any,
        key: str,
        is_message: bool,
        depth: int = 0,
        plurals: Plurals | None = None,
    ) -> Iterator[_String]:
        if depth > MAX_DEPTH:
            raise self.source.too_deep()
        if isinstance(value, str):
            yield _String(value, key, is_message, plurals)
        elif isinstance(value, _Object):
            keys = {key for key, _ in value}
            has_notes = keys & _MESSAGE_KEYS and keys <= _MESSAGE_KEYS | _KEYS_BESIDE_A_MESSAGE
            plurals = Plurals(dict(value), self.target_lang)
            for key, member in value:
                is_note = has_notes and key not in _MESSAGE_KEYS
                is_data = key.startswith("@@") or key == "$schema"
                is_about = key.startswith("@") and (key[1:] in keys or key == "@metadata")
                yield _String(key)
                is_text = is_message and not (is_note or is_data or is_about)
                yield from self._strings(member, key, is_text, depth + 1, plurals)
        elif isinstance(value, list):
            for member in value:
                yield from self._strings(member, "", is_message, depth + 1)

    def _written(self, unit: Unit) -> str | None:
        return self._quoted(spelt(unit.changed)) if unit.changed else None

    def _member(self, key: str, colon: str, unit: Unit, indent: str) -> str:
        value = self._quoted(spelt(unit.translation or unit.text))
        return f"{self._quoted(key)}{colon}{value},{indent}"

    def _quoted(self, text: str) -> str:
        return json.dumps(text, ensure_ascii=self._is_escaped)


def _with_codes(message: str) -> Iterator[str | Code]:
    """In Vue, a bar stands between the forms of a plural."""
    for number, form in enumerate(regex.split(r"(?<= )\|(?= )", message)):
        yield from [Code("break", "|")] * bool(number) + with_codes(form, _REFERENCE)
