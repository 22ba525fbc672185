"""JSON with messages as its values: flat or nested, as in i18next and ARB."""

import json
from collections.abc import Iterator
from functools import partial
from typing import Any

import regex

from nmt.documents.document import Code, Declared, Document, Unit, spelt, with_codes
from nmt.documents.edits import EditedText
from nmt.documents.source import MAX_DEPTH, Source
from nmt.system.text_file import is_encodable

_STRING = regex.compile(r'"(?:[^"\\]++|\\.)*+"')
# One message's reference to another, in i18next and in Vue, and Chrome's $1.
_REFERENCE = regex.compile(r"\$t\([^()]{1,200}+\)|@(?:\.\w++)?:\w++(?:[.-]\w++)*+|\$\d\b")
_MESSAGE_KEYS = {"message", "defaultMessage"}
_KEYS_BESIDE_A_MESSAGE = {"description", "placeholders", "id", "meaning"}


class _Object(list[tuple[str, Any]]):
    """Its keys may repeat."""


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
        strings = zip(_STRING.finditer(file.text), self._strings(tree, "", True), strict=True)
        for found, (text, key, is_message) in strings:
            if key == "@@locale":
                self.languages.append(Declared("source", text))
                file.replace(*found.span(), partial(json.dumps, target_lang.replace("-", "_")))
            elif is_message:
                line = file.line_of(found.start())
                if not is_encodable(text):
                    raise source.malformed(line, "JSON", "it holds half of a surrogate pair")
                unit = self.add(_with_codes(text), line, is_message=True)
                file.replace(*found.span(), partial(self._written, unit))

    def write(self) -> bytes:
        return self._file.write()

    def _strings(
        self, value: Any, key: str, is_message: bool, depth: int = 0
    ) -> Iterator[tuple[str, str, bool]]:
        """Each string, with the key that it is the value of, and whether to translate it."""
        if depth > MAX_DEPTH:
            raise self.source.too_deep()
        if isinstance(value, str):
            yield value, key, is_message
        elif isinstance(value, _Object):
            keys = {key for key, _ in value}
            has_notes = keys & _MESSAGE_KEYS and keys <= _MESSAGE_KEYS | _KEYS_BESIDE_A_MESSAGE
            for key, each in value:
                is_note = has_notes and key not in _MESSAGE_KEYS
                is_data = key.startswith("@@") or key == "$schema"
                is_about = key.startswith("@") and (key[1:] in keys or key == "@metadata")
                yield key, "", False
                is_own = is_message and not (is_note or is_data or is_about)
                yield from self._strings(each, key, is_own, depth + 1)
        elif isinstance(value, list):
            for each in value:
                yield from self._strings(each, "", is_message, depth + 1)

    def _written(self, unit: Unit) -> str | None:
        text = unit.changed
        return json.dumps(spelt(text), ensure_ascii=self._is_escaped) if text else None


def _with_codes(message: str) -> Iterator[str | Code]:
    """In Vue, a bar stands between the forms of a plural."""
    for number, form in enumerate(regex.split(r"(?<= )\|(?= )", message)):
        yield from [Code("break", "|")] * bool(number) + with_codes(form, _REFERENCE)
