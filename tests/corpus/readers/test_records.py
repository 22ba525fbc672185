import pyarrow
import pytest
from pyarrow import parquet

from nmt.system.errors import UserError
from tests.corpus.reading import PAIRS, read, read_as


@pytest.mark.parametrize(
    "text",
    [
        '{"de": "Hund", "en": "dog"}\n{"id": 2, "en": "cat", "de": "Katze"}',
        '\ufeff{"source": "web", "translation": {"de": "Hund", "en": "dog"}}\r\n\r\n'
        '{"translation": {"DE": "Katze", "en-US": "cat", "fr": "chat"}}\r\n',
        '{"source": "Hund", "translation": "dog"}\n{"src": "Katze", "tgt": "cat"}\n',
    ],
)
def test_json_lines_flat_or_nested(text):
    assert read_as("pairs.jsonl", text) == PAIRS


def test_records_without_a_pair_are_counted_and_numbers_stay_as_typed():
    skipped = []
    text = '{"de": "Hund"}\n{"de": "\\ud83d", "en": "x"}\n{"de": 1.10, "en": NaN}\n'
    assert read_as("pairs.jsonl", text, skipped) == [("1.10", "")]
    assert skipped == [("lacks a language", "line 1"), ("holds an invalid character", "line 2")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[{"de": "Hund", "en": "dog"}]', "line 1, is not one whole JSON object"),
        ('{"de": "a", "en": "b"}\n' + "[" * 100_000, "line 2, is not one whole JSON object"),
        ('{"de": "Hund", "en": ["dog", "hound"]}', "line 1: en should be text"),
        ('{"fr": "chien", "en": "dog"}', "nothing in both de and en. It has: en, fr"),
    ],
    ids=["array", "deep", "list", "other languages"],
)
def test_json_that_holds_no_pairs_is_refused(text, message):
    with pytest.raises(UserError, match=message):
        read_as("pairs.json", text)


def test_flat_parquet_with_other_columns():
    table = {"id": [1, 2, 3], "English": ["dog", "cat", None], "German": ["Hund", "Katze", "007"]}
    parquet.write_table(pyarrow.table(table), "pairs.parquet", row_group_size=2)
    assert read("pairs.parquet") == [*PAIRS, ("007", "")]


def test_the_order_of_a_records_keys_means_nothing():
    text = '{"source": "dog", "target": "Hund"}\n{"target": "Katze", "source": "cat"}\n'
    assert read_as("pairs.jsonl", text, column_langs=["en", "de"]) == PAIRS
