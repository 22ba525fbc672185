"""The plural forms of gettext, which PO files and some XLIFF files have."""

import gettext
from collections import defaultdict
from typing import NamedTuple, Self

import regex
from babel.messages.plurals import PLURALS

from nmt.text.icu import plural_categories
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
        found = _HEADER.search(header)
        return cls(int(found[1]), found[2].strip()) if found else None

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
        form_of, numbers = gettext.c2py(self.rule), defaultdict(list)
        try:
            for number in range(200):
                numbers[form_of(number)].append(number)
        except ArithmeticError as error:
            raise ValueError(error) from None
        return numbers


def are_guessed(numbers: dict[int, list[int]]) -> bool:
    """Whether a singular and a plural are too few for the forms of these numbers."""
    return sum(map(bool, numbers.values())) > 2


def source_of(numbers: list[int], size: int, singular: str, plural: str) -> str:
    """The text to translate for the form of these numbers.

    Where 0 or 21 takes the form of 1, a singular without %d, as "One file", would be wrong.
    """
    variables = [{span.text for span in find_spans(each)} for each in (singular, plural)]
    is_singular = size > 1 and 1 in numbers and (numbers == [1] or variables[0] >= variables[1])
    return singular if is_singular else plural
