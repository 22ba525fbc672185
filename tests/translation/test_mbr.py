from pathlib import Path

import pytest

from nmt import Translator, UserError
from nmt.config.options import Options
from nmt.translation.result import Translation
from nmt.translation.steps.mbr import choose
from tests.helpers import ROOT, demo_lines

IDEA = ROOT / "tests/plugins/idea.py"
LINES = demo_lines("test.de", 5)


def test_the_consensus_wins_unless_it_has_lost_a_span():
    texts = ["Birds fly.", "The dog runs home.", "The dog runs.", "A dog runs.", "{x} runs."]
    candidates = [Translation(text, 0.0, 0.0, 1) for text in texts]
    assert choose([""], [candidates], Options(mbr=5))[0].text.startswith("The dog runs")
    lacking = [Translation(text, 0.0, 0.0, 1, ("{x}",)) for text in texts[:4]]
    assert choose([""], [lacking + candidates[4:]], Options(mbr=5)) == candidates[4:]


def test_a_sentence_gets_one_translation_wherever_it_stands(trained):
    translator = Translator.load(trained)
    chosen = translator.translate(LINES, mbr=8)
    assert chosen != translator.translate(LINES)
    assert translator.translate(LINES[::-1], mbr=8) == chosen[::-1]
    assert translator.translate(LINES, mbr=8, seed=2, temperature=2) != chosen


def test_spans_terms_and_blank_lines_survive(trained):
    lines = [
        "Der Hund sieht {name} auf https://example.org/a.",
        "",
        "Die <b>Katze</b> lacht.",
        "Ein Bär.",
    ]
    found = Translator.load(trained).translate(lines, mbr=6, glossary={"Bär": "grizzly"})
    assert "{name}" in found[0] and "https://example.org/a" in found[0]
    assert found[1] == ""
    assert found[2].index("<b>") < found[2].index("</b>")
    assert "grizzly" in found[3].lower()


def test_a_plugins_metric_chooses_and_stands_beside_the_score(nmt, trained):
    Path("in").write_text("\n".join(LINES))
    command = "translate", trained, "-i", "in", "--mbr=8", "--plugin", IDEA
    assert len(nmt(*command, "--mbr-metric=idea.brevity").out) < len(nmt(*command).out)
    assert "returned 1 scores" in nmt(*command, "--mbr-metric=idea.too_few", status=2).err
    assert (
        "mbr 4"
        in nmt("evaluate", "--model", trained, "--source=in", "--reference=in", "--mbr=4").out
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"mbr": 1}, "at least 2"),
        ({"mbr": 4, "sample": True}, "leave out sample"),
        ({"mbr_metric": "idea.brevity"}, "Add mbr"),
        ({"mbr": 4, "mbr_metric": "comet"}, "plug-in's function"),
    ],
)
def test_options_that_do_not_go_together_are_refused(trained, options, cause):
    with pytest.raises(UserError, match=cause):
        Translator.load(trained).translate([], **options)
