"""How a language is written: its direction, and its tag in a document."""

from typing import Literal

import regex
from babel.core import get_global

from nmt.text.languages import base_language, likely_script, subtags_of, usual_letters

Direction = Literal["ltr", "rtl"]

RTL_LETTER = r"\p{Bidi_Class=R}\p{Bidi_Class=AL}"
LTR_LETTER = r"\p{Bidi_Class=L}"

_RTL_SCRIPTS = {"Adlm", "Arab", "Hebr", "Mand", "Mend", "Nkoo", "Rohg", "Samr", "Syrc", "Thaa"}
_IN_SEVERAL_SCRIPTS = {"az", "bs", "ha", "sr", "tg", "uz"}
_RTL_LETTERS = regex.compile(f"[{RTL_LETTER}]+")
_LTR_LETTERS = regex.compile(f"[{LTR_LETTER}]+")


def direction_of(code: str) -> Direction:
    return "rtl" if likely_script(code) in _RTL_SCRIPTS else "ltr"


def count_letters(text: str) -> dict[Direction, int]:
    return {
        "ltr": sum(map(len, _LTR_LETTERS.findall(text))),
        "rtl": sum(map(len, _RTL_LETTERS.findall(text))),
    }


def main_direction(letters: dict[Direction, int]) -> Direction:
    return "rtl" if letters["rtl"] > letters["ltr"] else "ltr"


def language_tag(code: str) -> str:
    """The code as BCP 47 spells it: `pt-BR` for `pt_BR`, and `de` for `deu`."""
    language, *subtags = regex.split("[-_]", code.partition("@")[0])
    shortest = base_language(language) if len(language) > 2 else language.lower()
    return "-".join([shortest, *subtags])


def regional_tag(code: str) -> str:
    """The tag as Windows spells it: `en-US` for `en`, `zh-TW` for `zh-Hant`, and `sr-Latn-RS`."""
    language = base_language(code)
    script = likely_script(code)
    likely = get_global("likely_subtags")
    if language not in likely or not usual_letters(code):
        return ""
    usual_region = likely.get(f"{language}_{script}", likely[language]).rpartition("_")[2]
    regions = (subtag.upper() for subtag in subtags_of(code) if len(subtag) < 4)
    scripts = [script] if language in _IN_SEVERAL_SCRIPTS else []
    return "-".join([language, *scripts, next(regions, usual_region)])
