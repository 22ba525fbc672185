import json
import shutil
import signal
from pathlib import Path

import pytest
import yaml

from nmt.store.calibration import read_calibration
from nmt.training.update import Updater
from nmt.training.validation import Validator
from tests.helpers import assert_same_run, demo_lines, interrupt, logged, write_sides

RUN = Path("runs/de-en-fine-tuned")


@pytest.fixture
def new_domain(trained):
    """A corpus in which `the` is `ye`, and a copy of the parent."""
    shutil.copytree(trained, "parent")
    settings = ["train.init_from=parent", "device=cpu", "precision=fp32", "train.batch_tokens=256"]
    for split, count in {"train": 100, "valid": 12, "test": 15}.items():
        targets = [line.replace("the ", "ye ") for line in demo_lines(f"{split}.en")[-count:]]
        write_sides(split, demo_lines(f"{split}.de")[-count:], targets)
        settings.append(f"data.{split}={split}")
    return settings


def test_a_run_starts_from_its_parent_and_reports_both_scores(nmt, new_domain, trained):
    search = json.loads((trained / "model/config.json").read_text())["search"]
    same_search = [f"search.{key}={value}" for key, value in search.items()]
    outcome = nmt("train", *new_domain, "train.max_steps=60", *same_search)
    old, new = (yaml.safe_load((run / "config.yaml").read_text()) for run in (trained, RUN))
    assert new["model"] | {"dropout": 0} == old["model"] | {"dropout": 0}
    assert new["optim"]["lr"] < old["optim"]["lr"]
    assert (RUN / "model/tokenizer.model").read_bytes() == (
        trained / "tokenizer.model"
    ).read_bytes()

    results = json.loads((RUN / "results.json").read_text())
    parents = nmt(
        "evaluate", "--model", trained, "--source", "test.de", "--reference", "test.en", "--json"
    )
    before = results["parent"]
    assert before["test"]["bleu"] == json.loads(parents.out)["bleu"] != results["test"]["bleu"]
    assert results["valid"]["perplexity"] < before["valid"]["perplexity"]
    assert f"Before fine-tuning: BLEU {before['test']['bleu']:.2f}" in outcome.out
    assert logged(RUN, "valid_perplexity")[0] == (0, before["valid"]["perplexity"])
    nmt("report", RUN, "-o", "report.html")
    assert "fine-tuned" in Path("report.html").read_text()


def test_the_checks_know_the_parents_words_too(nmt, new_domain, trained):
    nmt("train", *new_domain, "train.max_steps=1")
    old, new = (read_calibration(run / "model").lexicon for run in (trained, RUN))
    assert not old.in_target("ye")
    assert new.in_target("ye")
    assert new.in_target("the") >= old.in_target("the") > 0
    # The words of an older parent are not known, so a list would call them all unknown.
    Path("parent/model/checks.json").unlink()
    nmt("train", *new_domain, "train.max_steps=1", "run_dir=older")
    assert read_calibration(Path("older/model")).lexicon is None


def test_the_best_score_starts_afresh_even_if_the_parent_was_better(nmt, new_domain):
    notices = nmt("train", *new_domain, "train.max_steps=4", "optim.lr=1").err
    assert json.loads((RUN / "results.json").read_text())["weights"].endswith("step 4")
    assert "Fine-tuning lowered" in notices


@pytest.mark.parametrize(
    "where", [(Validator, "evaluate", 1), (Updater, "update", 21)], ids=["in step 0", "later"]
)
@pytest.mark.slow
def test_a_mix_resumes_exactly_even_without_the_parent(
    nmt, new_domain, tiny_run, monkeypatch, where
):
    mix = [f"data.train=[train,{tiny_run[0].partition('=')[2]}]", "data.weights=[3,1]"]
    command = ["train", *new_domain, *mix, "train.max_steps=30", "model.dropout=0.1"]
    assert "75.0% is 3 times the 100 pairs" in nmt(*command, "run_dir=whole").err
    interrupt(monkeypatch, *where)
    nmt(*command, "run_dir=broken", status=128 + signal.SIGTERM)
    shutil.rmtree("parent")
    assert "data.source_lang" in nmt(*command, "run_dir=broken", status=2).err
    command += ["data.source_lang=de", "data.target_lang=en", "run_dir=broken"]
    assert "data.weights" in nmt(*command, "data.weights=[1,1]", status=2).err
    nmt(*command)
    assert_same_run(Path("whole"), Path("broken"))


@pytest.mark.slow
def test_several_processes_start_from_the_parent_too(nmt, new_domain):
    for processes in (1, 2):
        nmt(
            "train",
            *new_domain,
            "train.max_steps=4",
            "model.dropout=0",
            f"train.processes={processes}",
            f"run_dir={processes}",
        )
    alone, together = (
        [score for _, score in logged(Path(run), "valid_perplexity")] for run in "12"
    )
    assert together == pytest.approx(alone, rel=1e-3)


@pytest.mark.slow
def test_its_config_repeats_the_run(nmt, new_domain):
    nmt("train", *new_domain, "train.max_steps=3")
    nmt("train", "--config", RUN / "config.yaml", "run_dir=again")
    assert_same_run(RUN, Path("again"))


def test_a_preset_gives_way_to_a_parent_of_another_architecture(nmt, recurrent_runs):
    printed = nmt(
        "train", "experiment=demo", f"train.init_from={recurrent_runs['rnn']}", "--dry-run"
    ).out
    assert yaml.safe_load(printed)["model"]["name"] == "rnn"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("model.d_model=64", "model.d_model=64 (the parent has 32)"),
        ("model=rnn", "model.name=rnn"),
        ("tokenizer.vocab_size=300", "tokenizer.vocab_size=300"),
        ("data.preprocessing=lowercase-tokenized", "data.preprocessing"),
        ("train.init_from=nowhere", "train.init_from: there is no model"),
        ("data.weights=[1,2]", "give one for each"),
        ("data.weights=[0]", "over 0"),
    ],
)
def test_what_cannot_work_is_refused_and_leaves_no_run(nmt, new_domain, change, cause):
    assert cause in nmt("train", *new_domain, change, status=2).err
    assert not Path("runs").exists()


def test_a_damaged_parent_is_refused_and_leaves_no_run(nmt, new_domain):
    Path("parent/model/model.safetensors").write_bytes(b"junk")
    assert "damaged" in nmt("train", *new_domain, status=2).err
    assert not Path("runs").exists()


def test_weights_count_the_pairs_that_cleaning_leaves_of_each_corpus(nmt, new_domain):
    sources = demo_lines("train.de", 9)
    targets = demo_lines("train.en", 9)
    write_sides(
        "flawed", ["", *sources, sources[0], "ab " * 300], ["a", *targets, targets[0], "ab " * 300]
    )
    command = ["prepare", *new_domain, "data.weights=[1,1]"]
    notices = nmt(*command, "data.train=[flawed,train]").err
    assert "times the 9 pairs" in notices
    assert "times the 100 pairs" in notices
    assert "no pair of it is left" in nmt(*command, "data.train=[train,train]", status=2).err


def test_the_parents_test_set_is_trained_on_only_on_request_and_the_report_says_so(
    nmt, new_domain, trained
):
    write_sides("old", *((trained / f"test.{s}").read_text().splitlines() for s in ("src", "ref")))
    command = "train", *new_domain, "train.max_steps=1", "data.train=[train,old]"
    assert "inflates" not in nmt(*command, "run_dir=clean").out
    report = nmt(*command, "data.drop_overlap=false", "data.drop_misaligned=false").out
    assert "Overlap of that set: 15 of 15 pairs" in report
