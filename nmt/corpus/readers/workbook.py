"""XLSX workbooks. A cell gives what it holds as text, and a formula its last saved result."""

import datetime
import warnings
import zipfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import IO, Any

from nmt.corpus.pairs import NOT_IN_TABLE, Languages, Pair, Skip
from nmt.corpus.readers.headings import columns_for
from nmt.corpus.readers.table import HEAD_ROWS, Row, find_header, table_pairs
from nmt.system.errors import UserError
from nmt.system.text_file import MAX_LINE_CHARACTERS, TextFile, too_long
from nmt.text.languages import names_a_language

# A workbook keeps all its texts in one list, which must fit in memory.
MAX_UNPACKED_MEGABYTES = 500
_ROWS_OF_A_NOTE = 20  # skipping a longer sheet gives a warning


def workbook_pairs(file: TextFile, languages: Languages, skip: Skip) -> Iterator[Pair]:
    """Read every sheet whose header names the languages, or else the only sheet with text."""
    with Path(file.path).open("rb") as content:
        sheets = {f"{file}, sheet {sheet.title}": sheet for sheet in _sheets(content, file)}
        heads = {name: list(islice(_rows(sheets[name], file), HEAD_ROWS)) for name in sheets}
        filled = [name for name, head in heads.items() if head]
        headed = [
            name
            for name in filled
            if find_header(heads[name], name, languages)
            and not _is_another_language(sheets[name].title, languages)
        ]
        if not headed and len(filled) > 1:
            titles = ", ".join(sheets[name].title for name in filled)
            raise UserError(
                f"{file} has several sheets ({titles}), and no header tells which holds the pairs. "
                f"Head its columns {languages.source} and {languages.target}."
            )
        for name in filled:
            rows = _rows(sheets[name], file)
            if name in (headed or filled):
                yield from table_pairs(rows, name, languages, skip, is_sheet=True)
                continue
            is_a_note = len(heads[name]) <= _ROWS_OF_A_NOTE
            reason = NOT_IN_TABLE if is_a_note else "in a sheet not headed by the two languages"
            for number, cells in rows:
                skip(reason, f"sheet {sheets[name].title}, row {number}", cells)


def _is_another_language(title: str, languages: Languages) -> bool:
    is_ours = any(columns_for(title.split("-"), language, languages) for language in languages.both)
    return names_a_language(title) and not is_ours


def _sheets(content: IO[bytes], file: TextFile) -> list[Any]:
    from openpyxl import load_workbook

    warnings.filterwarnings("ignore", module="openpyxl")  # about features that it could not save
    with file.reading(" as an XLSX workbook"):
        # The zipfile module never unpacks more than a member's stated size.
        megabytes = sum(member.file_size for member in zipfile.ZipFile(content).infolist()) / 1e6
        if megabytes > MAX_UNPACKED_MEGABYTES:
            raise UserError(
                f"{file} unpacks to {megabytes:,.0f} MB, over the limit of "
                f"{MAX_UNPACKED_MEGABYTES} MB for a workbook. Save it as CSV."
            )
        book = load_workbook(content, read_only=True, data_only=True, keep_links=False)
    if not book.worksheets:
        raise UserError(f"no sheet of {file} can be read. Save it as ordinary, not Strict, XLSX.")
    return book.worksheets


def _rows(sheet: Any, file: TextFile) -> Iterator[Row]:
    with file.reading(" as an XLSX workbook"):
        sheet.reset_dimensions()  # some programs state too few rows
        for number, row in enumerate(sheet.iter_rows(), 1):
            cells = ["" if cell.data_type == "e" else _text(cell.value) for cell in row]
            if any(len(cell) > MAX_LINE_CHARACTERS for cell in cells):
                raise too_long(f"{file}, sheet {sheet.title}, row {number},")
            if any(cell.strip() for cell in cells):
                yield number, cells


def _text(value: object) -> str:
    if isinstance(value, str) and "_x" in value:
        from openpyxl.utils.escape import unescape

        # An emoji may be escaped as its two UTF-16 units.
        return unescape(value).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return f"{value:.15g}"
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return "" if value is None else str(value)
