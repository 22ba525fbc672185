"""Language codes and names, as people write them."""

import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import cache, lru_cache

import regex
from babel import Locale, UnknownLocaleError, localedata
from babel.core import get_global

Match = re.Match[str] | regex.Match[str]

_CODE = regex.compile(r"([a-z]{2,3}|[A-Z]{2,3})([-_][A-Za-z]{2,4})?")
_ROLE_NAMES = {"src", "tgt", "trg"}  # users mean "source" and "target", not these languages
_ARGOS_CODES = {"zt": "zh-Hant", "pb": "pt-BR"}  # LibreTranslate's clients send these
UNSPACED_LETTER = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
# A letter or digit that joins its neighbours into a word. Scripts without spaces have none.
WORD_CHARACTER = rf"[^\W{UNSPACED_LETTER}]"
_WORD = regex.compile(rf"[{UNSPACED_LETTER}]|[^\s{UNSPACED_LETTER}]+")
_UNIT = regex.compile(rf"{WORD_CHARACTER}+|\S")
_LETTERS = regex.compile(rf"(?V1)[{UNSPACED_LETTER}]|[[\p{{L}}\p{{M}}]--[{UNSPACED_LETTER}]]+")
# In Latin text with its accents and punctuation, these are the same letters. re is far faster.
_LATIN_LETTERS = re.compile(r"[A-Za-zªµºÀ-ÖØ-öø-ʯ\u0300-\u036fḀ-ỿ]+")
_BEYOND_LATIN = re.compile(r"[^\0-ʯ\u0300-\u036fḀ-ỿ\u2000-\u206f]")
# These languages write "the 3rd" as "3.".
_ORDINALS_WITH_A_STOP = (
    "bs cs da de dsb et eu fi fo gsw hr hsb hu is kl lb lv nb nds nn no pl rm se sk"
)
_ORDINALS_WITH_A_STOP += " sl sr tr"
_MIXED_SCRIPTS = {
    "Hans": ["Han"],
    "Hant": ["Han"],
    "Jpan": ["Han", "Hiragana", "Katakana"],
    "Kore": ["Hangul", "Han"],
}


@lru_cache(10_000)
def base_language(code: str) -> str:
    """Reduce `zh-CN`, `zho` and `ZH` to `zh`. An unknown code stays as it is, in lower case."""
    language = re.split("[-_@]", code.strip().lower())[0]
    return str(get_global("language_aliases").get(language, language)).split("_")[0]


def subtags_of(code: str) -> list[str]:
    """What follows the language, in lower case. A locale's modifier counts: `sr@latin` has latn."""
    name, _, modifier = code.strip().lower().partition("@")
    subtags = re.split("[-_]", name.partition(".")[0])[1:]
    if modifier in ("", "euro"):
        return subtags
    return subtags + _subtags_of_modifiers().get(modifier, [modifier])


@cache
def _subtags_of_modifiers() -> dict[str, list[str]]:
    scripts = {name.lower(): [code.lower()] for code, name in Locale("en").scripts.items()}
    return scripts | {"iqtelif": ["latn"], "ijekavianlatin": ["latn", "ijekavian"]}


def closest_languages(code: str, known: Iterable[str]) -> list[str]:
    """The known codes that fit best. Several mean that the code is ambiguous.

    For `pt-BR` the order is `pt_BR`, `pt`, `pt-PT`. A code with a subtag never fits another script.
    """
    fitting = (other for other in known if base_language(other) == base_language(code))
    distances = {other: _distance(code, other) for other in fitting}
    if subtags_of(code):
        script = likely_script(code)
        distances = {o: distances[o] for o in distances if likely_script(o) == script}
    return [other for other in distances if distances[other] == min(distances.values())]


def closest_language(code: str, known: Collection[str]) -> str | None:
    """The one known code that fits best. Among scripts, `zh` takes the usual one."""
    if code in known:
        return code
    code = _ARGOS_CODES.get(code.casefold(), code)
    by_meaning = {_ARGOS_CODES.get(other.casefold(), other): other for other in known}
    closest = closest_languages(code, by_meaning)
    if len(closest) > 1:
        closest = [other for other in closest if likely_script(other) == likely_script(code)]
    for spelling in (re.split("[-_]", code.lower())[0], base_language(code)):  # `prs` or `fa`
        closest = [other for other in closest if other.split("-")[0] == spelling] or closest
    if not closest and code.lower() == "no":
        return closest_language("nb", known)
    return by_meaning[closest[0]] if len(closest) == 1 else None


def _distance(code: str, other: str) -> tuple[int, bool]:
    """How far the regions are apart, and whether only one of the codes spells out its script."""
    wanted = set(subtags_of(code))
    offered = set(subtags_of(other))
    if not wanted:
        return bool(offered), False
    script = {likely_script(code).lower()}
    regions = wanted - script
    other_regions = offered - script
    relations = [other_regions == regions, other_regions < regions, other_regions > regions, True]
    return relations.index(True), wanted & script != offered & script


def matching_language(code: str, known: Collection[str]) -> str | None:
    """The one known code that means the same: `en` for `EN`, `eng` or `en-US`."""
    for fold in (str, str.casefold, base_language):
        if len(fitting := {candidate for candidate in known if fold(candidate) == fold(code)}) == 1:
            return fitting.pop()
    return None


def is_same_language(declared: str, code: str) -> bool:
    """Whether a file's name for a language fits a code. Scripts count if the code has a subtag."""
    if declared.casefold() in language_names(code, [code]):
        return True
    is_other_script = subtags_of(code) and likely_script(declared) != likely_script(code)
    return base_language(declared) == base_language(code) and not is_other_script


