"""Tab-separated text. A cell never spans lines, so a stray quote cannot swallow the next pair."""

from collections.abc import Iterator
from itertools import chain, islice

import regex

from nmt.data.table import HEAD_ROWS, Row
from nmt.errors import UserError
from nmt.files import TextFile

_WRAPPED_IN_QUOTES = regex.compile(r'"((?:[^"]|"")*+)"')


def tsv_rows(file: TextFile) -> Iterator[Row]:
    """Yield each line that is not blank, with its number."""
    rows = ((number, line.split("\t")) for number, line in enumerate(file, 1) if line.strip())
    head = list(islice(rows, HEAD_ROWS))
    table_rows = [cells for _, cells in head if len(cells) > 1]
    if head and 2 * len(table_rows) < len(head):
        raise UserError(
            f"{file} does not have its two languages in tab-separated columns. Save it as TSV, "
            "or for two aligned files such as train.de and train.en, give their prefix, train."
        )
    all_quoted = all(map(_WRAPPED_IN_QUOTES.fullmatch, filter(None, chain(*table_rows))))
    for number, cells in chain(head, rows):
        yield number, [_unquoted(cell, all_quoted) for cell in cells]


def _unquoted(cell: str, all_quoted: bool) -> str:
    """Quotes are text, unless a spreadsheet plainly added them."""
    wrapped = cell.startswith('"') and _WRAPPED_IN_QUOTES.fullmatch(cell)
    return wrapped[1].replace('""', '"') if wrapped and (all_quoted or '"' in wrapped[1]) else cell
