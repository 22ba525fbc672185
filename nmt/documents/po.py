"""gettext's PO and POT files.

polib and Babel tell no places, and write each entry anew. So the entries are found here, and Babel
quotes and wraps the new strings.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import regex
from babel.messages.pofile import normalize

from nmt.documents.document import Declared, Document, Unit, plain
from nmt.documents.edits import EditedText
from nmt.documents.plurals import PluralForms, are_guessed, source_of
from nmt.documents.source import Source, is_utf_8
from nmt.system.errors import UserError
from nmt.text.icu import GUESSED_FORMS

_STRING = r'"(?:[^"\\\n]++|\\[\\"abfnrtv0-7]|\\x[0-9A-Fa-f]{2})*+"'
_STRINGS = rf"(?:\s*+{_STRING})++"
_COMMENTS = r"(?:\s*+(?P<comment>#[^\n]*+))*+\s*+"
_ENTRY = regex.compile(
    rf"{_COMMENTS}(?P<keywords>(?:msgctxt{_STRINGS}\s*+)?msgid(?P<id>{_STRINGS})\s*+)"
    rf"(?:msgid_plural(?P<plural>{_STRINGS})(?:\s*+(?P<form>msgstr\s*+\[\d+\](?P<str>{_STRINGS})))++"
    rf"|(?P<form>msgstr(?P<str>{_STRINGS})))"
)
_READABLE = regex.compile(rf"(?:{_COMMENTS}msg(?:ctxt|id_plural|id){_STRINGS})*+{_COMMENTS}")
_CHARSET = regex.compile(rb"Content-Type:[^\n]{0,50}charset=(?!CHARSET)([\w-]+)", regex.IGNORECASE)
_NOTE = "# nmt: "
_CREDITS = {"translator-credits", "translator_credits", "Your names", "Your emails"}


def _unquoted(strings: str) -> str:
    """Python's escapes are those of C. A numbered one is a byte."""
    text = "".join(each[1:-1] for each in regex.findall(_STRING, strings))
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

    @cached_property
    def forms(self) -> list[str]:
        return list(map(_unquoted, self.found.captures("str")))

    @cached_property
    def comments(self) -> dict[tuple[int, int], str]:
        """By their places. What comes before an obsolete entry's last line is not this one's."""
        own: dict[tuple[int, int], str] = {}
        spans, texts = self.found.spans("comment"), self.found.captures("comment")
        for place, text in zip(spans, texts, strict=True):
            own[place] = text
            if text.startswith("#~"):
                own.clear()
        return own

    @property
    def is_fuzzy(self) -> bool:
        return any(each.startswith("#,") and "fuzzy" in each for each in self.comments.values())


class Catalogue:
    """A PO file's entries, for translating it or for training on it."""

    def __init__(self, source: Source) -> None:
        declared = found[1].decode() if (found := _CHARSET.search(source.content)) else None
        # gettext refuses a byte order mark.
        self.file = EditedText(source.text(declared).removeprefix("\ufeff"))
        entries = list(self._entries(source))
        self.header = next((each for each in entries if each.sources == [""]), None)
        self.entries = [each for each in entries if each.sources[0] not in ("", *_CREDITS)]

    def _entries(self, source: Source) -> Iterator[Entry]:
        text, end = self.file.text, 0
        while found := _ENTRY.match(text, end):
            yield Entry(found, self.file.line_of(found.start("id")))
            end = found.end()
        if not regex.fullmatch(_COMMENTS, text, pos=end):
            end = readable.end() if (readable := _READABLE.match(text, end)) else end
            reason = "a keyword or a quotation mark is missing, or an escape is wrong"
            raise source.malformed(self.file.line_of(end), "PO", reason)

    def field(self, name: str) -> str:
        found = _field(name).search(self.header.forms[0]) if self.header else None
        return found[1].strip() if found else ""

    @property
    def languages(self) -> list[Declared]:
        fields = {"source": "X-Source-Language", "target": "Language"}
        codes = {side: regex.split("[@.]", self.field(name))[0] for side, name in fields.items()}
        return [
            Declared(side, code)  # type: ignore[arg-type]
            for side, code in codes.items()
            if code not in ("", "C", "LANGUAGE")
        ]


def _field(name: str) -> regex.Pattern[str]:
    return regex.compile(rf"(?im)^{name}:(.*)$")


