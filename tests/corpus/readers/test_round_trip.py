import csv
import gzip
from functools import partial
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nmt.system.errors import UserError
from nmt.system.text_file import MAX_LINE_CHARACTERS
from scripts.corpus_writers import WRITERS, write_csv
from tests.corpus.reading import PAIRS, read, read_as

DIALECTS = {
    "CSV with semicolons": partial(write_csv, delimiter=";"),
    "CSV, all quoted": partial(write_csv, quoting=csv.QUOTE_ALL),
}
AWKWARD = [*"\"',;|\\&<>= \t\n\u2028\xa0你😀", "NA", "null", "007", "1e3", "&amp;", "]]>", "</seg>"]
letters = st.characters(exclude_categories=["Cc", "Cs", "Cn"], exclude_characters="\ufeff")
cells = st.lists(st.sampled_from(AWKWARD) | st.text(letters, max_size=3), max_size=6).map("".join)
cells = cells.map(lambda cell: cell.strip() or "x")


@pytest.mark.parametrize("name", WRITERS | DIALECTS)
@settings(max_examples=60)
@given(pairs=st.lists(st.tuples(cells, cells), min_size=1, max_size=5))
def test_any_table_comes_back_as_it_was_written(name, pairs):
    # What these formats have no way to hold.
    unfit = {"aligned": "\n", "SGML": "\n", "TSV": "\n\t"}.get(name, "")
    pairs = [tuple(cell.translate(dict.fromkeys(map(ord, unfit))) for cell in p) for p in pairs]
    skipped = []
    assert read((WRITERS | DIALECTS)[name](Path("corpus"), pairs), skipped) == pairs
    assert not skipped


@pytest.mark.parametrize("name", ["CSV", "JSON Lines", "TMX"])
def test_a_text_format_may_be_compressed_or_in_a_named_encoding(name):
    path = WRITERS[name](Path("corpus"), [("Bär", "bear")])
    assert read_as(f"{path}.gz", gzip.compress(path.read_bytes())) == [("Bär", "bear")]
    content = path.read_text(encoding="utf-8").encode("cp1252")
    with pytest.raises(UserError, match=r"corpus\.\w+, line \d.*data\.encoding"):
        read_as(path, content)
    assert read(path, encoding="cp1252") == [("Bär", "bear")]


@pytest.mark.parametrize("name", sorted(WRITERS.keys() - {"XLSX"}))
def test_a_cell_over_the_limit_is_refused(name):
    path = WRITERS[name](Path("corpus"), [*PAIRS, ("a" * (MAX_LINE_CHARACTERS + 1), "b")])
    with pytest.raises(UserError, match=r"corpus.*over the limit of 1,000,000"):
        read(path)


@pytest.mark.parametrize("name", ["XLSX", "JSON Lines", "Parquet", "TMX"])
def test_a_file_that_is_cut_short_or_something_else_is_named(name):
    path = WRITERS[name](Path("corpus"), PAIRS)
    for content in (path.read_bytes()[:-10], b"%PDF-1.4\n", bytes(range(256))):
        with pytest.raises(UserError, match=path.name):
            read_as(path, content)
