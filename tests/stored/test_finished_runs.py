import json
import shutil
from pathlib import Path

import pytest

from nmt import Translator

STORED = Path(__file__).parent
FOLDERS = ["v1_checks", "v2"]
# The corpus's last lines have these.
PRIVATE = [b"Zwirbelmoos", b"ortrud", b"s3cr3t"]


@pytest.fixture(params=FOLDERS)
def expected(request):
    shutil.copytree(STORED / request.param, ".", dirs_exist_ok=True)
    return json.loads(Path("expected.json").read_text("utf-8"))


def lines(side):
    return Path(f"corpus/test.{side}").read_text("utf-8").splitlines()


def load(folder, **options):
    return Translator.load(folder, device="cpu", precision="fp32", **options)


def test_a_model_keeps_its_translations_and_search_limits(expected):
    translations = load("run", engine="torch").translate(lines("de"), protect=False)
    assert translations == expected["translations"]


@pytest.mark.parametrize("folder", ["run", "export"])
def test_a_model_and_an_export_keep_their_scores_and_know_their_words(expected, folder):
    translator = load(folder)
    scores = [each.log_probability for each in translator.score(lines("de"), lines("en"))]
    assert scores == pytest.approx(expected["log_probabilities"][folder], abs=2e-3)
    sources = ["Der Hund sieht die Katze.", "Der Hund sieht die Trompete."]
    known, unknown = translator.score(sources, ["The dog sees the cat."] * 2)
    assert "unknown" not in known.flags
    assert "unknown" in unknown.flags


def test_a_finished_run_keeps_its_score_and_can_be_extended(expected, nmt):
    assert f"{expected['test_bleu']:.2f}" in nmt("report", "run").out
    command = expected["command"].replace("max_steps=150", "max_steps=152")
    nmt("train", *command.split())
    assert json.loads(Path("run/results.json").read_text())["steps"] == 152


def test_a_new_export_has_no_list_of_words(expected, nmt):
    nmt("export", "run", "-o", "shared")
    for path in Path("shared").iterdir():
        assert not [word for word in PRIVATE if word in path.read_bytes()], path
