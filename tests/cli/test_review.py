import csv
import json
import shutil
from pathlib import Path

import openpyxl
import pytest
import yaml

from nmt import Translator
from tests.helpers import ROOT, demo_lines

HOSTILE = '=HYPERLINK("x") Xylqzvw </script><img src=x> \x01 _x0041_\tqwrtz'
LINES = ["42", "Der Xylqzvw lacht.", "", HOSTILE]


@pytest.fixture
def translate(nmt, trained):
    Path("in.txt").write_bytes("\n".join(LINES).encode())
    return lambda *options, **status: nmt("translate", trained, "-i", "in.txt", *options, **status)


def test_a_summary_is_printed_and_strict_fails_after_writing_everything(translate):
    assert "2 of 4 lines flagged" in translate().err
    translate("--strict", "-o", "out.txt", "--review", "review.tsv", status=3)
    assert Path("out.txt").read_text().count("\n") == 4
    assert Path("review.tsv").exists()
    Path("in.txt").write_text("42\n")
    assert "0 of 1 line flagged" in translate("--strict").err


def test_json_has_the_flags(translate):
    flags = [json.loads(line)["flags"] for line in translate("--json").out.splitlines()]
    assert ["unknown" in each for each in flags] == [False, True, False, True]


def test_a_table_lists_the_worst_line_first_and_holds_no_formula(translate):
    translate("--no-protect", "--review", "review.TSV")
    with Path("review.TSV").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file, dialect="excel-tab"))
    assert "number" in rows[0]["flags"]
    by_line = {row["line"]: row for row in rows}
    assert by_line["4"]["source"] == f"'{HOSTILE}"
    assert "Xylqzvw" in by_line["2"]["reasons"]


def test_a_workbook_holds_text_as_text(translate):
    translate("--review", "review.xlsx")
    rows = list(openpyxl.load_workbook("review.xlsx").active.iter_rows(min_row=2))
    (source,) = (row[1] for row in rows if row[0].value == 4)
    assert source.data_type == "s"
    assert source.value.startswith('=HYPERLINK("x") Xylqzvw </script><img src=x> _x0001_')


def test_a_page_shows_text_as_text(translate):
    translate("--review", "review.html")
    page = Path("review.html").read_text(encoding="utf-8")
    assert "&lt;/script&gt;&lt;img src=x&gt;" in page
    assert "<img" not in page


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--review", "review.doc"], "--review review.doc: the name should end in"),
        (["--review", "a.tsv", "-o", "a.tsv"], "would overwrite"),
        (["--review", "no/folder.tsv"], "cannot write"),
        (["--keep", "("], "--keep=(: not a regular expression"),
        (["--keep", "a", "--no-protect"], "protection is turned off"),
    ],
)
def test_a_wrong_option_is_refused_before_any_work(translate, options, cause):
    outcome = translate(*options, status=2)
    assert cause in outcome.err
    assert not outcome.out


def test_keep_protects_what_matches(translate, trained):
    assert "Xylqzvw" in translate("--keep", "none", "--keep", r"Xy\w+").out.splitlines()[1]
    assert "ab-12" in Translator.load(trained).translate(["Er sieht ab-12."], keep=[r"ab-\d+"])[0]


def test_calibration_travels_with_an_export_and_a_moved_model(nmt, trained):
    shutil.copytree(trained / "model", "moved")
    nmt("export", "moved", "-o", "export")
    pairs = 2 * demo_lines("test.de", 1), ["The.", "Xq zv " * 30]
    for model in ("moved", "export"):
        short, noise = Translator.load(model).score(*pairs)
        assert "length" in short.flags
        assert "unsure" in noise.flags


def test_an_older_model_flags_too():
    (found,) = Translator.load(ROOT / "tests/stored/v1/model").score(["Es sind 47."], ["It is 49."])
    assert "number" in found.flags


def test_presets_and_old_configs_keep_relu_and_the_papers_search(nmt, tiny_run):
    def choices(*arguments):
        found = yaml.safe_load(nmt("train", *arguments, "run_dir=new", "--dry-run").out)
        return (
            found["model"]["activation"],
            found["search"]["length_penalty"],
            found["train"]["tune_search"],
        )

    old = ["--config", ROOT / "tests/stored/v1/run/config.yaml", *tiny_run[:3]]
    assert choices(*tiny_run[:5]) == ("swiglu", 1, False)
    assert choices("experiment=demo") == choices(*old) == ("relu", 0.6, False)


def test_only_the_recipe_turns_augmentation_on(nmt, tiny_run, trained):
    def augments(*arguments):
        return "augment: true" in nmt("train", *arguments, "run_dir=new", "--dry-run").out

    config = yaml.safe_load((trained / "config.yaml").read_text())
    del config["train"]["augment"]
    config["format_version"] = 1
    Path("old.yaml").write_text(yaml.safe_dump(config))
    assert augments(*tiny_run)
    assert augments("experiment=demo", "train.augment=true")
    assert not augments(*tiny_run, "train.augment=false")
    assert not augments("experiment=demo")
    assert not augments("--config", "old.yaml")
