import csv
import json
import shutil
from pathlib import Path

import pytest

from nmt.corpus.test_sets import set_names
from nmt.system.files import write_lines
from tests.helpers import ROOT, demo_lines, write_sides

SOURCES, TARGETS = demo_lines("test.de", 40), demo_lines("test.en", 40)
SETS = "data.test=[news,talks.tsv]"


def scores_of(run):
    return json.loads(Path(run, "results.json").read_text())["test"]


@pytest.fixture
def again(nmt, trained, tiny_run):
    """Repeats the command of a finished run."""
    shutil.copytree(trained, "run")
    write_sides("news", SOURCES[15:25], TARGETS[15:25])
    write_lines(Path("talks.tsv"), map("\t".join, zip(SOURCES[25:], TARGETS[25:], strict=True)))
    command = "train", *tiny_run, "train.max_steps=150", "run_dir=run"
    return lambda *settings, status=0: nmt(*command, *settings, status=status)


def test_a_set_is_named_by_as_much_of_its_path_as_it_takes():
    names = set_names(["/a/news", "/a/x/test", "/b/x/test", "/c/Test", "/a-b/c", "/a/b-c", "/c"])
    assert list(names.values())[:4] == ["news", "a-x-test", "b-x-test", "c-Test"]
    assert len({name.casefold() for name in names.values()}) == 7


def test_a_finished_run_takes_other_sets_and_only_tests_again(nmt, again, trained):
    outcome = again(SETS)
    assert "only its test" in outcome.err
    assert not any(word in outcome.err for word in ("Cleaning", "Calibrating", "Training"))
    test = scores_of("run")
    assert {name: of_set["pairs"] for name, of_set in test["sets"].items()} == {
        "news": 10,
        "talks.tsv": 15,
    }
    command = "evaluate", "--model=run", "--test=news", "--test=talks.tsv", "--json", "-o", "kept"
    for line in map(json.loads, nmt(*command).out.splitlines()):
        name = line["test"]
        assert line["chrf"] == test["sets"][name]["chrf"] != test["chrf"]
        assert Path(f"kept/{name}.hyp").read_text() == Path(f"run/test.{name}.hyp").read_text()
        assert f"chrF {line['chrf']:6.2f}" in outcome.out
    card = Path("run/card.md").read_text()
    assert "talks.tsv" in card
    assert (
        card.split("## Data")[1][:40] == (trained / "card.md").read_text().split("## Data")[1][:40]
    )
    assert "is finished" in again(SETS).err
    assert "data.test" in again(SETS, "train.max_steps=151", status=2).err
    again()
    assert scores_of("run") == scores_of(trained)
    assert not Path("run/test.news.hyp").exists()


def test_reports_have_a_column_for_each_set(nmt, again):
    again(SETS)
    news = scores_of("run")["sets"]["news"]
    assert "news chrF" in nmt("report", "run").out
    nmt("report", "run", "-o", "table.csv")
    (row,) = csv.DictReader(Path("table.csv").read_text().splitlines())
    assert (row["news_chrf"], row["chrf"]) == (
        f"{news['chrf']:.2f}",
        f"{scores_of('run')['chrf']:.2f}",
    )
    nmt("report", "run", "news.en", "-o", "report.json")
    (compared,) = json.loads(Path("report.json").read_text())["test_sets"]
    assert [system["chrf"] for system in compared["systems"]] == [news["chrf"], 100]
    assert compared["words_counted_in"] == "the training text of run"


def test_a_new_run_scores_each_set_with_its_own_references(again):
    doubled = (f"nothing\t{target}" for target in TARGETS[:5])
    write_sides("two", SOURCES[:5], doubled)
    again("data.test=[news,two]", "run_dir=new", "train.max_steps=5")
    sets = scores_of("new")["sets"]
    assert [of_set["bleu_signature"][:7] for of_set in sets.values()] == ["nrefs:1", "nrefs:2"]
    assert scores_of("new")["bleu_signature"].startswith("nrefs:var")


def test_a_run_of_the_first_release_takes_another_set(nmt, again):
    for name in ("run", "corpus"):
        shutil.copytree(ROOT / "tests/stored/v1_checks" / name, f"old/{name}")
    corpus = [f"data.{split}=old/corpus/{split}" for split in ("train", "valid")]
    nmt("train", "--config=old/run/config.yaml", *corpus, "data.test=news", "run_dir=old/run")
    assert scores_of("old/run")["sets"]["news"]["pairs"] == 10


@pytest.mark.parametrize(
    ("sets", "cause"),
    [("[news,news]", "twice"), ("[news,nws]", "no file"), ("empty", "no sentence")],
)
def test_a_bad_set_leaves_the_results_as_they_were(again, trained, sets, cause):
    write_sides("empty", [], [])
    assert cause in again(f"data.test={sets}", status=2).err
    assert scores_of("run") == scores_of(trained)
