import json
import shutil
from pathlib import Path

import pytest
import yaml

from nmt import Translator
from nmt.config.request import flatten

V1 = Path(__file__).parent / "v1"
EXPECTED = json.loads((V1 / "expected.json").read_text())
SOURCES, TARGETS = (
    (V1 / f"corpus/test.{side}").read_text("utf-8").splitlines() for side in ("de", "en")
)


@pytest.fixture
def stopped_run():
    for folder in ("run", "corpus"):
        shutil.copytree(V1 / folder, folder)


def final_perplexity(run):
    return json.loads(Path(run, "results.json").read_text())["valid"]["perplexity"]


def test_a_model_keeps_its_translations():
    assert (
        Translator.load(V1 / "model", device="cpu").translate(SOURCES) == EXPECTED["translations"]
    )


@pytest.mark.parametrize("name", EXPECTED["log_probabilities"])
def test_each_architecture_and_an_export_keep_their_scores(name):
    scored = Translator.load(V1 / name, device="cpu", precision="fp32").score(SOURCES, TARGETS)
    expected = pytest.approx(EXPECTED["log_probabilities"][name], abs=2e-3)
    assert [each.log_probability for each in scored] == expected


def test_a_stopped_run_resumes_with_its_settings_to_the_same_end(nmt, stopped_run):
    assert "Resuming from step 14" in nmt("train", *EXPECTED["command"].split()).err
    # CPUs round differently, so this is not bit for bit.
    assert final_perplexity("run") == pytest.approx(EXPECTED["final_perplexity"], rel=1e-3)
    old, new = (
        flatten(yaml.safe_load(Path(run, "config.yaml").read_text())) for run in (V1 / "run", "run")
    )
    assert {key for key in old if old[key] != new[key]} == {
        "format_version",
        "data.train",
        "data.valid",
        "data.test",
    }


def test_a_runs_config_repeats_it(nmt, stopped_run):
    nmt("train", "--config", "run/config.yaml", "run_dir=again")
    assert final_perplexity("again") == pytest.approx(EXPECTED["final_perplexity"], rel=1e-2)


def test_a_stopped_run_can_be_reported_on_averaged_and_fine_tuned(nmt, stopped_run):
    assert "run" in nmt("report", "run").out
    nmt("average", "run", "--last", 1, "-o", "averaged")
    nmt("train", "train.init_from=averaged", "data.train=corpus/train", "train.max_steps=1")
    assert len(Translator.load("runs/de-en-fine-tuned").translate(SOURCES)) == len(SOURCES)
