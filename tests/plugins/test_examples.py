import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.helpers import ROOT

EXAMPLES = ROOT / "examples"


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.py")), ids=lambda path: path.name)
def test_an_example_is_short_and_uses_only_public_names(path):
    text = path.read_text()
    assert len(text.splitlines()) < 40
    assert "from nmt." not in text and "import nmt." not in text


@pytest.mark.slow
def test_each_idea_learns(tiny_run):
    settings = [*tiny_run, "train.max_steps=250", "train.select_by=perplexity"]
    command = [sys.executable, EXAMPLES / "compare.py", *settings]
    table = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    perplexities = {row.split()[0]: float(row.split()[2]) for row in table.splitlines()[1:]}
    assert list(perplexities) == ["baseline", "relative", "focal", "lion"]
    assert len(set(perplexities.values())) == 4
    assert max(perplexities.values()) < 200


def test_the_comet_example_hands_its_lines_to_a_stand_in_for_comet(nmt, monkeypatch):
    def predict(lines, gpus):
        return SimpleNamespace(
            scores=[len(each["src"] + each["mt"] + each["ref"]) for each in lines]
        )

    model = SimpleNamespace(predict=predict)
    comet = SimpleNamespace(download_model=str, load_from_checkpoint=lambda path: model)
    monkeypatch.setitem(sys.modules, "comet", comet)
    Path("text").write_text("Hello\n")
    files = "--hypotheses=text", "--reference=text", "--source=text"
    plugin = "--plugin", EXAMPLES / "comet_metric.py", "--metric=comet_metric.score"
    assert "comet_metric.score 15.0000" in nmt("evaluate", *files, *plugin).out
