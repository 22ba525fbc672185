"""Language codes and names, as people write them."""

from collections.abc import Iterable
from contextlib import suppress

import regex
from babel import Locale, localedata
from babel.core import get_global

_SHORT_CODE = regex.compile(r"([a-z]{2}|[A-Z]{2})([-_][A-Za-z]{2,4})?")
_MIXED_SCRIPTS = {
    "Hans": ["Han"],
    "Hant": ["Han"],
    "Jpan": ["Han", "Hiragana", "Katakana"],
    "Kore": ["Hangul", "Han"],
}


def base_language(code: str) -> str:
    """Reduce `zh-CN`, `zho` and `ZH` to `zh`. An unknown code stays as it is, in lower case."""
    language = code.strip().lower().replace("_", "-").split("-")[0]
    return str(get_global("language_aliases").get(language, language)).split("_")[0]


def language_names(code: str, told_in: Iterable[str]) -> set[str]:
    """The language's names in English and in these languages, case-folded."""
    locales = {"en", *map(base_language, told_in)}
    known = (locale for locale in locales if locale.isalpha() and localedata.exists(locale))
    names = (Locale(locale).languages.get(base_language(code)) for locale in known)
    return {name.casefold() for name in names if name}


def is_language_code(text: str) -> bool:
    """Only for two letters, with or without a region. Many words pass for codes of three."""
    found = _SHORT_CODE.fullmatch(text.strip())
    return bool(found and found[1].lower() != "id" and localedata.exists(found[1].lower()))


def usual_letters(code: str) -> regex.Pattern[str] | None:
    """Matches a letter of the script that the code states, or else of the language's usual one."""
    likely = get_global("likely_subtags").get(base_language(code), "")
    subtags = regex.split("[-_]", code)[1:] + likely.split("_")[1:]
    script = next((each.title() for each in subtags if len(each) == 4 and each.isalpha()), "")
    scripts = _MIXED_SCRIPTS.get(script, [script])
    with suppress(regex.error):
        return (
            regex.compile("|".join(rf"\p{{Script={each}}}" for each in scripts)) if script else None
        )
    return None


def is_written_without_spaces(code: str) -> bool:
    return base_language(code) in {"zh", "yue", "ja"}
