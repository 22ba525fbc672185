import json
import re
from pathlib import Path

import pytest

from tests.helpers import TINY_RUN, demo_lines, write_sides

LANGUAGES = ["data.source_lang=de", "data.target_lang=en"]
SOURCES = demo_lines("train.de", 100)
TARGETS = demo_lines("train.en", 100)
OTHERS = demo_lines("test.de", 20), demo_lines("test.en", 20)


@pytest.fixture
def report(nmt):
    write_sides("train", SOURCES, TARGETS)
    return lambda *changes: nmt("prepare", "data.train=train", *LANGUAGES, *changes).err


def write_table(name, sources, targets, start=""):
    rows = "".join(f"{a}\t{b}\n" for a, b in zip(sources, targets, strict=True))
    Path(name).write_text(start + rows, encoding="utf-8")


def listed(path):
    return [json.loads(line) for line in Path(path).read_text(encoding="utf-8").splitlines()]


def test_each_dropped_pair_is_counted_and_listed_with_its_reason(report):
    flawed = {
        "one side is empty": ("", "=1+1"),
        "wild length ratio": ("Ja.", "word " * 30 + "x"),
        "duplicate": (SOURCES[0], TARGETS[0]),
        "too long": ("Hund " * 300 + "x", "a dog " * 300 + "x"),
    }
    sources, targets = zip(*flawed.values(), strict=True)
    write_table("t.tsv", [*sources, *SOURCES], [*targets, *TARGETS], "Title\nde\ten\na\tb\tc\n")
    write_sides("other", *OTHERS)
    notices = report("data.train=t.tsv", "data.valid=other", "data.test=other")
    table = dict(re.findall(r"^  ([a-z: ]+?) +(\d+) +[\d.]+%$", notices, re.MULTILINE))
    reasons = ["more cells than the other rows", *flawed]
    counts = {f"dropped: {reason}": "1" for reason in reasons}
    assert table == {"pairs read": "105", **counts, "pairs to train on": "100"}
    assert re.search(r"train +104 pairs from \S+t\.tsv \(rows .* table: 1\)", notices)
    title, wide, *pairs = listed(re.search(r"with the reasons, in (.*)", notices)[1])
    assert (title["cells"], wide["cells"], wide["place"]) == (["Title"], ["a", "b", "c"], "line 3")
    assert {each["reason"]: (each["source"], each["target"]) for each in pairs} == flawed
    assert not Path("runs").exists()


def test_a_run_keeps_its_list_and_a_reference_with_a_line_break_stays_one_line(nmt):
    write_sides("train", [*SOURCES, "allein", "x"], [*TARGETS, "", "y"])
    Path("test.csv").write_text('de,en\n"Er\nlacht.","He\nlaughs."\n')
    nmt("train", *TINY_RUN, "data.train=train", "data.test=test.csv", "train.max_steps=1")
    assert listed("runs/de-en/dropped.jsonl")[0]["source"] == "allein"
    assert Path("runs/de-en/test.ref").read_text() == "He laughs.\n"


def test_losing_many_pairs_is_a_warning_and_losing_all_an_error(nmt):
    write_sides("train", SOURCES * 2, TARGETS * 2)
    command = ["prepare", "data.train=train", *LANGUAGES]
    assert re.search(r"warning: .*50%.*data\.drop_duplicates", nmt(*command).err)
    assert "data.max_tokens" in nmt(*command, "data.max_tokens=1", status=2).err
    write_sides("train", [], [])
    assert "no sentence pairs" in nmt(*command, status=2).err


def test_a_clean_corpus_gets_lengths_samples_and_no_warning(report):
    notices = report(f"data.valid={write_sides('valid', *OTHERS)}")
    assert "warning" not in notices
    assert re.search(r"de: median \d+, 95% at most \d+, longest \d+", notices)
    assert f"valid de: {OTHERS[0][0]}\n        en: {OTHERS[1][0]}\n" in notices
    assert notices.count("train de: ") == notices.count("test  de: ") == 2


def test_a_test_row_that_cannot_be_read_is_reported_from_the_cache_too(report):
    Path("test.tsv").write_text("Hund\tdog\nKatze\tcat\neine\tMaus\ta mouse\n")
    for _ in range(2):
        assert re.search(r"data\.test: skipped 1 in .* line 3", report("data.test=test.tsv"))


def test_an_empty_file_in_a_list_is_a_warning(report):
    Path("failed.csv").touch()
    assert "failed.csv holds no pairs" in report("data.train=[train,failed.csv]")


def test_overlap_between_splits_is_counted(report):
    write_sides("valid", *OTHERS)
    write_sides("test", [f" {SOURCES[3]}", SOURCES[4], OTHERS[0][0], "Neu."], ["x"] * 4)
    notices = report("data.valid=valid", "data.test=test", "data.drop_overlap=false")
    counts = re.findall(r"(\d+) of \d+ (\w+) sentences are in (\w+)", notices)
    assert counts == [("0", "valid", "train"), ("2", "test", "train"), ("1", "test", "valid")]
    assert "warning: 50% of the test sentences are also in training" in notices


@pytest.mark.parametrize("mark", ["un@@ do", "▁un do", "it &apos;s"])
def test_processed_text_is_a_warning(report, mark):
    write_sides("train", SOURCES, [f"{mark} {text}" for text in TARGETS])
    assert re.search("warning: .*already processed", report())


def test_a_side_in_the_wrong_script_is_a_warning(report):
    write_table("zh.tsv", TARGETS, [f"我们喜欢这个很长的句子{chr(0x4E00 + n)}" for n in range(100)])
    command = ["data.train=zh.tsv", "data.source_lang=zh"]
    assert re.search(r"warning: .*script of zh.*data\.column_langs", report(*command))
    assert "script" not in report(*command, "data.column_langs=[en,zh]")


def test_a_language_without_a_known_script_may_have_any(report):
    write_table("nah.tsv", SOURCES, TARGETS)
    assert "script" not in report("data.train=nah.tsv", "data.source_lang=nah")


def test_a_column_of_labels_is_a_warning(report):
    write_table("valid.tsv", ["europarl"] * 20, OTHERS[1], "source\ttranslation\n")
    assert "a few labels as its de" in report("data.valid=valid.tsv")


def test_a_split_with_its_columns_swapped_is_a_warning(report):
    write_table("valid.tsv", *reversed(OTHERS))
    notices = report("data.valid=valid.tsv")
    assert re.search(r"warning: data\.valid .*disagree.*data\.column_langs", notices)


def test_a_sentence_is_shown_as_typed_but_cannot_steer_the_terminal(report):
    write_sides("valid", ["[red]*a* $x^$ </script>\x1b[2J"], ["=1+1"])
    assert "de: [red]*a* $x^$ </script>\\x1b[2J\n        en: =1+1" in report("data.valid=valid")


@pytest.mark.parametrize("languages", [("de", "en"), ("en", "zh"), ("ja", "de")])
def test_real_news_raises_no_false_alarm(nmt, corpora, languages):
    codes = [f"data.source_lang={languages[0]}", f"data.target_lang={languages[1]}"]
    notices = nmt("prepare", f"data.train={corpora}/ntrex/news", *codes).err
    assert "1,997 pairs" in notices
    assert "warning" not in notices
