import json
import math
from pathlib import Path

import matplotlib.image
import numpy as np
import pytest

from nmt.reports import attention
from nmt.store.stored_model import StoredModel
from nmt.store.weights import load_network
from tests.helpers import AWKWARD_TEXT, forced_score

SENTENCE = "Der Hund sieht die Katze."


def inspected(nmt, *arguments):
    nmt("attention", *arguments, "-o", "out.JSON")
    return json.loads(Path("out.JSON").read_bytes())


def test_each_step_follows_from_the_one_before(nmt, trained):
    data = inspected(nmt, trained, SENTENCE)
    Path("in").write_text(SENTENCE)
    assert f"{data['target']}\n" == nmt("translate", trained, "-i", "in", "--no-protect").out
    assert len(data["heads"]) == 3 * 4
    for head in data["heads"]:
        products, scores, weights = (
            np.array(head[step], dtype=float) for step in ("products", "scores", "weights")
        )
        tokens = data["tokens"][head["kind"]]
        seen = ~np.isnan(scores)
        assert weights.shape == (len(tokens["queries"]), len(tokens["keys"]))
        assert (seen == np.tril(seen)).all() if head["kind"] == "decoder" else seen.all()
        assert scores[seen] == pytest.approx(products[seen] / math.sqrt(8), abs=1e-4)
        powers = np.nan_to_num(np.exp(scores))
        assert weights == pytest.approx(powers / powers.sum(axis=1, keepdims=True), abs=1e-4)


def test_a_forced_target_gets_its_own_probabilities(nmt, trained):
    target = "The cat sleeps."
    stored = StoredModel.read(trained)
    steps = inspected(nmt, trained, SENTENCE, "--target", target)["predictions"]
    expected = forced_score(load_network(stored), *stored.tokenizer.encode([SENTENCE, target]))
    assert sum(math.log(step["probability"]) for step in steps) == pytest.approx(expected, abs=1e-3)
    likeliest = [each["probability"] for each in steps[0]["likeliest"]]
    assert len(likeliest) == 5 and likeliest == sorted(likeliest, reverse=True)


def test_a_character_spelt_as_bytes_keeps_its_name(nmt, trained):
    keys = inspected(nmt, trained, "Hund 龘$")["tokens"]["cross"]["keys"]
    assert keys[-5:] == ["龘 (1/3)", "龘 (2/3)", "龘 (3/3)", "$", "</s>"]


def test_heads_can_be_chosen(nmt, trained):
    (head,) = inspected(nmt, trained, SENTENCE, "--kind", "encoder", "--head", 2)["heads"]
    assert (head["kind"], head["layer"], head["head"]) == ("encoder", 1, 2)


@pytest.mark.filterwarnings("error")
def test_a_picture_takes_any_text(nmt, trained, recurrent_runs):
    for model in (trained, recurrent_runs["rnn_attention"]):
        nmt("attention", model, AWKWARD_TEXT, "--target", "$x^$", "-o", "out.png")
        assert matplotlib.image.imread("out.png").std() > 0
    refusal = nmt("attention", recurrent_runs["rnn"], SENTENCE, "-o", "out.png", status=2)
    assert "no attention to draw" in refusal.err


def test_a_character_in_no_font_is_named(nmt, trained):
    arguments = "Hund \U000f0001", "--head", 1, "-o", "out.png"
    assert "No installed font has \U000f0001" in nmt("attention", trained, *arguments).err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([" "], "the text is empty"),
        (["Hund", "--target", ""], "the target is empty"),
        (["Hund " * 1100], "over the limit of 1,024"),
        (["Hund", "--target", "dog " * 1100], "the target has"),
        (["Hund\udce4"], "not in the encoding"),
        (["Hund", "--layer", "2"], "no layer 2. It has: 1."),
        (["Hund", "--head", "0"], "no head 0. It has: 1, 2, 3, 4."),
        (["Hund", "-o", "out.pdf"], ".html, .png, .json"),
        (["Hund", "-o", "nowhere/out.html"], "cannot write nowhere/out.html"),
    ],
)
def test_bad_input_is_refused(nmt, trained, arguments, message):
    output = [] if "-o" in arguments else ["-o", "out.html"]
    assert message in nmt("attention", *output, trained, *arguments, status=2).err
    assert not list(Path().iterdir())


def test_a_page_has_a_limit(nmt, trained, monkeypatch):
    monkeypatch.setattr(attention, "MAX_WEIGHTS", 100)
    assert "--kind" in nmt("attention", trained, SENTENCE, "-o", "out.html", status=2).err


def test_a_text_that_is_too_long_for_a_page_is_refused_before_it_is_translated(
    nmt, trained, monkeypatch
):
    monkeypatch.setattr("nmt.reports.attention.MAX_WEIGHTS", 1000)
    monkeypatch.setattr("nmt.engines.torch_engine.TorchEngine.search", None)
    assert "over the limit" in nmt("attention", trained, "Hund " * 50, "-o", "a.html", status=2).err
