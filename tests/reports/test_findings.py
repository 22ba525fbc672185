import json
from pathlib import Path

import numpy as np
import pytest
from sacrebleu.metrics import BLEU, CHRF
from sacrebleu.significance import PairedTest

from nmt.reports import analysis, significance
from nmt.system.files import write_lines
from nmt.text.metrics import Scorer
from tests.helpers import AWKWARD_TEXT

SOURCES = [f"Der Hund sieht heute {n} Katzen in dem großen Garten." for n in range(30)]
REFERENCES = [f"The dog sees {n} cats in the large garden today." for n in range(30)]
GOOD = [line.replace("large", "big") if n % 2 else line for n, line in enumerate(REFERENCES)]
BAD = ["The hound sees cats in the large garden today."] * 29 + [AWKWARD_TEXT]
FILES = "good", "<b>bad", "--reference=reference", "--source=source"


@pytest.fixture(autouse=True)
def files(in_a_scratch_folder):
    for name, lines in {
        "source": SOURCES,
        "reference": REFERENCES,
        "good": GOOD,
        "<b>bad": BAD,
    }.items():
        write_lines(Path(name), lines)


def test_the_bootstrap_gives_sacrebleus_figures():
    near = [*GOOD[:25], *REFERENCES[25:28], *BAD[:2]]
    ours = significance.estimates(Scorer([REFERENCES], "en"), [GOOD, near])
    metrics = {"BLEU": BLEU(), "chrF": CHRF()}
    _, theirs = PairedTest([("a", GOOD), ("b", near)], metrics, [REFERENCES], test_type="bs")()
    for estimate, (_, result) in zip(ours[1], list(theirs.values())[1:], strict=True):
        assert estimate == pytest.approx((result.score, result.ci, result.p_value), abs=2e-3)
        assert 0.01 < estimate.p_value < 1


@pytest.mark.parametrize(
    ("first", "other", "p_value"),
    [
        ([1, 2, 3], [4, 5, 6], 0.02131),  # t = 3.674 with 4 degrees of freedom
        ([1, 2, 3], [2, 6, 10], 0.22095),
        ([5], [1, 3], 1 / 3),  # t = √3 with one
        ([1], [2], 0.001),  # only the bootstrap
    ],
)
def test_a_difference_must_stand_out_from_the_seeds(first, other, p_value):
    sides = (np.array(side, float)[:, None].repeat(1001, axis=1) for side in (first, other))
    assert significance.p_value(*sides) == pytest.approx(p_value, abs=2e-4)


def test_words_are_judged_by_their_count_in_training():
    counts = {"the": 5000, "dog": 3}
    bands = analysis.word_accuracy(["The dog bit the cat"], [["the dog dog bit"]], counts)
    assert [band[:2] for band in bands] == [("0", 2), ("2–4", 1), ("1,000 or more", 2)]
    assert [band.f1[0] for band in bands] == pytest.approx([200 / 3] * 3)


def test_the_json_says_why_a_system_loses(nmt):
    assert "de to en" in nmt("report", *FILES, "-o", "report.json").err
    (report,) = json.loads(Path("report.json").read_text())["test_sets"]
    good, bad = report["systems"]
    assert bad["bleu_p_value"] < 0.05
    assert bad["length_ratio"] < good["length_ratio"] == 1
    assert bad["words_too_often"][0] == {"text": "hound", "written": 29, "in_references": 0}
    assert good["words_too_seldom"] == [{"text": "large", "written": 15, "in_references": 30}]
    assert (good["flags"].get("number"), bad["flags"]["number"]) == (None, 30)
    assert report["differences"][0]["line"] == 30


def test_the_page_marks_differences_keeps_text_as_text_and_fits_a_phone(nmt, open_page):
    nmt("report", *FILES, "-o", "report.html")
    page = open_page("report.html")
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    first, second = (page.locator(".difference").nth(n) for n in (0, 1))
    assert first.locator(".outputs div > bdi").nth(1).inner_text() == AWKWARD_TEXT
    assert second.locator("mark").all_inner_texts() == ["hound"]
    assert second.locator("ins").first.inner_text() == "dog"


def test_each_table_marks_a_difference_and_names_its_test(nmt):
    for name, mark in {"t.md": "†", "t.tex": r"$^\dagger$", "t.csv": ",true"}.items():
        nmt("report", "good", "<b>bad", "reference", "--reference=reference", "-o", name)
        lines = Path(name).read_text().splitlines()
        rows = [line for line in lines if "good" in line or "bad" in line]
        assert [mark in row for row in rows if "p under" not in row] == [False, True]
        assert any("paired bootstrap" in line for line in lines)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("good short --reference reference", "short has 3"),
        ("good --reference reference --source short", "short has 3"),
        ("good", "needs --reference"),
        ("good nowhere --reference reference", "nowhere"),
        ("RUN good", "30 lines, but its test set has 15"),
        ("RUN --reference reference", "A run has its own"),
    ],
)
def test_files_that_do_not_fit_are_refused(nmt, trained, arguments, cause):
    write_lines(Path("short"), GOOD[:3])
    assert cause in nmt("report", *arguments.replace("RUN", str(trained)).split(), status=2).err
