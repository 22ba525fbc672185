"""Android's string resources: strings, arrays and plurals."""

import copy

import regex
from lxml import etree

from nmt.documents.document import Code, Declared, Document, Text, Unit, merged, plain
from nmt.documents.plurals import doubt_about_category
from nmt.documents.source import Source
from nmt.documents.xml_tree import (
    Element,
    XmlFile,
    children,
    fill,
    inherited,
    insert_before,
    name_of,
    text_of,
)
from nmt.system.text_file import is_encodable
from nmt.text.icu import plural_categories

_LOCALE = "{http://schemas.android.com/tools}locale"
# A reference, a colour or a size
_REFERENCE = regex.compile(r"\s*+[@?][*+]?[\w.:]++(?:/[\w.]++)?\s*+|#\w++|[\d.]++[a-z]{2}")
_SPECIAL = regex.compile(r'(?s)\\u(?P<hex>[0-9A-Fa-f]{4})|\\(?P<escaped>.)|"|[ \t\r\n]++')
# In a comment before a string
_CHAR_LIMIT = regex.compile(r"(?i)\[CHAR[ _]LIMIT ?[=:] ?(\d{1,9})\]")
_TO_ESCAPE = regex.compile(r"""[\\'"\0-\x1f]|(?<= ) """)
_ESCAPES = {"\n": "\\n", "\t": "\\t", "\\": "\\\\", "'": "\\'", '"': '\\"'}


class Android(Document):
    def __init__(self, source: Source, target_lang: str) -> None:
        super().__init__(source, target_lang)
        self._file = XmlFile(source)
        self._strings = list[tuple[Element, Unit]]()
        root = self._file.root
        if name_of(root) != "resources":
            raise source.malformed(
                root.sourceline, "Android strings", "its root is not <resources>"
            )
        if locale := root.get(_LOCALE):
            self.languages.append(Declared("source", locale))
            root.set(_LOCALE, target_lang)
        for resource in children(root, "string", "item", "string-array", "array", "plurals"):
            is_other = name_of(resource) == "item" and resource.get("type") != "string"
            if is_other or inherited(resource, "translatable") == "false":
                continue
            doubts = self._add_plural_forms(resource) if name_of(resource) == "plurals" else {}
            is_single = name_of(resource) in ("string", "item")
            for string in [resource] if is_single else children(resource, "item"):
                is_reference = _REFERENCE.fullmatch(string.text or "") and not len(string)
                if string.get("translatable") != "false" and not is_reference:
                    self._read(string, doubts.get(string, ""), _char_limit(resource))

    def _add_plural_forms(self, plurals: Element) -> dict[Element, str]:
        """Return why each form should be reviewed."""
        forms = {item.get("quantity"): item for item in children(plurals, "item")}
        texts = {category: "".join(item.itertext()) for category, item in forms.items()}
        for category in plural_categories(self.target_lang):
            if category not in forms and "other" in forms:
                forms[category] = copy.deepcopy(forms["other"])
                forms[category].set("quantity", category)
                insert_before(forms["other"], forms[category])
        return {
            item: doubt_about_category(category, texts, self.target_lang)
            for category, item in forms.items()
        }

    def _read(self, element: Element, doubt: str, max_characters: int | None) -> None:
        text = _unescaped(merged(text_of(element, _code_for)))
        if not is_encodable(plain(text)):
            raise self.source.malformed(element.sourceline, "XML", "half of a surrogate pair")
        unit = self.add(
            text,
            element.sourceline,
            is_message=True,
            doubt=doubt,
            quoting="unknown",
            max_characters=max_characters,
        )
        self._strings.append((element, unit))

    def write(self) -> bytes:
        for element, unit in self._strings:
            if unit.changed:
                text = _escaped(unit.changed)
                is_cdata = b"<![CDATA[" in etree.tostring(element, with_tail=False)
                fill(element, text)
                if is_cdata and not len(element) and "]]>" not in element.text:
                    element.text = etree.CDATA(element.text)
        return self._file.write()


def _char_limit(resource: Element) -> int | None:
    comment = resource.getprevious()
    is_comment = comment is not None and comment.tag is etree.Comment
    limit = _CHAR_LIMIT.search(comment.text or "") if is_comment else None
    return int(limit[1]) if limit else None


def _code_for(element: Element) -> Code | None:
    """<xliff:g> holds what must not be translated."""
    if name_of(element) == "br":
        return Code("break", element)
    return Code("word", element) if name_of(element) == "g" else None


def _unescaped(text: Text) -> Text:
    """Outside of double quotes, any run of space is one space, and none at the ends."""
    is_quoted = False

    def read(match: regex.Match[str]) -> str:
        nonlocal is_quoted
        if match["hex"]:
            return chr(int(match["hex"], 16))
        if match["escaped"]:
            return {"n": "\n", "t": "\t"}.get(match["escaped"], match["escaped"])
        if match[0] == '"':
            is_quoted = not is_quoted
            return ""
        is_first = match.start() == 0
        is_last = match.end() == len(match.string)
        is_outer = (is_first and number == 0) or (is_last and number == len(text) - 1)
        return match[0] if is_quoted else "" if is_outer else " "

    parts = Text()
    for number, part in enumerate(text):  # noqa: B007 (`read` uses it)
        if isinstance(part, str):  # two escapes may be the halves of one character
            halves = _SPECIAL.sub(read, part).encode("utf-16-le", "surrogatepass")
            part = halves.decode("utf-16-le", "surrogatepass")
        parts.append(part)
    return parts


def _escaped(text: Text) -> Text:
    def written(match: regex.Match[str]) -> str:
        return _ESCAPES.get(match[0]) or f"\\u{ord(match[0]):04X}"

    parts = [_TO_ESCAPE.sub(written, part) if isinstance(part, str) else part for part in text]
    if isinstance(parts[0], str):
        parts[0] = regex.sub(r"\A[@?]", r"\\\g<0>", regex.sub(r"\A ", written, parts[0]))
    if isinstance(parts[-1], str):
        parts[-1] = regex.sub(r" \Z", written, parts[-1])
    return parts
