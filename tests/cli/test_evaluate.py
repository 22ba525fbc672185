import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.helpers import demo_lines, write_sides


def write(name, text):
    Path(name).write_bytes(text.encode())
    return name


def test_each_system_gets_a_line_of_json(nmt):
    reference = write("ref", "The dog runs over the meadow.\nIt rains on the hills.\n\n")
    exact = write("exact", "\ufeffThe dog runs over the meadow.\r\nIt rains on the hills.")
    half = write("half", "The dog runs over the meadow.\n\n")
    systems = ["--hypotheses", exact, "--hypotheses", half]
    out = nmt("evaluate", *systems, "--reference", reference, "--json").out
    first, second = map(json.loads, out.splitlines())
    assert (first["bleu"], first["chrf"]) == pytest.approx((100, 100))
    assert 0 < second["bleu"] < 60


def test_unequal_files_are_refused_with_both_counts(nmt):
    files = ["--hypotheses", write("hyp", "a\nb\nc\n"), "--reference", write("ref", "a\n")]
    assert "hyp has 3 lines, and ref has 1" in nmt("evaluate", *files, status=2).err


def test_empty_references_are_refused(nmt):
    files = ["--hypotheses", write("hyp", ""), "--reference", write("ref", "")]
    assert "nothing to score" in nmt("evaluate", *files, status=2).err


def test_both_signatures_are_printed(nmt):
    files = ["--hypotheses", write("zh", "他喜欢喝绿茶。\n"), "--reference", "zh"]
    bleu, chrf = nmt("evaluate", *files, "--target-lang", "zh-CN").out.splitlines()
    assert bleu.startswith("BLEU 100.00  sacreBLEU nrefs:1|case:mixed|eff:no|tok:zh|")
    assert chrf.startswith("chrF 100.00  sacreBLEU nrefs:1|")


def test_a_model_gets_its_runs_score(nmt, trained):
    files = ["--source", trained / "test.src", "--reference", trained / "test.ref"]
    scores = json.loads(nmt("evaluate", "--model", trained, *files, "--json").out)
    assert scores["bleu"] == json.loads((trained / "results.json").read_text())["test"]["bleu"]
    assert "--source" in nmt("evaluate", "--model", trained, *files[2:], status=2).err


def test_a_tokenised_score_is_added_and_labelled(nmt):
    files = [
        "--hypotheses",
        write("hyp", "the DOG runs, fast.\n"),
        "--reference",
        write("ref", "The dog runs, fast.\n"),
    ]
    command = ["evaluate", *files, "--scoring", "lowercase-tokenized"]
    assert "--target-lang" in nmt(*command, status=2).err
    assert "100.00  lower-cased and tokenised" in nmt(*command, "--target-lang", "en").out
    scores = json.loads(nmt(*command, "--target-lang", "en", "--json").out)
    assert scores["bleu"] < 60 < scores["tokenized_bleu"]


@pytest.fixture
def close_systems():
    lines = demo_lines("test.en", 60)
    for name, every in (("first", 5), ("second", 4)):
        write(
            name, "".join(f"{'No idea.' if n % every == 0 else x}\n" for n, x in enumerate(lines))
        )
    return ["--reference", write("ref", "\n".join(lines)), "--hypotheses", "first", "second"]


def test_several_systems_get_the_test_of_sacrebleus_own_command(nmt, close_systems):
    command = [sys.executable, "-m", "sacrebleu", "ref", "-i", "first", "second", "--paired-bs"]
    theirs = subprocess.check_output([*command, "-m", "bleu", "chrf", "-f", "text"], text=True)
    first, second = map(json.loads, nmt("evaluate", *close_systems, "--json").out.splitlines())
    assert "bleu_p_value" not in first
    assert f"± {first['bleu_ci']:.1f})" in theirs
    assert re.findall(r"\(p = ([\d.]+)\)", theirs) == [
        f"{second[name]:.4f}" for name in ("bleu_p_value", "chrf_p_value")
    ]
    assert f"p = {second['bleu_p_value']:.3f}" in nmt("evaluate", *close_systems).out


def test_subwords_and_empty_references_are_reported(nmt):
    Path("hyp").write_text("A d@@ og runs .\n▁It ▁rains\nYes.\n")
    Path("ref").write_text("A dog runs.\n\nYes.\n")
    warnings = nmt("evaluate", "--hypotheses", "hyp", "--reference", "ref").err
    assert "hyp is split into subwords with @@" in warnings
    assert "hyp is split into SentencePiece pieces" in warnings
    assert "1 of 3 lines have an empty reference" in warnings


def test_the_two_forms_of_newstest2014_are_named(nmt):
    Path("hyp").write_text("a\n" * 3003)
    Path("ref").write_text("a\n" * 2737)
    assert (
        "wmt14/full" in nmt("evaluate", "--hypotheses", "hyp", "--reference", "ref", status=2).err
    )


@pytest.mark.parametrize(
    "files",
    [
        "--source a.de --reference a.en --source b.de --reference b.en",
        "--source a.de --source b.de --reference a.en b.en",
        "--source a.de --reference a.en a.en --source b.de --reference b.en",
    ],
)
def test_each_source_is_scored_against_its_own_references(nmt, trained, files):
    for name, rows in {"a": slice(0, 3), "b": slice(3, 8)}.items():
        write_sides(name, *(demo_lines(f"test.{side}")[rows] for side in ("de", "en")))
    command = "evaluate", "--model", trained, "--json", "--no-repeat-ngram", 5
    first, second = map(json.loads, nmt(*command, *files.split()).out.splitlines())
    assert second == json.loads(nmt(*command, "--source", "b.de", "--reference", "b.en").out)
    assert (first["source"], first["overlap"]["pairs"]) == ("a.de", 3)
    assert first["search"]["no_repeat_ngram"] == 5
    assert (
        "for each source"
        in nmt(*command, *files.split(), "--source", "c.de", "--source", "d.de", status=2).err
    )


@pytest.mark.parametrize("second", [["Ein Hund.", "Regen.", "Ja."], ["Ein Hund.", "", ""]])
def test_references_that_are_separated_by_tabs_count_as_several(nmt, second):
    lines = demo_lines("test.de", 3)
    write("hyp", "\n".join(lines))
    write("ref", "\n".join(map("{}\t{}".format, second, lines)))
    outcome = nmt("evaluate", "--hypotheses", "hyp", "--reference", "ref")
    assert outcome.out.startswith("BLEU 100.00")
    assert "read as 2 references" in outcome.err


@pytest.mark.parametrize(("lost", "added", "stretch"), [(20, 50, "21 to 50"), (50, 20, "22 to 51")])
def test_a_lost_and_an_added_line_are_named(nmt, lost, added, stretch):
    lines = demo_lines("test.en", 80)
    write("hyp", "\n".join(lines))
    assert not nmt("evaluate", "--hypotheses", "hyp", "--reference", "hyp").err
    del lines[lost]
    lines.insert(added, "Extra.")
    write("ref", "\n".join(lines))
    warning = nmt("evaluate", "--hypotheses", "hyp", "--reference", "ref").err
    first, last = map(int, re.search(r"line (\d+) to (\d+)", warning).groups())
    assert [first, last] == pytest.approx(list(map(int, stretch.split(" to "))), abs=1)
