import gzip
from collections import Counter
from pathlib import Path

import pytest

from nmt.config.settings import DataSettings
from nmt.data.corpus import find_corpus
from nmt.errors import UserError
from tests.helpers import write_sides

PAIRS = [("Hund", "dog"), ("Katze", "cat")]


def read(name, skipped=None, **settings):
    settings = DataSettings(**{"source_lang": "de", "target_lang": "en"} | settings)
    corpus = find_corpus(name, "data.train", settings, Path())
    return list(corpus.pairs(settings, Counter() if skipped is None else skipped))


def read_tsv(text, skipped=None, **settings):
    Path("table.tsv").write_bytes(text.encode())
    return read("table.tsv", skipped, **settings)


def test_a_prefix_finds_its_sides_compressed_or_not_in_any_letter_case():
    Path("v1.[2].DE").write_text("Hund\nKatze\n")
    Path("v1.[2].en.gz").write_bytes(gzip.compress(b"dog\ncat"))
    assert read("v1.[2]") == PAIRS


def test_a_side_that_is_missing_or_there_twice_is_refused():
    write_sides("train", ["Hund"], ["dog"])
    with pytest.raises(UserError, match=r"no train\.fr.*Nearby: train\.de, train\.en"):
        read("train", target_lang="fr")
    Path("train.en.gz").touch()
    with pytest.raises(UserError, match=r"both train\.en and train\.en\.gz"):
        read("train")


def test_unequal_sides_are_refused_with_both_names_and_counts():
    write_sides("train", ["a", "b", "c"], ["x", "y", ""])
    with pytest.raises(UserError, match=r"train\.de has 3 lines, and train\.en has 2"):
        read("train")


def test_blank_lines_count_except_at_the_very_end():
    write_sides("train", ["a", "", "", "c", "", " "], ["x", "", "y", "z"])
    assert read("train") == [("a", "x"), ("", ""), ("", "y"), ("c", "z")]


@pytest.mark.parametrize(
    "text",
    [
        "Hund\tdog\nKatze\tcat",
        "\nHund\tdog\tnote\r\n\t\t\r\nKatze\tcat\t\r\n\n",
        "de\ten\nHund\tdog\nKatze\tcat\n",
        "id\tEN-us\t DE \n1\tdog\tHund\n2\tcat\tKatze\n",
        "Our animals\n\nEnglish\tDeutsch\ndog\tHund\ncat\tKatze\n",
        "Animals\nSeen in May\nAll of them\nde\ten\nHund\tdog\nKatze\tcat\n",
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


def test_a_row_with_more_cells_is_skipped_and_reported(caplog):
    skipped = Counter()
    assert read_tsv("ein\tHund\ta dog\nHund\tdog\nKatze\tcat\n", skipped) == PAIRS
    assert skipped.total() == 1
    assert "line 1" in caplog.text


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
