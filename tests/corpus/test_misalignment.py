import json
import re
from pathlib import Path

import pytest

from tests.helpers import demo_lines, write_sides

SOURCES = demo_lines("train.de", 2000)
TARGETS = demo_lines("train.en", 2000)
FRENCH = "Nous avons mangé des pommes dans le jardin numéro {}."
COMMAND = "prepare", "data.train=train", "data.cache_dir=cache", "data.max_length_ratio=null"
LANGUAGES = "data.source_lang=de", "data.target_lang=en"


def dropped():
    (path,) = Path("cache").glob("ids-*/dropped.jsonl")
    rows = map(json.loads, path.read_text().splitlines())
    return {row["source"]: row["reason"] for row in rows if row["reason"] != "duplicate"}


def test_each_kind_of_bad_pair_is_dropped_with_its_reason(nmt):
    targets = list(TARGETS)
    expected = {}
    for n in (n for n in range(0, 2000, 7) if len(SOURCES[n].split()) > 5):
        kinds = {"copied": SOURCES[n], "in another language": FRENCH.format(n)}
        reason, targets[n] = [*kinds.items(), ("not a translation", TARGETS[n - 1])][n % 3]
        expected[SOURCES[n]] = reason
    write_sides("train", SOURCES, targets)
    write_sides("valid", SOURCES[:50], SOURCES[:50])
    report = nmt(*COMMAND, *LANGUAGES, "data.valid=valid", "data.drop_overlap=false").err
    assert len(dropped().items() & expected.items()) > 0.9 * len(expected)
    assert len(dropped().keys() - expected.keys()) < 0.01 * len(SOURCES)
    assert "of 50 valid sentences" in report


def test_the_report_says_where_a_shifted_stretch_starts(nmt):
    write_sides("train", ["", *SOURCES], ["", *TARGETS[:1200], *TARGETS[1201:], "The end."])
    assert "is misaligned from pair 1,202 to 2,001" in nmt(*COMMAND, *LANGUAGES).err


def test_a_corpus_that_is_shifted_from_its_first_line_is_a_warning(nmt):
    write_sides("train", demo_lines("train.de", 2500), demo_lines("train.en", 2501)[1:])
    assert "Few pairs look like translations" in nmt(*COMMAND, *LANGUAGES).err


def test_a_language_that_the_identifier_does_not_know_or_mistakes_keeps_its_corpus(nmt):
    write_sides("train", SOURCES, TARGETS)
    Path("train.de").rename("train.qqq")
    Path("train.en").rename("train.nl")
    nmt(*COMMAND, "data.source_lang=qqq", "data.target_lang=nl")
    assert len(dropped()) < 0.01 * len(SOURCES)


@pytest.mark.parametrize("setting", ["experiment=demo", "data.drop_misaligned=false"])
def test_it_is_off_in_a_preset_and_on_request(nmt, setting):
    write_sides("train", SOURCES, [*SOURCES[:99], *TARGETS[99:]])
    nmt(*COMMAND, *LANGUAGES, setting)
    assert not dropped()


def test_a_shifted_stretch_of_a_given_set_is_named_and_kept_in_a_preset_too(nmt):
    write_sides("train", SOURCES, TARGETS)
    sources = demo_lines("test.de", 100)
    targets = demo_lines("test.en", 101)
    write_sides("clean", sources, targets[:100])
    write_sides("valid", sources, [*targets[:30], *targets[31:60], "Extra.", *targets[60:100]])
    write_sides("test", sources, targets[1:])
    sets = "data.valid=[clean,valid]", "data.test=test"
    report = nmt(*COMMAND, *LANGUAGES, "experiment=demo", *sets).err
    pattern = r"(\w+)\.en\) is misaligned from pair (\d+) to (\d+)\. Those pairs are kept"
    assert re.findall(pattern, report) == [("valid", "31", "60"), ("test", "1", "100")]
    assert "of 200 valid sentences" in report
