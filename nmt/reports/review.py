"""The review file: the flagged lines, worst first, for a translator to post-edit."""

import csv
import io
from collections.abc import Callable
from pathlib import PurePath

import regex

from nmt.reports import as_cell, render_page
from nmt.system.console import log
from nmt.translation.checks.flagged_lines import FlaggedLines

Row = tuple[int | str, str, str, str, str]

_TITLES = "source", "translation", "flags", "reasons"
_WIDTHS = 14, 60, 60, 14, 45
# Excel's limits
_SHEET_ROWS = 1_048_575
_CELL_CHARACTERS = 32_767
# A workbook cannot hold control characters. It writes them as _x0001_, so that form is escaped too.
_ESCAPED_IN_SHEETS = regex.compile(r"[\0-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def as_tsv(lines: FlaggedLines) -> bytes:
    output = io.StringIO()
    writer = csv.writer(output, "excel-tab", lineterminator="\n")
    writer.writerow([lines.place, *_TITLES])
    for number, *texts in _rows(lines):
        writer.writerow([number, *(as_cell(str(text)) for text in texts)])
    return output.getvalue().encode()


def as_workbook(lines: FlaggedLines) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Alignment, Font

    book = Workbook(write_only=True)
    rows = _rows(lines)
    output = io.BytesIO()
    sheet = book.create_sheet("Review")
    sheet.freeze_panes = "A2"
    sheet.auto_filter.ref = "A:E"
    for column, width in zip("ABCDE", _WIDTHS, strict=True):
        sheet.column_dimensions[column].width = width
    wrapped = Alignment(wrap_text=True, vertical="top")
    bold = Font(bold=True)

    def cell(value: object, font: Font | None = None) -> object:
        if isinstance(value, str):
            value = _ESCAPED_IN_SHEETS.sub(lambda match: f"_x{ord(match[0]):04X}_", value)
        made = WriteOnlyCell(sheet, value)
        made.alignment = wrapped
        made.font = font or Font()
        if isinstance(value, str):  # text, never a formula, also after it is edited
            made.data_type = "s"
            made.number_format = "@"
        return made

    sheet.append([cell(title, bold) for title in (lines.place, *_TITLES)])
    for row in rows[:_SHEET_ROWS]:
        sheet.append(list(map(cell, row)))
    if len(rows) > _SHEET_ROWS or any(len(str(c)) > _CELL_CHARACTERS for row in rows for c in row):
        log.warning("The review is cut to the size that a workbook holds. A .tsv has no limit.")
    about = book.create_sheet("About")
    about.column_dimensions["B"].width = max(_WIDTHS)
    for title, name in _names(lines).items():
        about.append([cell(title, bold), cell(name)])
    book.save(output)
    return output.getvalue()


def as_page(lines: FlaggedLines) -> bytes:
    return render_page(
        "review.html",
        noun=lines.noun,
        names=_names(lines),
        summary=lines.summary().split("\n")[0],
        lines=lines.worst_first(),
    )


WRITERS: dict[str, Callable[[FlaggedLines], bytes]] = {
    ".tsv": as_tsv,
    ".xlsx": as_workbook,
    ".html": as_page,
}


def _names(lines: FlaggedLines) -> dict[str, str]:
    """A review is passed on, so it holds no whole path. A model's own folder is often `model`."""
    models = ("/".join(PurePath(model).parts[-2:]) for model in lines.models)
    names = {"File": PurePath(lines.file).name, "Model": ", ".join(models)}
    return {
        title: name.encode(errors="backslashreplace").decode()
        for title, name in names.items()
        if name
    }


def _rows(lines: FlaggedLines) -> list[Row]:
    rows = list[Row]()
    for line in lines.worst_first():
        place = line.place.removeprefix(f"{lines.place} ")  # the column's title says that
        flags = ", ".join(line.translation.flags)
        number = int(place) if place.isdecimal() else place
        rows.append((number, line.source, line.translation.text, flags, line.reasons))
    return rows
