"""Finding the two languages among a table's columns."""

import logging
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice

import regex

from nmt.config.settings import DataSettings
from nmt.errors import UserError
from nmt.languages import base_language, language_names

log = logging.getLogger(__name__)

Pair = tuple[str, str]
Row = tuple[int, list[str]]  # its line number, and its cells

PAIRS_AT_ONCE = 10_000  # what a worker process gets at a time
HEAD_ROWS = 200  # the rows that show a table's shape
_HEADER_ROWS = 10  # a header may lie below a title
_LANGUAGE_CODE = regex.compile(r"[a-z]{2,3}([-_][a-z0-9]{2,4})*")
_SOURCE_HEADINGS = {"source", "src", "source text"}
_TARGET_HEADINGS = {"target", "tgt", "trg", "target text", "translation"}


def table_pairs(
    rows: Iterator[Row], name: str, settings: DataSettings, skipped: Counter[str]
) -> Iterator[Pair]:
    head = list(islice(rows, HEAD_ROWS))
    if not head:
        return
    widths = Counter(len(cells) for _, cells in head if len(cells) > 1)
    width = max(sorted(widths), key=widths.__getitem__)
    columns = _stated_columns(settings)
    for index, (_, cells) in enumerate(head[:_HEADER_ROWS]):
        if named_columns := _header_columns(cells, name, settings):
            columns, width, head = named_columns, max(width, len(cells)), head[index + 1 :]
            if index:
                skipped["above the header"] += index
            break
    else:
        _check_first_row(head[0][1], columns, name, settings)
    if max(columns) >= width:
        raise UserError(f"{name} has {width} columns, but data.column_langs names more.")

    too_wide = []
    for number, cells in chain(head, rows):
        if any(cell.strip() for cell in cells[width:]):
            skipped["more cells than the other rows"] += 1
            too_wide.append(number)
        else:
            cells += [""] * (width - len(cells))
            yield cells[columns[0]], cells[columns[1]]
    if too_wide:
        log.warning(
            f"{name}: skipped {len(too_wide)} of its rows for having more than {width} cells, "
            f"the first on line {too_wide[0]}. A tab inside a sentence does that."
        )


def _stated_columns(settings: DataSettings) -> tuple[int, int]:
    if (languages := settings.column_langs) is None:
        return 0, 1
    return languages.index(settings.source_lang), languages.index(settings.target_lang)


def _check_first_row(
    cells: list[str], columns: tuple[int, int], name: str, settings: DataSettings
) -> None:
    """A header that is only half understood must not swap the languages unnoticed."""
    headings = [cell.strip().casefold() for cell in cells]
    for language, column in zip((settings.source_lang, settings.target_lang), columns, strict=True):
        found = columns_for(headings, language)
        if found and column not in found and settings.column_langs is None:
            raise UserError(
                f"{name}: column {found[0] + 1} is headed {cells[found[0]]}, but no heading names "
                "the other language. Use the two codes as headings, or give data.column_langs."
            )


def _header_columns(cells: list[str], name: str, settings: DataSettings) -> tuple[int, int] | None:
    headings = [cell.strip().casefold() for cell in cells]
    sources = columns_for(headings, settings.source_lang)
    targets = columns_for(headings, settings.target_lang)
    if not (sources and targets):
        sources = [index for index, text in enumerate(headings) if text in _SOURCE_HEADINGS]
        targets = [index for index, text in enumerate(headings) if text in _TARGET_HEADINGS]
        if not (sources and targets):
            return None
        if settings.column_langs:  # these headings do not say which language is which
            return _stated_columns(settings)
    if len(sources) > 1 or len(targets) > 1 or sources == targets:
        fitting = ", ".join(cells[index] for index in sorted({*sources, *targets}))
        raise UserError(
            f"{name}: these columns all fit the languages: {fitting}. Give data.source_lang and "
            "data.target_lang as the header spells them."
        )
    return sources[0], targets[0]


def columns_for(headings: list[str], language: str) -> list[int]:
    """The columns headed by exactly this code, or else by a variant or a name of it."""
    names = language_names(language)
    exact = [index for index, text in enumerate(headings) if text == language.casefold()]
    return exact or [
        index
        for index, text in enumerate(headings)
        if text.partition(" (")[0] in names
        or (_LANGUAGE_CODE.fullmatch(text) and base_language(text) == base_language(language))
    ]
