"""TSV and CSV. A CSV cell may span lines. A TSV cell never does, so a stray quote is harmless."""

import csv
from collections.abc import Iterable, Iterator
from itertools import chain, islice, pairwise
from pathlib import Path

import regex

from nmt.corpus.pairs import Languages, Pair, Skip
from nmt.corpus.readers.headings import UnclearTable
from nmt.corpus.readers.table import HEAD_ROWS, Row, find_header, table_pairs, usual_width
from nmt.system.errors import UserError
from nmt.system.text_file import MAX_LINE_CHARACTERS, TextFile, too_long

_WRAPPED_IN_QUOTES = regex.compile(r'"((?:[^"]|"")*+)"')
_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_ENOUGH_CHARACTERS = 4000  # of a line, to find the separator
_EXCEL_HINT = regex.compile(r'"?sep=(.)"?\s*', regex.IGNORECASE)


def tsv_pairs(file: TextFile, languages: Languages, skip: Skip) -> Iterator[Pair]:
    return table_pairs(_whole_rows(_tsv_rows(_marked(file)), skip), str(file), languages, skip)


def _marked(file: TextFile) -> TextFile:
    """Excel's "Unicode Text" is UTF-16 with a byte order mark. A pipe can be read only once."""
    return file.marked(file.head(3)) if Path(file.path).is_file() else file


def _tsv_rows(file: TextFile) -> Iterator[Row]:
    rows = ((number, line.split("\t")) for number, line in enumerate(file, 1) if line.strip())
    head = list(islice(rows, HEAD_ROWS))
    table_rows = [cells for _, cells in head if len(cells) > 1]
    if head and 2 * len(table_rows) < len(head):
        raise UnclearTable(
            f"{file} does not have its two languages in tab-separated columns. For another format, "
            "end its name in .csv, .xlsx, .jsonl, .parquet or .tmx.",
            "For two aligned files such as train.de and train.en, give their prefix, train.",
        )
    texts = [cell for cell in chain(*table_rows) if any(map(str.isalpha, cell))]
    all_quoted = bool(texts) and all(map(_WRAPPED_IN_QUOTES.fullmatch, texts))
    for number, cells in chain(head, rows):
        yield number, [_unquoted(cell, all_quoted) for cell in cells]


def _whole_rows(rows: Iterator[Row], skip: Skip) -> Iterator[Row]:
    """Skip the parts of a cell that spans lines: a line without a tab, beside an open quote."""
    follows_lone_cell = False
    for (number, cells), (_, following) in pairwise(chain(rows, [(0, [])])):
        is_lone = len(cells) == 1
        if ((is_lone or follows_lone_cell) and cells[0].count('"') % 2) or (
            len(following) == 1 and cells[-1].count('"') % 2
        ):
            skip("part of a cell that spans lines, which needs CSV", f"line {number}", cells)
        else:
            yield number, cells
        follows_lone_cell = is_lone


def _unquoted(cell: str, all_quoted: bool) -> str:
    """Remove a cell's quotes if a spreadsheet clearly added them. Otherwise they are text."""
    wrapped = cell.startswith('"') and _WRAPPED_IN_QUOTES.fullmatch(cell)
    return wrapped[1].replace('""', '"') if wrapped and (all_quoted or '"' in wrapped[1]) else cell


def csv_pairs(file: TextFile, languages: Languages, skip: Skip) -> Iterator[Pair]:
    csv.field_size_limit(MAX_LINE_CHARACTERS)
    lines = _csv_lines(_marked(file))
    head = list(islice(lines, HEAD_ROWS))
    if head and (hint := _EXCEL_HINT.fullmatch(head[0])):
        separator = hint[1]
        head[0] = "\n"
    else:
        separator = _separator(head, str(file), languages)
    rows = _csv_rows(chain(head, lines), separator, str(file))
    return table_pairs(rows, str(file), languages, skip)


def _csv_lines(file: TextFile) -> Iterator[str]:
    for number, line in enumerate((line.rstrip("\r") for line in file), 1):
        if number == 1 and line.count("\r") > 1:
            raise UserError(f"{file} mixes CR and LF as line ends. Save it again as CSV UTF-8.")
        yield line.replace("\r", " ") + "\n"  # the csv module would end a row at a stray CR


def _csv_rows(lines: Iterable[str], separator: str, name: str) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    number = 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            raise too_long(f"{name}, line {number},") from None
        raise UserError(
            f"{name}, line {number}: a cell starts with a quote, but does not end with it. Save "
            "the table again from a spreadsheet, or as TSV, where quotes are text."
        ) from None


def _separator(head: list[str], name: str, languages: Languages) -> str:
    """The separator that reveals a header, or else gives the most rows the same cell count."""
    fits = {}
    for separator in _SEPARATORS:
        # Parse leniently, so that one bad quote does not rule out the right separator.
        starts = (line[:_ENOUGH_CHARACTERS] for line in head)
        parsed = csv.reader(starts, delimiter=separator, skipinitialspace=True)
        rows = [(0, cells) for cells in parsed if any(cell.strip() for cell in cells)]
        if find_header(rows, name, languages):
            return separator
        quoted = sum(f'"{separator}' in line or f'{separator}"' in line for line in head)
        fits[separator] = usual_width(rows)[1] if rows else 1.0, quoted
    best = [separator for separator, fit in fits.items() if fit == max(fits.values())]
    if fits[best[0]][0] < 0.5:
        raise UserError(
            f"{name} does not have its two languages in columns: no comma, semicolon or tab "
            "gives most of its rows the same number of cells. Save it again from a spreadsheet."
        )
    if len(best) > 1 and rows:
        raise UserError(
            f"{name} could be separated by {' or '.join(_SEPARATORS[sign] for sign in best)}. "
            f"Add a header, such as: {languages.source}{best[-1]}{languages.target}"
        )
    return best[0]
