"""Which heading names which language. A record's keys and a TMX unit's codes count as headings."""

from collections.abc import Mapping, Sequence
from typing import Any

import regex

from nmt.corpus.pairs import Languages
from nmt.system.errors import UserError
from nmt.text.languages import (
    base_language,
    language_names,
    likely_script,
    variant_words,
)

Columns = tuple[int, int]  # the source's, and the target's

# Such as `es-ES_tradnl`, but `de_id` heads ids.
_LANGUAGE_CODE = regex.compile(r"[a-z]{2,3}(-(?!id$)[a-z0-9]{2,4}|(?<=-..)-[a-z]{5,8})*")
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
_SOURCE_LABEL = regex.compile(r"(source|src|original|from)[ -]?(lang(uage)?|locale)([ -]?code)?")
_TARGET_LABEL = regex.compile(r"(target|tgt|trg|to)[ -]?(lang(uage)?|locale)([ -]?code)?")
_LABELLED_SOURCE = regex.compile(f"{_SOURCE.pattern}|text")
_ALSO_ROW_NUMBERS = {"id", "no"}  # the codes of Indonesian and Norwegian
_LONGEST_HEADING = 60


class UnclearTable(UserError):
    """The two languages cannot be found in a file. A glossary keeps the cause, not the remedy."""

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(cause, remedy)
        self.cause = cause

    def __str__(self) -> str:
        return " ".join(self.args)


class OtherLanguages(UnclearTable):
    """A file declares other languages. In a folder, it is skipped."""


def language_columns(headings: Sequence[str], name: str, languages: Languages) -> Columns | None:
    """The columns that the headings name as the two languages, or as source and target."""
    sources = columns_for(headings, languages.source, languages)
    targets = columns_for(headings, languages.target, languages)
    only_roles = not (sources or targets)
    sources = sources or [
        n for n, heading in enumerate(headings) if _SOURCE.fullmatch(fold(heading))
    ]
    targets = targets or [
        n for n, heading in enumerate(headings) if _TARGET.fullmatch(fold(heading))
    ]
    if not (sources and targets):
        return None
    if len(sources) > 1 or len(targets) > 1:
        fitting = {index for columns in (sources, targets) if len(columns) > 1 for index in columns}
        raise several_fit(name, [headings[index] for index in sorted(fitting)])
    if only_roles and languages.columns:  # "source" and "target" name no language
        places = sorted(sources + targets) if len(languages.columns) == 2 else range(len(headings))
        source, target = stated_columns(languages)
        return (places[source], places[target]) if max(source, target) < len(places) else None
    return None if sources == targets else (sources[0], targets[0])


def labelled_columns(headings: Sequence[str]) -> list[int]:
    """Where each row names its own languages: the columns of those two, and of their texts."""
    roles = _SOURCE_LABEL, _TARGET_LABEL, _LABELLED_SOURCE, _TARGET
    by_role = [
        [n for n, heading in enumerate(headings) if role.fullmatch(fold(heading))] for role in roles
    ]
    return (
        [columns[0] for columns in by_role] if all(len(columns) == 1 for columns in by_role) else []
    )


class DirectionCheck:
    """Refuses rows that a column marks as being in both directions, if no heading explains it."""

    def __init__(self, name: str, languages: Languages) -> None:
        self.name = name
        self.codes = set(map(fold, languages.both))
        self.first: dict[object, str] | None = None  # the cells of the first row that are codes

    def __call__(self, cells: Mapping[Any, object]) -> None:
        if self.first is None:
            folded = {key: fold(str(cell)) for key, cell in cells.items()}
            self.first = {key: code for key, code in folded.items() if code in self.codes}
        for key, code in self.first.items():
            if fold(str(cells.get(key))) in self.codes - {code}:
                raise UserError(
                    f"{self.name} seems to have rows in both directions. To read each by its own "
                    "languages, give it the columns source_lang, target_lang, source and target."
                )


def columns_for(headings: Sequence[str], language: str, languages: Languages) -> list[int]:
    """The columns headed by exactly this code, or else by a variant or a name of it."""
    code = fold(language)
    exact = [index for index, heading in enumerate(headings) if fold(heading) == code]
    if exact and code not in _ALSO_ROW_NUMBERS:
        return exact
    names = language_names(language, languages.both)
    fitting = [index for index, heading in enumerate(headings) if _fits(heading, code, names)]
    return [index for index in fitting if index not in exact] or exact


def stated_columns(languages: Languages) -> Columns:
    if languages.columns is None:
        return 0, 1
    return languages.columns.index(languages.source), languages.columns.index(languages.target)


def several_fit(name: str, headings: Sequence[str]) -> UnclearTable:
    return UnclearTable(
        f"{name}: these all fit one language: {', '.join(headings)}.",
        "Give the code of the one that you want in data.source_lang or data.target_lang, or "
        "rename the others.",
    )


def fold(heading: str) -> str:
    return heading[:_LONGEST_HEADING].strip().casefold().replace("_", "-")


def _is_variant(heading: str, code: str) -> bool:
    """`en` and `en-US` fit each other, as do `zh-CN` and `zh-Hans`, but not `zh-CN` and `zh-TW`."""
    if not _LANGUAGE_CODE.fullmatch(heading) or base_language(heading) != base_language(code):
        return False
    theirs, ours = (set(tag.split("-")[1:]) for tag in (heading, code))
    if theirs <= ours or ours <= theirs:
        return True
    return (likely_script(heading).lower() in ours and len(ours) == 1) or {
        likely_script(code).lower()
    } == theirs


def _fits(heading: str, code: str, names: set[str]) -> bool:
    words = fold(_CAMEL_HUMP.sub(" ", heading[:_LONGEST_HEADING]))
    core = _FILLER.sub("", words).strip(" -./:()[]")
    subject, *remark = _BRACKET.split(core, maxsplit=1)
    if not (subject in names or subject == code or _is_variant(subject, code)):
        return False
    if not remark or "-" not in code or _is_variant(remark[0], code):
        return True
    return bool(variant_words(code) & set(regex.findall(r"\w+", remark[0])))
