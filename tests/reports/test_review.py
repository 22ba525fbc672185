import io

import openpyxl
import pytest

from nmt.reports.review import as_page, as_tsv, as_workbook
from nmt.translation.checks.flagged_lines import FlaggedLines
from nmt.translation.result import Flag, Translation, flagged


@pytest.fixture
def lines():
    lines = FlaggedLines(keeps_all=True, file="/home/ann/=a<b>.docx", models=["/home/ann/runs/de"])
    lines.noun = "segment"
    lines.place = "paragraph"
    translation = flagged(Translation("dog", 0, 0, 1), [Flag("missing", "A word is lost.")])
    lines.add("Hund", translation, 8)
    lines.add("Hund", translation, 30, "footnote 2")
    return lines


def test_a_page_names_the_places_the_file_and_the_model(lines):
    page = as_page(lines).decode()
    for text in ("Paragraph 8 ", "Footnote 2 ", "=a&lt;b&gt;.docx", "runs/de", "Segments to"):
        assert text in page
    assert "ann" not in page


def test_a_workbook_names_the_places_the_file_and_the_model(lines):
    review, about = openpyxl.load_workbook(io.BytesIO(as_workbook(lines)))
    assert [row[0] for row in review.values] == ["paragraph", 8, "footnote 2"]
    assert dict(about.values) == {"File": "=a<b>.docx", "Model": "runs/de"}
    assert about["B1"].data_type == "s"


def test_a_table_and_the_summary_name_the_places(lines):
    rows = as_tsv(lines).decode().splitlines()
    assert [row.split("\t")[0] for row in rows] == ["paragraph", "8", "footnote 2"]
    assert "\n  Footnote 2: A word is lost." in lines.summary()
