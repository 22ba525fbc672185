import gzip
import json

import pytest

from nmt.system.errors import UserError
from tests.corpus.reading import PAIRS, read, read_as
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
        '"id"\t"de"\t"en"\n1\t"Hund"\t"dog"\n2\t"Katze"\t"cat"\n',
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


@pytest.mark.parametrize(
    "row", ['"a\nb"\tc', 'a\t"b\nc"', '"a\nb"\t"c\nd"', '"a\n\nb"\tc'], ids=range(4)
)
def test_a_spreadsheets_line_break_in_a_tsv_cell_gives_no_false_pair(row):
    skipped = []
    assert read_tsv(f"Hund\tdog\n{row}\nKatze\tcat\n", skipped) == PAIRS
    assert skipped[0] == ("part of a cell that spans lines, which needs CSV", "line 2")


@pytest.mark.parametrize(
    "header",
    [
        "English [en],German [de]",
        "EN (US),DE (DE)",
        "EnglishText,GermanText",
        "lang_en,lang_de",
        "English words/sentences,German words/sentences",
        "Source,Target\nen-US,de-DE",
        "Source language,English,Target language,German\nEnglish,German",
        "translation,de,source",
        "en_text,de_text,de_id",
    ],
)
def test_headers_of_many_habits(header):
    assert read_as("table.csv", f"{header}\ndog,Hund\ncat,Katze\n") == PAIRS


def test_a_row_number_is_not_indonesian_or_norwegian():
    for code, header in {"id": "id,Indonesian", "no": "No,Norwegian"}.items():
        assert read_as("t.csv", f"{header},en\n1,x,y\n", source_lang=code) == [("x", "y")]


def test_a_variant_is_found_by_its_name():
    table = "de,Chinese (Traditional),Chinese (Simplified)\nKatze,貓,猫\n"
    assert read_as("table.csv", table, target_lang="zh-CN") == [("Katze", "猫")]


def test_columns_that_label_each_pairs_languages_are_no_header():
    table = "de\ten\tHund\tdog\nde\ten\tKatze\tcat\n"
    assert read_tsv(table, column_langs=["a", "b", "de", "en"]) == PAIRS


def test_a_trailing_separator_hides_no_shifted_row():
    assert read_as("table.csv", "de,en,\nHund,dog,\nJa, gut,yes,\nKatze,cat,,\n") == PAIRS
    with pytest.raises(UserError, match="more cells than the header"):
        read_tsv("de\ten\n1\tHund\tdog\n2\tKatze\tcat\n")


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
        ("msg_1\tHund\tdog\nbtn_ok\tKatze\tcat\n", "column 1 holds numbers, keys"),
        ("German\tFrench\nHund\tchien\n", "headed German, French"),
        ("deu\tfra\nHund\tchien\n", "headed deu, fra"),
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
        'de,en\r\r\nHund,"dog"\r\r\nKatze,"cat"\r\r\n',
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
        ("de,en\rHund,dog\rKatze,cat\n", "mixes CR and LF"),
        ("Ein Hund\nEine Katze\nJa, gut\n", "no comma, semicolon or tab"),
        ('de,en\n"' + ("a" * 999 + "\n") * 1001, "line 2, is over the limit of 1,000,000"),
    ],
    ids=["unclosed", "unescaped", "line ends", "one column", "endless cell"],
)
def test_a_csv_file_that_could_be_misread_is_refused(text, message):
    with pytest.raises(UserError, match=message):
        read_as("table.csv", text)


def test_row_numbers_are_not_taken_for_the_missing_language():
    with pytest.raises(UserError, match="headed id, en, so it has no de"):
        read_as("a.csv", "id,en\n1,dog\n2,cat\n")


@pytest.mark.parametrize("above", ["", "source,target\n"])
def test_the_first_header_that_names_the_languages_wins(above):
    rows = [("Original", "translation"), *PAIRS, ("Deutsch", "English")]
    assert read_as("a.csv", above + "de,en\n" + "\n".join(map(",".join, rows))) == rows


def test_each_row_is_read_by_the_languages_that_it_names():
    rows = [["de", "en", "Hund", "dog"], ["EN", "de", "cat", "Katze"], ["fr", "en", "chat", "cat"]]
    keys = ["source_lang", "target_lang", "source", "target"]
    assert read_as("a.csv", "\n".join(map(",".join, [keys, *rows]))) == PAIRS
    records = (json.dumps(dict(zip(keys, row, strict=True))) for row in rows)
    assert read_as("a.jsonl", "\n".join(records)) == PAIRS


def test_the_hint_for_a_table_without_a_header_fits_it():
    row = "{0}\tThe children are playing outside.\t{0}\tDie Kinder spielen heute draußen.\n"
    with pytest.raises(UserError, match=r"column_langs=\[id,en,id,de\]"):
        read_as("a.tsv", "".join(map(row.format, range(9))))


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
@pytest.mark.parametrize(("name", "separator"), [("a.txt", "\t"), ("a.csv", ";")])
def test_a_byte_order_mark_declares_utf_16(name, separator, encoding):
    text = "\ufeffen|de\r\nbear|Bär\r\n".replace("|", separator)
    assert read_as(name, text.encode(encoding)) == [("Bär", "bear")]
