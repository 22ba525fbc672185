"""Files that are easy to misread. Each is read rightly, or gets a message that names the cause."""

import json

import pytest

from nmt.corpus.pairs import CorpusWarning
from nmt.system.errors import UserError
from tests.corpus.reading import PAIRS, read, read_as
from tests.helpers import write_sides


def test_a_blank_last_line_that_may_hide_a_lost_one_is_a_warning(nmt, tiny_run):
    write_sides("train", ["Hund", "Maus", "Katze"], ["dog", "cat", ""])
    read("train", skipped := [])
    assert [type(reason) for reason, _ in skipped] == [CorpusWarning]
    assert "lost a line" in nmt("prepare", *tiny_run, "data.test=train").err


@pytest.mark.parametrize("rows", ["id,en\nabc,dog\ndef,cat", "hash,en\n9f3a,dog\ns2,cat"])
def test_keys_are_not_taken_for_a_language(rows):
    with pytest.raises(UserError, match="has no de"):
        read_as("keys.csv", rows)


@pytest.mark.parametrize(
    "header", ["from_lang,to_lang,source,target", "source_lang,target_lang,text,translation"]
)
def test_rows_in_both_directions_are_turned_round(header):
    assert read_as("both.csv", f"{header}\nde,en,Hund,dog\nen,de,cat,Katze") == PAIRS


def test_rows_in_both_directions_under_other_headings_are_refused():
    rows = [("de", "Hund", "dog"), ("en", "cat", "Katze")]
    records = (
        json.dumps(dict(zip(("lang", "source", "target"), row, strict=True))) for row in rows
    )
    table = "\n".join(["lang,source,target", *map(",".join, rows)])
    for name, content in {"both.jsonl": "\n".join(records), "both.csv": table}.items():
        with pytest.raises(UserError, match="both directions"):
            read_as(name, content)
    assert read_as("named.csv", "origin,de,en\nde,Hund,dog\nen,Katze,cat") == PAIRS


def test_a_wider_row_far_below_the_header_is_no_header():
    content = "en,de,\ndog,Hund,\ncat,Katze,\nOriginal,translation,check this"
    assert read_as("wider.csv", content)[:2] == PAIRS


@pytest.mark.parametrize(
    ("codes", "language"),
    [(["es-ES", "es-ES_tradnl"], "es"), (["zh-Hans", "zh-CN"], "zh-Hans"), (["es", "es-ES"], "es")],
)
def test_units_with_other_spellings_of_a_code_are_read(codes, language):
    content = "\n".join(json.dumps({code: "text", "en": "text"}) for code in codes)
    assert len(read_as("units.jsonl", content, source_lang=language)) == 2


def test_labelled_rows_in_one_direction_skip_nothing():
    content = "source_lang,target_lang,source,target\nde,en,Hund,dog\nde,en,Katze,cat"
    assert read_as("one.csv", content, skipped := []) == PAIRS
    assert not skipped
