import json
from pathlib import Path

import numpy as np
import pytest

from nmt.config.request import check, values_of
from nmt.corpus.cleaning import group_of
from nmt.corpus.monolingual import sample_lines
from nmt.job import fitting
from nmt.job.back_translation import BackTranslation, plan_reverse
from nmt.job.preparation import find_files, prepare_corpus
from nmt.job.stages import synthetic
from nmt.store.run_dir import RunDir
from nmt.store.stored_model import StoredModel
from nmt.store.weights import load_network
from nmt.system.text_file import TextFile
from nmt.text.tokenizer import SYNTHETIC_TAG
from nmt.training.update import Updater
from tests.helpers import assert_same_run, demo_lines, interrupt, write_sides

LINES = demo_lines("train.en", 700)[400:]
SCORED = demo_lines("valid.en", 12) + demo_lines("test.en", 15)


@pytest.fixture
def command(tiny_run, monkeypatch):
    monkeypatch.setattr(synthetic, "_LINES_IN_A_PART", 100)
    Path("mono.txt").write_text("\n".join([*LINES, "", *map(str.upper, SCORED)]), encoding="utf-8")
    return "train", *tiny_run, "data.monolingual=mono.txt"


def synthetic_pairs(run):
    return [pair for part in RunDir(Path(run)).read_synthetic() for pair in part.pairs]


@pytest.mark.slow
def test_tagged_synthetic_pairs_are_trained_on_and_never_scored(nmt, command, monkeypatch):
    jobs = []
    train = fitting._train
    monkeypatch.setattr(fitting, "_train", lambda job, group: jobs.append(job) or train(job, group))
    notices = nmt(*command, "train.max_steps=300", "optim.lr=0.02", "run_dir=run").err
    assert "27 equal a validation or test sentence" in notices
    targets = [target for _, target in synthetic_pairs("run")]
    assert len(targets) > 100
    assert set(targets) <= set(LINES)
    assert json.loads(Path("run/results.json").read_text())["steps"] == 300
    assert Path("run/test.ref").read_text().splitlines() == SCORED[12:]

    reverse, final = (job.mix for job in jobs)
    assert (list(reverse.valid), list(final.valid)) == ([("en", "de")], [("de", "en")])
    assert [target for _, target in final.valid["de", "en"]] == SCORED[:12]
    pairs = final.open()
    tag = final.tokenizer.tag_id(SYNTHETIC_TAG)
    for index, is_tagged in ((0, False), (len(pairs) - 1, True)):
        assert (final.transform(pairs, np.array([index]), "").source.ids[0] == tag) == is_tagged
    assert tag in final.tokenizer.banned_ids


def test_the_final_model_starts_from_the_reverse_model(nmt, command, monkeypatch):
    first = {}
    update = Updater.update

    def noting(self, *arguments):
        first.setdefault(self, self.model.embedding.weight.detach().clone())
        update(self, *arguments)

    monkeypatch.setattr(Updater, "update", noting)
    nmt(*command, "train.max_steps=4", "run_dir=run")
    trained = load_network(StoredModel.read(Path("run/reverse"))).embedding.weight
    assert [each.equal(trained) for each in first.values()] == [False, True]


@pytest.mark.slow
def test_it_resumes_exactly_at_every_stage(nmt, command, monkeypatch):
    command = *command, "train.max_steps=200"
    nmt(*command, "run_dir=whole")
    stages = [
        (Updater, "update", 5),
        (BackTranslation, "translate", 2),
        (Updater, "update", 5),
    ]
    for stage in stages:
        with monkeypatch.context() as patched:
            interrupt(patched, *stage)
            nmt(*command, "run_dir=broken", status=143)
    assert "Training the reverse model" not in nmt(*command, "run_dir=broken").err
    assert synthetic_pairs("whole") == synthetic_pairs("broken") != []
    assert_same_run(Path("whole"), Path("broken"))
    Path("mono.txt").write_text("Other text.")
    assert "data.monolingual" in nmt(*command, "run_dir=broken", status=2).err


def test_a_reverse_model_gets_a_new_models_learning_rate_in_fine_tuning(trained):
    settings = RunDir(trained).read_settings()
    with find_files(settings.data) as files:
        prepared = prepare_corpus(files, settings)
    halved = {"train.init_from": str(trained), "optim.lr": settings.optim.lr / 2}
    tuning = check(values_of(settings) | halved)
    assert plan_reverse(tuning, prepared, Path("reverse")).optim.lr == settings.optim.lr


def test_the_time_budget_counts_the_reverse_model(nmt, command):
    nmt(*command, "train.max_minutes=0.03", "run_dir=run")
    run = RunDir(Path("run"))
    assert 0 < run.read_synthetic()[-1].seconds < run.read_metrics()[0]["seconds"]


def test_a_run_whose_back_translations_all_fail_says_so_and_goes_on(nmt, command, monkeypatch):
    monkeypatch.setattr(BackTranslation, "translate", lambda *_: [])
    assert "needs a larger budget" in nmt(*command, "train.max_steps=4").err


def test_the_sample_is_the_same_in_any_order_and_has_no_repeats():
    Path("a").write_text("\n".join(LINES + LINES))
    Path("b").write_text("\n".join(LINES[::-1]))
    first, second = (sample_lines([TextFile(name)], {group_of(LINES[0])}, 50)[0] for name in "ab")
    assert first == second
    assert len(set(first)) == 50


@pytest.mark.parametrize(
    ("name", "text", "status", "notice"),
    [
        ("mono.txt", "\n".join(demo_lines("train.de", 60)), 0, "should be in the target language"),
        ("mono.txt", "\n", 2, "has no line"),
        ("mono.tsv", "Hund\tdog", 2, "two languages"),
    ],
    ids=["source language", "empty", "table"],
)
def test_the_wrong_text_is_named(nmt, tiny_run, name, text, status, notice):
    Path(name).write_text(text, encoding="utf-8")
    assert notice in nmt("prepare", *tiny_run, f"data.monolingual={name}", status=status).err


def test_a_test_sentence_with_decomposed_accents_is_dropped_too(nmt, tiny_run):
    line = "Cafe\u0301s are open."
    Path("mono.txt").write_text("\n".join([*LINES, line]), encoding="utf-8")
    test = write_sides("accents", ["Die Cafés sind offen."], [line])
    notices = nmt("prepare", *tiny_run, f"data.test={test}", "data.monolingual=mono.txt").err
    assert " 1 equal a validation or test sentence" in notices
