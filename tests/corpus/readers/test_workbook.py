import datetime
import zipfile

import openpyxl
import pytest

from nmt.corpus.readers import workbook
from nmt.system.errors import UserError
from tests.corpus.reading import PAIRS, read


def save(**sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save("book.xlsx")
    return "book.xlsx"


def rewritten(path, old, new):
    with zipfile.ZipFile(path) as book, zipfile.ZipFile("new.xlsx", "w") as copy:
        for name in book.namelist():
            copy.writestr(name, book.read(name).replace(old, new))
    return "new.xlsx"


@pytest.mark.parametrize(
    "rows",
    [
        PAIRS,
        [
            ["Animals"],
            [],
            [None, "id", "English", "de-DE"],
            [None, 1, "dog", "Hund"],
            [],
            [None, 2, "cat", "Katze", "a note"],
        ],
        [[], [None, *PAIRS[0]], [None, *PAIRS[1]]],
        [[*PAIRS[0], "a note"], PAIRS[1]],
    ],
)
def test_a_sheet_as_people_lay_it_out_gives_the_clean_pairs(rows):
    assert read(save(table=rows)) == PAIRS


def test_cells_are_text():
    rows = [
        ["NA", "null"],
        ["007", 7],
        [0.1 + 0.2, True],
        [datetime.date(2020, 5, 3), "a\nb_x000D_"],
    ]
    assert read(save(table=rows)) == [
        ("NA", "null"),
        ("007", "7"),
        ("0.3", "TRUE"),
        ("2020-05-03", "a\nb\r"),
    ]


def test_each_sheet_with_a_header_is_read_and_the_others_are_counted():
    skipped = []
    book = save(
        notes=[["Made in May"]], a=[["de", "en"], PAIRS[0]], b=[["en", "de"], ["cat", "Katze"]]
    )
    assert read(book, skipped) == PAIRS
    assert skipped == [("not part of the table", "sheet notes, row 1")]
    with pytest.raises(UserError, match=r"several sheets \(a, b\)"):
        read(save(a=PAIRS, b=PAIRS))


def test_a_sheet_that_understates_its_size_loses_no_row():
    assert read(rewritten(save(table=PAIRS), b'ref="A1:B2"', b'ref="A1:A1"')) == PAIRS


def test_the_limits_on_a_cell_and_on_the_unpacked_size(monkeypatch):
    book = rewritten(save(table=PAIRS), b"Katze", b"a" * 2_000_000)
    with pytest.raises(UserError, match="sheet table, row 2, is over the limit"):
        read(book)
    monkeypatch.setattr(workbook, "MAX_UNPACKED_MEGABYTES", 1)
    with pytest.raises(UserError, match=r"unpacks to 2 MB.*Save it as CSV"):
        read(book)


def test_an_error_is_an_empty_cell_and_an_escaped_emoji_is_whole():
    assert read(save(table=[["#N/A", "_xD83D__xDE00_"], PAIRS[0]])) == [("", "😀"), PAIRS[0]]


def test_sheets_of_other_languages_or_without_a_header_are_not_mixed_in():
    skipped = []
    roles = ["Source", "Target"]
    book = save(English=[roles, *PAIRS], French=[roles, ["Hund", "chien"]], more=PAIRS * 20)
    assert read(book, skipped) == PAIRS
    assert [reason for reason, _ in skipped].count(
        "in a sheet not headed by the two languages"
    ) == 40
