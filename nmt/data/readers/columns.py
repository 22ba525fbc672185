"""Finding the two languages among a table's headings, a record's keys or a TMX unit's codes."""

from collections.abc import Sequence

import regex

from nmt.config.settings import DataSettings
from nmt.errors import UnclearTable
from nmt.languages import base_language, language_names, variant_words

Columns = tuple[int, int]  # the source's, and the target's

_LANGUAGE_CODE = regex.compile(r"[a-z]{2,3}(-(?!id$)[a-z0-9]{2,4})*")  # but `de_id` is a number
# What stands beside the language in `text_de`, `Source (de)` or `English translation`.
_FILLER = regex.compile(
    r"\b(source|src|target|tgt|trg|translation|text|sentence|segment|string|term|word|lang(uage)?)"
    r"s?\b"
)
_CAMEL_HUMP = regex.compile(r"(?<=[a-z])(?=[A-Z][a-z])")
_BRACKET = regex.compile(r"\s*[(\[]")
_KIND = r"([ -]?(text|sentence|segment|string|term))?"
_SOURCE = regex.compile(f"(source|src|original){_KIND}|term")
_TARGET = regex.compile(f"(target|tgt|trg|translation|translated){_KIND}")
_ALSO_ROW_NUMBERS = {"id", "no"}  # as well as Indonesian and Norwegian
_LONGEST_HEADING = 60


def language_columns(headings: Sequence[str], name: str, settings: DataSettings) -> Columns | None:
    """None unless the headings name both languages, or their roles."""
    sources = columns_for(headings, settings.source_lang, settings)
    targets = columns_for(headings, settings.target_lang, settings)
    only_roles = not (sources or targets)
    sources, targets = (
        sources or _playing(_SOURCE, headings),
        targets or _playing(_TARGET, headings),
    )
    if not (sources and targets):
        return None
    if len(sources) > 1 or len(targets) > 1:
        fitting = {index for found in (sources, targets) if len(found) > 1 for index in found}
        raise several_fit(name, [headings[index] for index in sorted(fitting)])
    if only_roles and settings.column_langs:  # roles do not say which language is which
        places = (
            sorted(sources + targets) if len(settings.column_langs) == 2 else range(len(headings))
        )
        source, target = stated_columns(settings)
        return (places[source], places[target]) if max(source, target) < len(places) else None
    return None if sources == targets else (sources[0], targets[0])


def columns_for(headings: Sequence[str], language: str, settings: DataSettings) -> list[int]:
    """The columns headed by exactly this code, or else by a variant or a name of it."""
    code = fold(language)
    exact = [index for index, heading in enumerate(headings) if fold(heading) == code]
    if exact and code not in _ALSO_ROW_NUMBERS:
        return exact
    names = language_names(language, (settings.source_lang, settings.target_lang))
    fitting = [index for index, heading in enumerate(headings) if _fits(heading, code, names)]
    return [index for index in fitting if index not in exact] or exact


def stated_columns(settings: DataSettings) -> Columns:
    if (languages := settings.column_langs) is None:
        return 0, 1
    return languages.index(settings.source_lang), languages.index(settings.target_lang)


def several_fit(name: str, headings: Sequence[str]) -> UnclearTable:
    return UnclearTable(
        f"{name}: these all fit one language: {', '.join(headings)}.",
        "Give the code of the one that you want in data.source_lang or data.target_lang, or "
        "rename the others.",
    )


def fold(heading: str) -> str:
    return heading[:_LONGEST_HEADING].strip().casefold().replace("_", "-")


def _is_variant(heading: str, code: str) -> bool:
    """`en` and `en-US` fit each other, but `zh-CN` and `zh-TW` do not."""
    if not _LANGUAGE_CODE.fullmatch(heading) or base_language(heading) != base_language(code):
        return False
    theirs, ours = (set(each.split("-")[1:]) for each in (heading, code))
    return theirs <= ours or ours <= theirs


def _fits(heading: str, code: str, names: set[str]) -> bool:
    words = fold(_CAMEL_HUMP.sub(" ", heading[:_LONGEST_HEADING]))
    core = _FILLER.sub("", words).strip(" -./:()[]")
    subject, *remark = _BRACKET.split(core, maxsplit=1)
    if not (subject in names or subject == code or _is_variant(subject, code)):
        return False
    if not remark or "-" not in code or _is_variant(remark[0], code):
        return True
    return bool(variant_words(code) & set(regex.findall(r"\w+", remark[0])))


def _playing(role: regex.Pattern[str], headings: Sequence[str]) -> list[int]:
    return [index for index, heading in enumerate(headings) if role.fullmatch(fold(heading))]
