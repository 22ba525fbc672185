"""The entries of gettext's PO and POT files.

polib and Babel tell no places, and write each entry anew. So the entries are found here, and Babel
quotes and wraps the new strings.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial

import regex
from babel.messages.pofile import normalize

from nmt.documents.document import Declared
from nmt.documents.edits import EditedText
from nmt.documents.source import Source

NOTE = "# nmt: "

_STRING = r'"(?:[^"\\\n]++|\\[\\"abfnrtv0-7]|\\x[0-9A-Fa-f]{2})*+"'
_STRINGS = rf"(?:\s*+{_STRING})++"
_COMMENTS = r"(?:\s*+(?P<comment>#[^\n]*+))*+\s*+"
_ENTRY = regex.compile(
    rf"{_COMMENTS}(?P<keywords>(?:msgctxt(?P<context>{_STRINGS})\s*+)?"
    rf"msgid(?P<id>{_STRINGS})\s*+)"
    rf"(?:msgid_plural(?P<plural>{_STRINGS})(?:\s*+(?P<form>msgstr\s*+\[\d+\](?P<str>{_STRINGS})))++"
    rf"|(?P<form>msgstr(?P<str>{_STRINGS})))"
)
_READABLE = regex.compile(rf"(?:{_COMMENTS}msg(?:ctxt|id_plural|id){_STRINGS})*+{_COMMENTS}")
_CHARSET = regex.compile(rb"Content-Type:[^\n]{0,50}charset=(?!CHARSET)([\w-]+)", regex.IGNORECASE)
_CREDITS = {"translator-credits", "translator_credits", "Your names", "Your emails"}


def _unquoted(strings: str) -> str:
    """Python's escapes are those of C. A numbered one is a byte."""
    text = "".join(quoted[1:-1] for quoted in regex.findall(_STRING, strings))
    as_bytes = text.encode().decode("unicode_escape").encode("latin-1", "replace")
    return as_bytes.decode(errors="replace")


@dataclass
class Entry:
    found: regex.Match[str]
    line: int

    @cached_property
    def sources(self) -> list[str]:
        """The msgid, and the plural if there is one."""
        return list(map(_unquoted, self.found.captures("id") + self.found.captures("plural")))

    @property
    def context(self) -> str | None:
        return _unquoted(self.found["context"]) if self.found["context"] else None

    @property
    def key(self) -> tuple[str | None, str]:
        """What gettext looks it up by."""
        return self.context, self.sources[0]

    @cached_property
    def forms(self) -> list[str]:
        return list(map(_unquoted, self.found.captures("str")))

    @cached_property
    def comments(self) -> dict[tuple[int, int], str]:
        """By their places. What comes before an obsolete entry's last line is not this one's."""
        new_texts: dict[tuple[int, int], str] = {}
        spans = self.found.spans("comment")
        texts = self.found.captures("comment")
        for place, text in zip(spans, texts, strict=True):
            new_texts[place] = text
            if text.startswith("#~"):
                new_texts.clear()
        return new_texts

    def comments_with(self, marks: str) -> list[str]:
        """Those of some kinds, such as "." for the programmer's and ":" for the references."""
        return [text for text in self.comments.values() if text[1:2] and text[1] in marks]

    @property
    def translator_comments(self) -> list[str]:
        return [text for text in self.comments.values() if is_translator_comment(text)]

    @property
    def flags(self) -> list[str]:
        flags = (flag for text in self.comments_with(",") for flag in text[2:].split(","))
        return [flag.strip() for flag in flags if flag.strip()]

    @property
    def is_fuzzy(self) -> bool:
        return "fuzzy" in self.flags

    @property
    def start(self) -> int:
        return next(iter(self.comments), self.found.span("keywords"))[0]

    @property
    def start_of_forms(self) -> int:
        return self.found.starts("form")[0]


def is_translator_comment(line: str) -> bool:
    return line.startswith("#") and not line.startswith(("#.", "#:", "#,", "#|", "#~"))


class Catalogue:
    """A PO file's entries, for translating it or for training on it."""

    def __init__(self, source: Source, text: str | None = None) -> None:
        """`text` is the file's after some edits."""
        if text is None:
            charset = _CHARSET.search(source.content)
            text = source.text(charset[1].decode() if charset else None)
        self.source = source
        self.file = EditedText(text.removeprefix("\ufeff"))  # gettext refuses a byte order mark
        entries = list(self._entries(source))
        self.header = next((entry for entry in entries if entry.key == (None, "")), None)
        self.with_credits = [entry for entry in entries if entry is not self.header]
        self.entries = [entry for entry in entries if entry.sources[0] not in ("", *_CREDITS)]

    def replace(self, start: int, end: int, text: str) -> None:
        self.file.replace(start, end, partial(str, text))

    def edited(self) -> "Catalogue":
        """A new catalogue with the edits made."""
        return Catalogue(self.source, self.file.write().decode())

    def set_fields(self, values: Mapping[str, str]) -> None:
        """Edit the header, or add one."""
        text = self.header.forms[0] if self.header else ""
        for name, value in values.items():
            line = f"{name}: {value}"
            text, count = _field(name).subn(line.replace("\\", "\\\\"), text)
            text += "" if count else "\n" * (text[-1:] not in "\n") + f"{line}\n"
        msgstr = 'msgstr ""' + "".join(f"\n{quoted(line, 0)}" for line in text.splitlines(True))
        if not self.header:
            self.file.prepend(f'msgid ""\n{msgstr}\n\n')
        elif values:
            self.replace(*self.header.found.span("form"), msgstr)

    def _entries(self, source: Source) -> Iterator[Entry]:
        text = self.file.text
        end = 0
        while match := _ENTRY.match(text, end):
            yield Entry(match, self.file.line_of(match.start("id")))
            end = match.end()
        if not regex.fullmatch(_COMMENTS, text, pos=end):
            end = readable.end() if (readable := _READABLE.match(text, end)) else end
            reason = "a keyword or a quotation mark is missing, or an escape is wrong"
            raise source.malformed(self.file.line_of(end), "PO", reason)

    def field(self, name: str) -> str:
        match = _field(name).search(self.header.forms[0]) if self.header else None
        return match[1].strip() if match else ""

    @property
    def languages(self) -> list[Declared]:
        fields = {"source": "X-Source-Language", "target": "Language"}
        codes = {side: regex.sub(r"\.[^@]*", "", self.field(name)) for side, name in fields.items()}
        return [
            Declared(side, code)  # type: ignore[arg-type]
            for side, code in codes.items()
            if code not in ("", "C", "LANGUAGE")
        ]


def _field(name: str) -> regex.Pattern[str]:
    return regex.compile(rf"(?im)^{name}:(.*)$")


def quoted(text: str, width: int = 76) -> str:
    strings = normalize(text, width=width)
    return regex.sub(r"[\0-\x09\x0b-\x1f]", lambda control: f"\\{ord(control[0]):03o}", strings)
