import json
import math
from pathlib import Path

import pytest

from nmt import Translator
from nmt.store.stored_model import StoredModel
from nmt.store.weights import load_network
from tests.helpers import demo_lines, forced_score, write_sides

SOURCES = ["", *demo_lines("test.de", 9)]
TARGETS = ["", *demo_lines("test.en", 9)]
FILES = ["--source", "pairs.de", "--target", "pairs.en"]


def test_each_pair_gets_its_log_probability_in_any_batch(nmt, trained):
    write_sides("pairs", SOURCES, TARGETS)
    stored = StoredModel.read(trained)
    ids = zip(*map(stored.tokenizer.encode, (SOURCES, TARGETS)), strict=True)
    expected = [forced_score(load_network(stored), *pair) for pair in ids]
    for options in ([], ["--batch-size", 2]):
        lines = nmt("score", trained, *FILES, *options).out.splitlines()
        assert list(map(float, lines)) == pytest.approx(expected, abs=1e-3)


def test_the_perplexity_is_that_of_validation(nmt, trained):
    write_sides("pairs", demo_lines("valid.de", 12), demo_lines("valid.en", 12))
    notice = nmt("score", trained, *FILES, "--json", "-o", "scores.jsonl").err
    rows = list(map(json.loads, Path("scores.jsonl").read_text().splitlines()))
    mean = sum(row["log_probability"] for row in rows) / sum(row["tokens"] for row in rows)
    validated = json.loads((trained / "results.json").read_text())["valid"]["perplexity"]
    assert math.exp(-mean) == pytest.approx(validated, rel=1e-4)
    assert f"Perplexity {validated:.2f}" in notice


def test_unequal_files_and_a_long_segment_are_refused_before_any_output(nmt, trained):
    for targets, cause in (
        (TARGETS[:3], "pairs.de has 10 lines, and pairs.en has 3"),
        ([*TARGETS[:9], "dog " * 1025], "pairs.en, line 10, has 1,025 tokens"),
    ):
        write_sides("pairs", SOURCES, targets)
        refusal = nmt("score", trained, *FILES, status=2)
        assert cause in refusal.err
        assert not refusal.out


def test_empty_files_give_nothing(nmt, trained):
    write_sides("pairs", [], [])
    assert nmt("score", trained, *FILES).out == ""


def test_an_ensemble_translates_and_scores_in_every_command(nmt, trained, recurrent_runs):
    write_sides("pairs", SOURCES, TARGETS)
    models = trained, recurrent_runs["rnn"]
    ensemble = Translator.load(*models)
    assert nmt("translate", *models, "-i", "pairs.de").out.splitlines() == ensemble.translate(
        SOURCES
    )
    assert (
        nmt("translate", trained, trained, "-i", "pairs.de").out
        == nmt("translate", trained, "-i", "pairs.de").out
    )
    together = list(map(float, nmt("score", *models, *FILES).out.split()))
    alone = [Translator.load(model).score(SOURCES, TARGETS) for model in models]
    for both, first, second in zip(together, *alone, strict=True):
        # The mean of probabilities is above the mean of their logarithms.
        assert both > (first.log_probability + second.log_probability) / 2
    scores = nmt(
        "evaluate", "--model", *models, "--source", "pairs.de", "--reference", "pairs.en", "--json"
    )
    assert " + " in json.loads(scores.out)["system"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (["tokenizer.vocab_size=400"], "tokenizers"),
        (["data.source_lang=en", "data.target_lang=de"], "source languages"),
    ],
)
def test_models_that_do_not_fit_together_are_refused(nmt, tiny_run, trained, change, cause):
    nmt("train", *tiny_run, *change, "train.max_steps=1", "run_dir=other")
    assert f"different {cause}" in nmt("translate", trained, "other", status=2).err


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--n-best 0", "--n-best=0: should be at least 1 and at most 256"),
        ("--n-best 257", "at most 256"),
        ("--n-best 5 --beam 2", "--n-best=5 needs a beam as wide"),
        ("--temperature 0", "--temperature=0: should be over 0"),
        ("--temperature nan", "--temperature=nan"),
        ("--seed -1", "--seed=-1"),
        ("--no-repeat-ngram -1", "--no-repeat-ngram=-1"),
        ("--glossary-encoding klingon", "--glossary-encoding=klingon"),
    ],
)
def test_a_wrong_option_is_refused_before_the_model_is_looked_for(nmt, flags, cause):
    assert cause in nmt("translate", "nowhere", *flags.split(), status=2).err
