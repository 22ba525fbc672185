"""Finding the two languages among a table's headings, a record's keys or a TMX unit's codes."""

from collections.abc import Sequence

import regex

from nmt.config.settings import DataSettings
from nmt.errors import UserError
from nmt.languages import base_language, language_names

Columns = tuple[int, int]  # the source's, and the target's

_LANGUAGE_CODE = regex.compile(r"[a-z]{2,3}(-[a-z0-9]{2,4})*")
# What stands beside the language in `text_de`, `Source (de)` or `English translation`.
_FILLER = regex.compile(r"\b(source|src|target|tgt|trg|translation|text|sentence|segment)s?\b")
_SOURCE = regex.compile(r"(source|src|original)([ -]?(text|sentence|segment))?")
_TARGET = regex.compile(r"(target|tgt|trg|translation|translated)([ -]?(text|sentence|segment))?")
_LONGEST_HEADING = 60


def language_columns(headings: Sequence[str], name: str, settings: DataSettings) -> Columns | None:
    """None unless the headings name both languages."""
    sources = columns_for(headings, settings.source_lang, settings)
    targets = columns_for(headings, settings.target_lang, settings)
    if not (sources and targets):
        return _source_and_target_columns(headings, name, settings)
    if len(sources) > 1 or len(targets) > 1:
        fitting = {index for found in (sources, targets) if len(found) > 1 for index in found}
        raise several_fit(name, [headings[index] for index in sorted(fitting)])
    return None if sources == targets else (sources[0], targets[0])


def columns_for(headings: Sequence[str], language: str, settings: DataSettings) -> list[int]:
    """The columns headed by exactly this code, or else by a variant or a name of it."""
    code, folded = fold(language), [fold(heading) for heading in headings]
    if exact := [index for index, heading in enumerate(folded) if heading == code]:
        return exact
    names = language_names(language, (settings.source_lang, settings.target_lang))
    cores = [_FILLER.sub("", heading).strip(" -.:()[]") for heading in folded]
    return [
        index
        for index, core in enumerate(cores)
        if core.partition(" (")[0] in names or core == code or _is_variant(core, code)
    ]


def stated_columns(settings: DataSettings) -> Columns:
    if (languages := settings.column_langs) is None:
        return 0, 1
    return languages.index(settings.source_lang), languages.index(settings.target_lang)


def several_fit(name: str, headings: Sequence[str]) -> UserError:
    return UserError(
        f"{name}: these all fit one language: {', '.join(headings)}. Give the code of the one "
        "that you want in data.source_lang or data.target_lang, or rename the others."
    )


def fold(heading: str) -> str:
    return heading[:_LONGEST_HEADING].strip().casefold().replace("_", "-")


def _is_variant(heading: str, code: str) -> bool:
    """`en` and `en-US` fit each other, but `zh-CN` and `zh-TW` do not."""
    if not _LANGUAGE_CODE.fullmatch(heading) or base_language(heading) != base_language(code):
        return False
    theirs, ours = (set(each.split("-")[1:]) for each in (heading, code))
    return theirs <= ours or ours <= theirs


def _source_and_target_columns(
    headings: Sequence[str], name: str, settings: DataSettings
) -> Columns | None:
    sources, targets = (
        [index for index, heading in enumerate(headings) if role.fullmatch(fold(heading))]
        for role in (_SOURCE, _TARGET)
    )
    if not (sources and targets):
        return None
    if len(sources) > 1 or len(targets) > 1:
        raise several_fit(name, [headings[index] for index in max(sources, targets, key=len)])
    if settings.column_langs is None:
        return sources[0], targets[0]
    # These headings do not say which language is which, and the setting does.
    source, target = stated_columns(settings)
    in_order = sorted([sources[0], targets[0]])
    if len(settings.column_langs) == 2:
        return in_order[source], in_order[target]
    return (source, target) if max(source, target) < len(headings) else None
