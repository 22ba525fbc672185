"""Plurals whose forms are keys of a JSON object: i18next's `dog_one`, or a plain `one`."""

from collections.abc import Mapping
from typing import NamedTuple

from nmt.documents.plurals import PluralForms, doubt_about_category, doubt_about_form, source_of
from nmt.text.icu import CATEGORIES, GUESSED_FORMS, plural_categories


class AddedForm(NamedTuple):
    key: str
    source: str
    doubt: str


class Plurals:
    def __init__(self, members: Mapping[str, object], language: str) -> None:
        self.added = dict[str, list[AddedForm]]()  # by the key before which they go
        self.doubts = dict[str, str]()  # about forms that the object has
        self._members = members
        self._language = language
        texts = {key: text for key, text in members.items() if isinstance(text, str)}
        for key in texts:
            if key == "other" or key.endswith("_other"):
                self._add_named(key.removesuffix("other"), texts)
            elif key.endswith("_plural") and key.removesuffix("_plural") in texts:
                self._add_numbered(key.removesuffix("_plural"), texts)

    def _add_named(self, stem: str, texts: Mapping[str, str]) -> None:
        forms = {name: texts[stem + name] for name in CATEGORIES if stem + name in texts}
        if len(forms) == 1 and not (stem and "{{count" in forms["other"]):
            return  # such as gender_other
        if not stem and len(forms) < len(self._members):
            return  # such as a list of answers
        is_ordinal = stem.endswith("_ordinal_")
        self.added[f"{stem}other"] = [
            AddedForm(stem + name, forms["other"], GUESSED_FORMS)
            for name in plural_categories(self._language, is_ordinal)
            if stem + name not in self._members
        ]
        if "one" in forms and not is_ordinal:
            self.doubts[f"{stem}one"] = doubt_about_category("one", forms, self._language)

    def _add_numbered(self, key: str, texts: Mapping[str, str]) -> None:
        """Before its version 21, i18next numbered the forms of a language that has not two."""
        if not (plurals := PluralForms.of(self._language)):
            return
        numbers = plurals.numbers()
        sources = texts[key], texts[f"{key}_plural"]
        if plurals.size == 2:
            self.doubts[key] = doubt_about_form(0, numbers, *sources)
            return
        self.added[f"{key}_plural"] = [
            AddedForm(
                f"{key}_{form}",
                source_of(numbers[form], plurals.size, *sources),
                doubt_about_form(form, numbers, *sources),
            )
            for form in range(plurals.size)
            if f"{key}_{form}" not in self._members
        ]
