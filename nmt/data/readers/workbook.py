"""XLSX workbooks. A cell gives what it holds as text, and a formula its last saved result."""

import datetime
import warnings
import zipfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import IO, Any

from nmt.config.settings import DataSettings
from nmt.data.pairs import NOT_IN_TABLE, Pair, Skip
from nmt.data.readers.table import HEAD_ROWS, Row, find_header, table_pairs
from nmt.errors import UserError
from nmt.files import MAX_LINE_CHARACTERS, TextFile, too_long

# A workbook keeps its texts in one list, which must be read whole.
MAX_UNPACKED_MEGABYTES = 500


def workbook_pairs(file: TextFile, settings: DataSettings, skip: Skip) -> Iterator[Pair]:
    """Every sheet whose header names the languages, or else the only one that is not empty."""
    with Path(file.path).open("rb") as content:
        sheets = {f"{file}, sheet {sheet.title}": sheet for sheet in _sheets(content, file)}
        heads = {
            name: list(islice(_rows(sheet, file), HEAD_ROWS)) for name, sheet in sheets.items()
        }
        filled = [name for name, head in heads.items() if head]
        headed = [name for name in filled if find_header(heads[name], name, settings)]
        if not headed and len(filled) > 1:
            titles = ", ".join(sheets[name].title for name in filled)
            raise UserError(
                f"{file} has several sheets ({titles}), and no header tells which holds the pairs. "
                f"Head its columns {settings.source_lang} and {settings.target_lang}."
            )
        for name in filled:
            rows = _rows(sheets[name], file)
            if name in (headed or filled):
                yield from table_pairs(rows, name, settings, skip, is_sheet=True)
                continue
            for number, cells in rows:
                skip(NOT_IN_TABLE, f"sheet {sheets[name].title}, row {number}", cells)


def _sheets(content: IO[bytes], file: TextFile) -> list[Any]:
    from openpyxl import load_workbook

    with file.reading(" as an XLSX workbook"), warnings.catch_warnings(action="ignore"):
        # The zipfile module never unpacks more than a member's stated size.
        megabytes = sum(member.file_size for member in zipfile.ZipFile(content).infolist()) / 1e6
        if megabytes > MAX_UNPACKED_MEGABYTES:
            raise UserError(
                f"{file} unpacks to {megabytes:,.0f} MB, over the limit of "
                f"{MAX_UNPACKED_MEGABYTES} MB for a workbook. Save it as CSV."
            )
        return load_workbook(content, read_only=True, data_only=True, keep_links=False).worksheets


def _rows(sheet: Any, file: TextFile) -> Iterator[Row]:
    from openpyxl.utils.escape import unescape

    with file.reading(" as an XLSX workbook"):
        sheet.reset_dimensions()  # some programs state too few rows
        for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
            cells = [unescape(_text(value)) for value in values]
            if any(len(cell) > MAX_LINE_CHARACTERS for cell in cells):
                raise too_long(f"{file}, sheet {sheet.title}, row {number},")
            if any(cell.strip() for cell in cells):
                yield number, cells


def _text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return f"{value:.15g}"
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return "" if value is None else str(value)
