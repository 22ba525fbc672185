import gzip

import pytest

from nmt.errors import UserError
from tests.data.reading import PAIRS, read, read_as
from tests.helpers import write_sides


def read_tsv(text, skipped=None, **settings):
    return read_as("table.tsv", text, skipped, **settings)


@pytest.mark.parametrize(
    "text",
    [
        "Hund\tdog\nKatze\tcat",
        "\nHund\tdog\tnote\r\n\t\t\r\nKatze\tcat\t\r\n\n",
        "de\ten\nHund\tdog\nKatze\tcat\n",
        "id\tEN-us\t DE \n1\tdog\tHund\n2\tcat\tKatze\n",
        "Our animals\n\nEnglish\tDeutsch\ndog\tHund\ncat\tKatze\n",
        "Animals\nSeen in May\nAll of them\nde\ten\nHund\tdog\nKatze\tcat\n",
        "Englisch\tDeutsch\ndog\tHund\nEnglisch\tDeutsch\ncat\tKatze\n",
        "text_en\tid_de\tSource (de)\ndog\t1\tHund\ncat\t2\tKatze\n",
        "\t\tHund\tdog\n\t\tKatze\tcat\n",
        "Target\tSource\ndog\tHund\ncat\tKatze\n",
        '"de"\t"en"\n"Hund"\t"dog"\n"Katze"\t"cat"\n',
    ],
)
def test_a_table_as_people_save_it_gives_the_clean_pairs(text):
    assert read_tsv(text) == PAIRS


def test_column_langs_order_a_headerless_table():
    assert (
        read_tsv("dog\tchien\tHund\ncat\tchat\tKatze\n", column_langs=["en", "fr", "de"]) == PAIRS
    )
    with pytest.raises(UserError, match=r"data\.column_langs"):
        read_tsv("dog\tHund\n", column_langs=["en", "fr", "de"])


def test_quotes_are_text_unless_a_spreadsheet_added_them():
    assert read_tsv('"a\tx\nb\ty\nc"\tz\n') == [('"a', "x"), ("b", "y"), ('c"', "z")]
    pairs = read_tsv('"Ja."\t"Yes." "No."\n"Sag ""ja"""\tok\n')
    assert pairs == [('"Ja."', '"Yes." "No."'), ('Sag "ja"', "ok")]


def test_a_row_with_more_cells_is_skipped_and_reported():
    skipped = []
    assert read_tsv("ein\tHund\ta dog\nHund\tdog\nKatze\tcat\n", skipped) == PAIRS
    assert skipped == [("more cells than the other rows", "line 1")]
    assert read_tsv("de\ten\nein\tHund\ta dog\nKatze\tcat\n") == PAIRS[1:]


def test_a_spreadsheets_line_break_in_a_tsv_cell_is_reported():
    skipped = []
    read_tsv('Hund\tdog\n"eine\nKatze"\tcat\n', skipped)
    assert skipped == [("part of a cell that spans lines, which needs CSV", "line 2")]


def test_a_header_with_two_variants_of_a_language_needs_the_exact_code():
    table = "de\ten-GB\ten-US\nFarbe\tcolour\tcolor\n"
    with pytest.raises(UserError, match="en-GB, en-US"):
        read_tsv(table)
    assert read_tsv(table, target_lang="en-US") == [("Farbe", "color")]


def test_a_file_without_tabs_is_refused():
    with pytest.raises(UserError, match="tab-separated"):
        read_tsv("Hund;dog\nKatze;cat\n")


def test_a_header_never_swaps_the_languages_unnoticed():
    with pytest.raises(UserError, match=r"headed English.*data\.column_langs"):
        read_tsv("English\tStandard German\ndog\tHund\n")
    assert read_tsv("source\ttarget\ndog\tHund\ncat\tKatze\n", column_langs=["en", "de"]) == PAIRS


def test_one_language_on_both_sides_reads_two_columns_but_no_prefix():
    assert read_tsv("big\tlarge\n", source_lang="en") == [("big", "large")]
    with pytest.raises(UserError, match="both en"):
        read(str(write_sides("train", ["Hund"], ["dog"])), source_lang="en")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1\tHund\tdog\n2\tKatze\tcat\n", "column 1 holds numbers"),
        ("fr\tes\nchien\tperro\n", "headed fr, es, not de and en"),
    ],
)
def test_columns_that_are_plainly_something_else_are_refused(text, cause):
    with pytest.raises(UserError, match=rf"{cause}.*data\.column_langs"):
        read_tsv(text)


@pytest.mark.parametrize(
    "text",
    [
        "Hund,dog\nKatze,cat",
        "\ufeffDE;EN\r\nHund;dog\r\n;\r\n\r\nKatze;cat\r\n",
        "sep=;\nHund;dog\nKatze;cat\n",
        "Animals, all of them;;\n;;\nNote;English;de-DE\na, b;dog;Hund\nc, d;cat;Katze\n",
        '"id", "target", "source"\n1, "dog", "Hund"\n2, "cat", "Katze"\n',
        "German\tEnglish\nHund\tdog\nKatze\tcat\n",
        "de|en\rHund|dog\rKatze|cat\r",
    ],
)
def test_a_csv_file_as_people_save_it_gives_the_clean_pairs(text):
    assert read_as("table.csv", text) == PAIRS
    assert read_as("TABLE.CSV.gz", gzip.compress(text.encode())) == PAIRS


def test_csv_cells_are_text_and_may_span_lines():
    table = 'de,en\nNA,null\n007,1e3\n"Ja,\r\ngut","Say ""yes"""\n=1+1,a\rb\n'
    pairs = [("NA", "null"), ("007", "1e3"), ("Ja,\ngut", 'Say "yes"'), ("=1+1", "a b")]
    assert read_as("table.csv", table) == pairs


def test_commas_in_sentences_do_not_hide_the_separator():
    table = "Ja, gut;Yes, fine\nNein, danke;No, thanks\n"
    assert read_as("table.csv", table + "Hund;dog\n")[0] == ("Ja, gut", "Yes, fine")
    with pytest.raises(UserError, match=r"commas or semicolons.*de;en"):
        read_as("table.csv", table)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('de,en\nHund,dog\n"Katze,cat\nMaus,mouse\n', "line 3: a cell starts with a quote"),
        ('de,en\n"Ja" sagt er,Yes\n', "line 2: a cell starts with a quote"),
        ("Ein Hund\nEine Katze\nJa, gut\n", "no comma, semicolon or tab"),
        ('de,en\n"' + ("a" * 999 + "\n") * 1001, "line 2, is over the limit of 1,000,000"),
    ],
    ids=["unclosed", "unescaped", "one column", "endless cell"],
)
def test_a_csv_file_that_could_be_misread_is_refused(text, message):
    with pytest.raises(UserError, match=message):
        read_as("table.csv", text)
