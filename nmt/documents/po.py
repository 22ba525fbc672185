"""gettext's PO and POT files. Empty entries are filled, and marked as fuzzy."""

from functools import cached_property

import regex

from nmt.documents.document import Declared, Document, Draft, Quoting, Unit, is_template, plain
from nmt.documents.plurals import PluralForms, doubt_about_form, source_of
from nmt.documents.po_catalogue import NOTE, Catalogue, Entry, quoted
from nmt.documents.po_merge import merged
from nmt.documents.source import Source, is_utf_8
from nmt.system.errors import UserError
from nmt.text.languages import is_same_language

_MAX_LENGTH = regex.compile(r"\bmax-length:(\d{1,9})\b")  # Weblate's flag


class Po(Document):
    def __init__(self, source: Source, target_lang: str, earlier: Source | None = None) -> None:
        """The translations of an `earlier` output are kept."""
        super().__init__(source, target_lang)
        original = Catalogue(source)
        self.languages = original.languages
        catalogue = self._towards_target(original)
        if earlier:
            catalogue, self.merge = merged(catalogue, Catalogue(earlier), target_lang)
        for entry, in_source in zip(catalogue.entries, original.entries, strict=True):
            entry.line = in_source.line
        self._catalogue = catalogue
        self._plurals = PluralForms.parse(catalogue.field("Plural-Forms"))
        self._units = [(entry, self._empty_forms(entry)) for entry in catalogue.entries]
        self.kept = sum(any(entry.forms) for entry in catalogue.entries)
        for entry, units in self._units:
            notes = [text[len(NOTE) :] for text in entry.comments.values() if text.startswith(NOTE)]
            if notes and entry.is_fuzzy and not units:
                self.drafts.append(Draft(entry.line, entry.sources[0], entry.forms[0], notes))

    def _towards_target(self, catalogue: Catalogue) -> Catalogue:
        """Another language stays declared only if the file has translations into it."""
        codes = dict(catalogue.languages)
        if is_same_language(declared := codes.get("target", self.target_lang), self.target_lang):
            return catalogue
        filled = [entry for entry in catalogue.entries if any(entry.forms)]
        if any(entry.forms != entry.sources for entry in filled):
            return catalogue
        source_lang = codes.get("source", "en")  # by custom
        if is_template(source_lang, declared):
            self.languages = [Declared("source", source_lang)]
            for entry in filled:
                for span in entry.found.spans("str"):
                    catalogue.replace(*span, ' ""')
        elif filled:
            return catalogue
        plurals = PluralForms.of(self.target_lang)
        catalogue.set_fields({"Language": "", "Plural-Forms": str(plurals or "")})
        return catalogue.edited()

    def _empty_forms(self, entry: Entry) -> dict[int, Unit]:
        sources = entry.sources
        doubts = [""]
        if len(sources) == 2:
            size, numbers = self._plural_numbers
            doubts = [doubt_about_form(form, numbers, *sources) for form in range(size)]
            sources = [source_of(numbers[form], size, *sources) for form in range(size)]
        limit = _MAX_LENGTH.search(" ".join(entry.flags))
        return {
            form: self.add(
                [text],
                entry.line,
                is_message=True,
                doubt=doubts[form],
                context=entry.context,
                quoting=_quoting(entry.flags),
                max_characters=int(limit[1]) if limit else None,
            )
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
        return self._catalogue.file.write()

    def _fill(self, entry: Entry, units: dict[int, Unit]) -> None:
        """msgfmt refuses an entry that has only some of its forms."""
        is_filled = all(unit.translation is not None for unit in units.values())
        self._comment(entry, [note for unit in units.values() for note in unit.notes], is_filled)
        forms = [*entry.found.captures("form")]
        is_plural = len(entry.sources) == 2
        for number, unit in units.items():
            keyword = f"msgstr[{number}]" if is_plural else "msgstr"
            text = plain(unit.translation or []) if is_filled else ""
            forms[number : number + 1] = [f"{keyword} {quoted(text)}"]
        if is_plural and not any(entry.forms):  # a template has two, whatever the language
            del forms[len(units) :]
        self._catalogue.replace(entry.start_of_forms, entry.found.end(), "\n".join(forms))

    def _comment(self, entry: Entry, notes: list[str], is_filled: bool) -> None:
        """A translator's comments come first, then the flags, then the previous msgid."""
        comments = entry.comments
        keywords = entry.found.start("keywords")
        lines = "".join(f"{NOTE}{note}\n" for note in dict.fromkeys(notes))
        self._catalogue.replace(entry.start, entry.start, lines)
        for start, end in (place for place in comments if comments[place].startswith(NOTE)):
            self._catalogue.replace(start, end + 1, "")
        if is_filled and not entry.is_fuzzy:
            flags = [start for (start, _), text in comments.items() if text.startswith("#,")]
            previous = [start for (start, _), text in comments.items() if text.startswith("#|")]
            place = flags[-1] + 2 if flags else [*previous, keywords][0]
            self._catalogue.replace(place, place, " fuzzy," if flags else "#, fuzzy\n")

    def _complete_header(self) -> None:
        catalogue = self._catalogue
        wanted = dict[str, str]()
        if "target" not in dict(catalogue.languages):
            wanted["Language"] = self.target_lang.replace("-", "_")
        if not is_utf_8(catalogue.field("Content-Type").rpartition("=")[2]):
            wanted["Content-Type"] = "text/plain; charset=UTF-8"
        if not self._plurals and any(len(entry.sources) == 2 for entry in catalogue.entries):
            wanted["Plural-Forms"] = str(PluralForms.of(self.target_lang))
        catalogue.set_fields(wanted)


def _quoting(flags: list[str]) -> Quoting:
    if "java-format" in flags:
        return "java"
    return "unknown" if any(flag.startswith("icu") for flag in flags) else "none"