class Po(Document):
    def __init__(self, source: Source, target_lang: str) -> None:
        super().__init__(source, target_lang)
        self._catalogue = catalogue = Catalogue(source)
        self._file, self.languages = catalogue.file, catalogue.languages
        self._plurals = PluralForms.parse(catalogue.field("Plural-Forms"))
        self._units = [(entry, self._empty_forms(entry)) for entry in catalogue.entries]
        self.kept = sum(any(entry.forms) for entry in catalogue.entries)

    def _empty_forms(self, entry: Entry) -> dict[int, Unit]:
        sources, doubt = entry.sources, ""
        if len(sources) == 2:
            size, numbers = self._plural_numbers
            sources = [source_of(numbers[form], size, *sources) for form in range(size)]
            doubt = GUESSED_FORMS if are_guessed(numbers) else ""
        return {
            form: self.add([text], entry.line, is_message=True, doubt=doubt if form else "")
            for form, text in enumerate(sources)
            if not any(entry.forms[form : form + 1])
        }

    @cached_property
    def _plural_numbers(self) -> tuple[int, dict[int, list[int]]]:
        if not (plurals := self._plurals or PluralForms.of(self.target_lang)):
            raise UserError(
                f"the plural forms of {self.target_lang} are not known. Give them in the header "
                f"of {self.source}, as Plural-Forms."
            )
        try:
            return plurals.size, plurals.numbers()
        except ValueError:
            raise UserError(f"{self.source} has a wrong rule in its Plural-Forms.") from None

    def write(self) -> bytes:
        for entry, units in self._units:
            if units:
                self._fill(entry, units)
        self._complete_header()
        return self._file.write()

    def _set(self, start: int, end: int, text: str) -> None:
        self._file.replace(start, end, partial(str, text))

    def _fill(self, entry: Entry, units: dict[int, Unit]) -> None:
        """msgfmt refuses an entry that has only some of its forms."""
        is_filled = all(unit.translation is not None for unit in units.values())
        self._comment(entry, [note for unit in units.values() for note in unit.notes], is_filled)
        forms, is_plural = [*entry.found.captures("form")], len(entry.sources) == 2
        for number, unit in units.items():
            keyword = f"msgstr[{number}]" if is_plural else "msgstr"
            text = plain(unit.translation or []) if is_filled else ""
            forms[number : number + 1] = [f"{keyword} {_quoted(text)}"]
        if is_plural and not any(entry.forms):  # a template has two, whatever the language
            del forms[len(units) :]
        self._set(entry.found.starts("form")[0], entry.found.end(), "\n".join(forms))

    def _comment(self, entry: Entry, notes: list[str], is_filled: bool) -> None:
        """A translator's comments come first, then the flags, then the previous msgid."""
        comments, keywords = entry.comments, entry.found.start("keywords")
        first = next(iter(comments), (keywords, 0))[0]
        self._set(first, first, "".join(f"{_NOTE}{note}\n" for note in dict.fromkeys(notes)))
        for start, end in (place for place in comments if comments[place].startswith(_NOTE)):
            self._set(start, end + 1, "")
        if is_filled and not entry.is_fuzzy:
            flags = [start for (start, _), text in comments.items() if text.startswith("#,")]
            previous = [start for (start, _), text in comments.items() if text.startswith("#|")]
            place = flags[-1] + 2 if flags else [*previous, keywords][0]
            self._set(place, place, " fuzzy," if flags else "#, fuzzy\n")

    def _complete_header(self) -> None:
        catalogue, wanted = self._catalogue, dict[str, str]()
        if not any(each.side == "target" for each in self.languages):
            wanted["Language"] = self.target_lang.replace("-", "_")
        if not is_utf_8(catalogue.field("Content-Type").rpartition("=")[2]):
            wanted["Content-Type"] = "text/plain; charset=UTF-8"
        if not self._plurals and any(len(entry.sources) == 2 for entry in catalogue.entries):
            wanted["Plural-Forms"] = str(PluralForms.of(self.target_lang))
        text = catalogue.header.forms[0] if catalogue.header else ""
        for name, value in wanted.items():
            text, count = _field(name).subn(f"{name}: {value}", text)
            text += "" if count else "\n" * (text[-1:] not in "\n") + f"{name}: {value}\n"
        msgstr = 'msgstr ""' + "".join(f"\n{_quoted(line, 0)}" for line in text.splitlines(True))
        if not catalogue.header:
            self._file.prepend(f'msgid ""\n{msgstr}\n\n')
        elif wanted:
            self._set(*catalogue.header.found.span("form"), msgstr)


def _quoted(text: str, width: int = 76) -> str:
    quoted = normalize(text, width=width)
    return regex.sub(r"[\0-\x09\x0b-\x1f]", lambda found: f"\\{ord(found[0]):03o}", quoted)
