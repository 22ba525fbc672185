"""Pairs from rows of cells: by the table's header, or else by the order of its columns."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice

import regex

from nmt.corpus.pairs import NOT_IN_TABLE, AnnotatedPair, Languages, Pair, Skip
from nmt.corpus.readers.headings import (
    Columns,
    DirectionCheck,
    UnclearTable,
    columns_for,
    labelled_columns,
    language_columns,
    stated_columns,
)
from nmt.corpus.readers.variants import variants_of
from nmt.system.errors import UserError
from nmt.text.identification import look_swapped
from nmt.text.languages import (
    names_a_language,
)

Row = tuple[int, list[str]]  # a line number, and cells that are not all blank
_IDENTIFIER = regex.compile(r"\P{L}*+|(?=[!-~]*+$).*(_.*|[.:-]\d+)|(?=.*\d)[0-9a-z-]++")
_HEADER_ROWS = 10  # a header may lie below a title
HEAD_ROWS = 200  # the rows that show a table's shape


def table_pairs(
    rows: Iterator[Row], name: str, languages: Languages, skip: Skip, *, is_sheet: bool = False
) -> Iterator[Pair]:
    """Yield a table's pairs, and report the rows that do not fit it.

    In a text file, a row with too many cells is skipped, because a separator inside a sentence has
    shifted them. That cannot happen in a spreadsheet.
    """
    head = list(islice(rows, HEAD_ROWS))
    if not head:
        return
    unit = "row" if is_sheet else "line"
    header = None
    if heading_row := find_header(head, name, languages):
        index, columns = heading_row
        for number, cells in head[:index]:
            skip(NOT_IN_TABLE, f"{unit} {number}", cells)
        header = head[index][1]
        head = head[index + 1 :]
        width = len(header)
        used = len(_trimmed(header))
        if not is_sheet and sum(len(_trimmed(row)) > width for _, row in head) > 0.9 * len(head):
            raise UserError(
                f"{name}: nearly every row has more cells than the header's {width}, so it is "
                "unclear which columns that names. Give each column a heading."
            )
    else:
        width = max(len(cells) for _, cells in head) if is_sheet else usual_width(head)[0]
        used = usual_width([(number, _trimmed(cells)) for number, cells in head])[0]
        columns = _headerless_columns(head, width, name, languages)

    labels = labelled_columns(header or [])[:2]
    order_of = lru_cache(1000)(
        lambda *both: language_columns(both, name, Languages(*languages.both))
    )
    is_named = labels or any(
        columns_for(header or [], language, languages) for language in languages.both
    )
    check_direction = DirectionCheck(name, languages)
    for number, cells in chain(head, rows):
        if cells == header:
            skip(NOT_IN_TABLE, f"{unit} {number}", cells)
        elif not is_sheet and len(cells) > width and len(_trimmed(cells)) > used:
            skip("more cells than the other rows", f"line {number}", cells)
        else:
            cells += [""] * (width - len(cells))
            if width > 2 and not is_named:
                check_direction({n: cell for n, cell in enumerate(cells) if n not in columns})
            pair = (cells[columns[0]], cells[columns[1]])
            codes = [cells[n] for n in labels]
            order = order_of(*codes) if any(codes) else (0, 1)
            if order and any(codes):
                variants = variants_of((codes[order[0]], codes[order[1]]), languages.both)
                yield AnnotatedPair.of((pair[order[0]], pair[order[1]]), variants)
            elif order:
                yield pair
            else:
                skip("lacks a language", f"{unit} {number}", cells)


def find_header(head: Sequence[Row], name: str, languages: Languages) -> tuple[int, Columns] | None:
    """The header's index and columns. The first candidate wins, unless it looks like a title."""
    best_row = None
    seen = []
    for index, (_, cells) in enumerate(head[:_HEADER_ROWS]):
        if labelled := labelled_columns(cells):
            return index, (labelled[2], labelled[3])
        if best_row and not _is_title(head, best_row[0], index, languages):
            continue
        if cells not in seen and (columns := language_columns(cells, name, languages)):
            seen.append(cells)
            # If other rows repeat these cells, they label each pair's languages and are no header.
            others = (other for _, other in head if other != cells and len(other) > max(columns))
            if not any(
                all(other[column] == cells[column] for column in columns) for other in others
            ):
                best_row = index, columns
    return best_row


