"""Plural forms: gettext's numbered ones, and CLDR's named ones."""

import gettext
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple, Self

import regex
from babel.messages.plurals import PLURALS

from nmt.text.icu import GUESSED_FORMS, doubt_about_one, numbers_of_one, plural_categories
from nmt.text.languages import base_language
from nmt.text.spans import find_spans

_HEADER = regex.compile(r"nplurals\s*=\s*(\d{1,2})\s*;\s*plural\s*=([^;]{1,500})")
_SIMPLE_RULES = {1: "0", 2: "(n != 1)"}


class PluralForms(NamedTuple):
    size: int
    rule: str  # an expression in C, from the number n to its form

    @classmethod
    def parse(cls, header: str) -> Self | None:
        """None for a template's `nplurals=INTEGER`."""
        match = _HEADER.search(header)
        return cls(int(match[1]), match[2].strip()) if match else None

    @classmethod
    def of(cls, language: str) -> Self | None:
        for code in (language.replace("-", "_"), base_language(language)):
            if code in PLURALS:
                return cls(*PLURALS[code])
        size = len(plural_categories(language))
        return cls(size, _SIMPLE_RULES[size]) if size in _SIMPLE_RULES else None

    def __str__(self) -> str:
        return f"nplurals={self.size}; plural={self.rule};"

    def numbers(self) -> dict[int, list[int]]:
        """The small numbers that take each form. A wrong rule raises a ValueError."""
        form_of = gettext.c2py(self.rule)
        numbers = defaultdict(list)
        try:
            for number in range(200):
                numbers[form_of(number)].append(number)
        except ArithmeticError as error:
            raise ValueError(error) from None
        return numbers


def doubt_about_form(form: int, numbers: dict[int, list[int]], singular: str, plural: str) -> str:
    """Why a reviewer should look at one of gettext's forms, if at all."""
    count = sum(map(bool, numbers.values()))
    if count > 1 and 1 in numbers[form]:
        return "" if _shows_number(singular, plural) else doubt_about_one(numbers[form])
    return GUESSED_FORMS if count > 2 else ""


def doubt_about_category(category: str, forms: Mapping[str, str], language: str) -> str:
    """The same for a named form. `forms` holds the source's texts, without any that was added."""
    if category not in forms:
        return GUESSED_FORMS
    if category != "one" or _shows_number(forms["one"], forms.get("other", "")):
        return ""
    return doubt_about_one(numbers_of_one(language))


def _shows_number(singular: str, plural: str) -> bool:
    in_singular, in_plural = (
        {span.text for span in find_spans(text) if span.kind == "variable"}
        for text in (singular, plural)
    )
    return len(in_singular) >= max(1, len(in_plural))


def source_of(numbers: list[int], size: int, singular: str, plural: str) -> str:
    """The text to translate for the form of these numbers.

    Where 0 or 21 takes the form of 1, a singular without %d, as "One file", would be wrong.
    """
    variables = [{span.text for span in find_spans(form)} for form in (singular, plural)]
    is_singular = size > 1 and 1 in numbers and (numbers == [1] or variables[0] >= variables[1])
    return singular if is_singular else plural