def language_names(code: str, told_in: Iterable[str]) -> set[str]:
    """The language's names in English and in these languages, case-folded."""
    locales = {"en", *map(base_language, told_in)}
    known = (locale for locale in locales if locale.isalpha() and localedata.exists(locale))
    names = (Locale(locale).languages.get(base_language(code)) for locale in known)
    return {name.casefold() for name in names if name}


def variant_words(code: str) -> set[str]:
    """Words that tell this variant from others. For `zh-CN` they are cn, china and simplified."""
    subtags = subtags_of(code)
    with suppress(ValueError, UnknownLocaleError):
        locale = Locale.parse("_".join([base_language(code), *subtags]))
        names = locale.get_script_name("en"), locale.get_territory_name("en")
        subtags += " ".join(filter(None, names)).casefold().split()
    return set(subtags)


def names_a_language(text: str) -> bool:
    """Whether this is the code or the English name of a language that has a two-letter code."""
    text = text.strip()
    if _CODE.fullmatch(text) and text.lower() != "id":
        return len(base_language(text)) == 2 and localedata.exists(base_language(text))
    return any(len(code) == 2 and name == text for code, name in Locale("en").languages.items())


def is_one_language(code: str) -> bool:
    """Whether the code is a known language's, and not a group's, such as `gmw` or `mul`."""
    return base_language(code) in get_global("likely_subtags") and base_language(code) != "und"


def likely_script(code: str) -> str:
    """The script that the code states, or else the usual one: Hant for `zh-TW`. It may be empty."""
    language = base_language(code)
    subtags = subtags_of(code)
    names = [f"{language}_{subtag.upper()}" for subtag in subtags] + [language]
    subtags += "_".join(get_global("likely_subtags").get(name, "") for name in names).split("_")
    return next((subtag.title() for subtag in subtags if len(subtag) == 4 and subtag.isalpha()), "")


def spelt_out(code: str) -> frozenset[str]:
    """The subtags, with the usual script and region filled in. `de` and `de-DE` give the same."""
    language = base_language(code)
    script = likely_script(code)
    subtags = {*subtags_of(code), script.lower()}
    if any(len(subtag) == 2 or subtag.isdigit() for subtag in subtags):
        return frozenset(subtags)
    # In locales, plain `pt` is Portugal's, although CLDR's likeliest region is Brazil.
    if localedata.exists(f"{language}_{language.upper()}"):
        return frozenset(subtags | {language})
    likely = get_global("likely_subtags")
    usual = likely.get(f"{language}_{script}") or likely.get(language, "")
    return frozenset(subtags | {usual.rpartition("_")[2].lower()})


def usual_letters(code: str) -> regex.Pattern[str] | None:
    """A pattern for a letter of the script that the code states, or else of its usual script."""
    if code in _ROLE_NAMES or not (script := likely_script(code)):
        return None
    scripts = _MIXED_SCRIPTS.get(script, [script])
    try:
        return regex.compile("|".join(rf"\p{{Script={script}}}" for script in scripts))
    except regex.error:  # a script that Unicode does not know
        return None


def is_written_without_spaces(code: str) -> bool:
    return base_language(code) in {"zh", "yue", "ja"}


def capitalises_nouns(code: str) -> bool:
    return base_language(code) in {"de", "gsw", "lb", "nds"}


@cache
def writes_ordinals_with_a_stop(code: str) -> bool:
    return base_language(code) in _ORDINALS_WITH_A_STOP.split()


@lru_cache(10_000)
def locale_of(code: str) -> Locale:
    """The language's conventions, such as its decimal point. An unknown code gets neutral ones."""
    for name in (code.replace("-", "_"), base_language(code)):
        with suppress(ValueError, UnknownLocaleError):
            return Locale.parse(name)
    return Locale("root")


@cache
def month_names(code: str) -> dict[str, int]:
    """Each month's number by its name, case-folded, in each of its forms."""
    forms = (form["wide"] for form in locale_of(code).months.values())
    return {name.casefold(): n for names in forms for n, name in names.items() if name.isalpha()}


def words_of(text: str) -> list[str]:
    """The runs of letters. In a script without spaces, each character counts as a word."""
    return _letters_for(text).findall(text)


def find_words(text: str) -> list[Match]:
    """`words_of`, with their places."""
    return list(_letters_for(text).finditer(text))


def _letters_for(text: str) -> "re.Pattern[str] | regex.Pattern[str]":
    return _LATIN_LETTERS if text.isascii() or not _BEYOND_LATIN.search(text) else _LETTERS


def count_words(text: str) -> int:
    """Count the words. In a script without spaces, each character counts as a word."""
    return len(_WORD.findall(text))


def units_of(text: str) -> list[regex.Match[str]]:
    """Split text into words, single marks, and single characters of scripts without spaces."""
    return list(_UNIT.finditer(text))


@lru_cache(10_000)
def is_word_character(character: str) -> bool:
    return regex.match(WORD_CHARACTER, character) is not None


def english_name(code: str) -> str:
    if regex.search("[-_]", code) and locale_of(code).language == base_language(code):
        return locale_of(code).get_display_name("en") or code
    return str(Locale("en").languages.get(base_language(code), code))


def argos_code(code: str) -> str:
    """Argos has two codes of its own, and otherwise the bare language."""
    language = base_language(code)
    locale = locale_of(code)
    names = {f"{language}-{locale.script}", f"{language}-{locale.territory}"}
    return next((theirs for theirs, usual in _ARGOS_CODES.items() if usual in names), language)