def _is_title(head: Sequence[Row], first: int, later: int, languages: Languages) -> bool:
    """A title has two of three signs: it is narrower, right above the header, and says no more."""
    upper = head[first][1]
    lower = head[later][1]
    names = [
        all(columns_for(row, code, languages) for code in languages.both) for row in (upper, lower)
    ]
    is_close = all(len(_trimmed(cells)) < 2 for _, cells in head[first + 1 : later])
    is_narrower = len(_trimmed(upper)) < len(_trimmed(lower))
    return is_narrower + is_close + (names[0] <= names[1]) >= 2


def usual_width(head: Sequence[Row]) -> tuple[int, float]:
    """The commonest cell count above one, and the share of rows that have it."""
    widths = Counter(len(cells) for _, cells in head if len(cells) > 1)
    width = max(sorted(widths), key=widths.__getitem__, default=1)
    return width, widths[width] / max(1, len(head))


def _trimmed(cells: list[str]) -> list[str]:
    return cells[: max((n for n, cell in enumerate(cells, 1) if cell.strip()), default=0)]


def _headerless_columns(head: list[Row], width: int, name: str, languages: Languages) -> Columns:
    columns = stated_columns(languages)
    if width == 1:
        raise UserError(f"{name} has one column, and each language needs its own.")
    if max(columns) >= width:
        raise UserError(f"{name} has {width} columns, but data.column_langs names more.")
    if languages.columns is not None:
        return columns
    rows = [cells[:width] for _, cells in head if len(cells) > 1]
    filled = sorted({index for cells in rows for index, cell in enumerate(cells) if cell.strip()})
    if len(filled) == 2:
        columns = filled[0], filled[1]
    elif width > 2:
        _check_holds_words(rows, name, languages)
    _check_first_row(rows[0], columns, name, languages)
    for side, other in ((0, 1), (1, 0)):
        is_headed = columns_for(rows[0], languages.both[other], languages)
        if is_headed and (
            rows[0][columns[side]].casefold() in ("id", "key")
            or (rows[1:] and not _holds_words(rows[1:], columns[side]))
        ):
            raise UnclearTable(
                f"{name} is headed {', '.join(rows[0])}, so it has no {languages.both[side]}.",
                "Give a file with both languages, and their codes as headings.",
            )
    return columns


def _holds_words(rows: Sequence[list[str]], column: int) -> bool:
    cells = ("".join(cells[column : column + 1])[:100] for cells in rows)
    return 2 * sum(bool(_IDENTIFIER.fullmatch(cell)) for cell in cells) < len(rows)


def _check_holds_words(rows: Sequence[list[str]], name: str, languages: Languages) -> None:
    texts = [n for n in range(max(map(len, rows))) if _holds_words(rows, n)][:2]
    if texts == [0, 1]:
        return
    remedy = "Add one."
    if len(texts) == 2:
        pairs = [(cells[texts[0]], cells[texts[1]]) for cells in rows if len(cells) > texts[1]]
        order = languages.both[:: -1 if look_swapped(pairs, *languages.both) else 1]
        other = "key" if "id" in languages.both else "id"
        hint = [order[texts.index(n)] if n in texts else other for n in range(texts[1] + 1)]
        remedy = f"Add one, or list the columns, perhaps as 'data.column_langs=[{','.join(hint)}]'."
    raise UnclearTable(
        f"{name}: column {2 if 0 in texts else 1} holds numbers, keys or nothing, and no header "
        "names the languages.",
        remedy,
    )


def _check_first_row(cells: list[str], columns: Columns, name: str, languages: Languages) -> None:
    """Refuse a first row that looks like a header for other columns or other languages."""
    remedy = "Use the two languages' codes as headings, or give data.column_langs."
    for language, column in zip(languages.both, columns, strict=True):
        fitting = columns_for(cells, language, languages)
        if fitting and column not in fitting:
            raise UnclearTable(
                f"{name}: column {fitting[0] + 1} is headed {cells[fitting[0]]}, "
                "but no heading names "
                "the other language.",
                remedy,
            )
    if len({cell for cell in cells if names_a_language(cell)}) > 1:
        raise UnclearTable(
            f"{name} is headed {', '.join(cells)}, not {languages.source} and {languages.target}.",
            remedy,
        )
