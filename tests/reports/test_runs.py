import json
import shutil
from pathlib import Path

import matplotlib.image
import pytest
import sacrebleu

from nmt.reports.comparison import grouped
from nmt.reports.records import RunRecord
from nmt.reports.records import TestSet as Sentences
from nmt.store.stored_model import StoredModel
from nmt.store.weights import load_network
from nmt.system.checksums import write_checked
from nmt.system.files import write_lines
from tests.helpers import AWKWARD_TEXT


def row_of(name, text):
    return next(line for line in text.splitlines() if line.startswith(f"{name}  "))


def test_a_run_shows_its_own_figures(nmt, trained):
    results = json.loads((trained / "results.json").read_text())
    row = row_of("run", nmt("report", trained).out.split("test chrF")[1])
    assert f"{load_network(StoredModel.read(trained)).count_parameters():,}" in row
    assert f"{results['target_tokens'] / results['train_seconds']:,.0f}" in row
    assert all(f"{results['test'][metric]:.2f} ±" in row for metric in ("bleu", "chrf"))


def test_each_run_is_tested_against_the_first(nmt, trained):
    for name in ("first", "same", "[red]perfect"):
        shutil.copytree(trained, name)
    shutil.copy(trained / "test.ref", "[red]perfect/test.hyp")
    out = nmt("report", "first", "same", "[red]perfect").out
    assert row_of("same", out).endswith("1.000")
    assert row_of("[red]perfect", out).endswith("100.00 ± 0.00  0.001")
    assert "tok:13a" in out


def test_other_test_sets_and_unfinished_runs_stand_apart(nmt, trained):
    for name in ("first", "other", "unfinished"):
        shutil.copytree(trained, name)
    shutil.copy(trained / "test.hyp", "other/test.ref")
    Path("unfinished/results.json").unlink()
    with Path("unfinished/metrics.jsonl").open("a") as metrics:
        metrics.write('{"step": 151, "lo')
    out = nmt("report", "first", "unfinished", "other").out
    places = map(out.index, ("Test set 1", "first", "Test set 2", "other  ", "Not finished"))
    assert (places := list(places)) == sorted(places)
    assert "paired bootstrap" not in out
    assert " 150 " in row_of("unfinished", out)
    nmt("report", "first", "unfinished", "other", "-o", "out.png")
    assert matplotlib.image.imread("out.png").std() > 0


def test_bleu_by_length_scores_each_bucket_alone():
    sources = ["one two", "我爱中国和你"] * 100
    references = [f"the dog number {n} runs on the grass" for n in range(200)]
    hypotheses = [
        line.replace("dog", "cat") if n % 2 else line for n, line in enumerate(references)
    ]
    test_set = Sentences(tuple(sources), tuple(references), "en")
    run = RunRecord("run", {}, [], None, (), {}, None, test_set, hypotheses, ("zh", "en"))
    (group,) = grouped([run])
    long = sacrebleu.corpus_bleu(hypotheses[1::2], [references[1::2]]).score
    assert [(each.span, len(each.lengths), *each.bleu) for each in group.buckets] == [
        ("2", 100, pytest.approx(100)),
        ("6", 100, long),
    ]


def test_the_page_shows_all_parts_and_keeps_text_as_text(nmt, open_page, trained, recurrent_runs):
    names = ["_a", "<b>$x^$ 我"]
    for run, name in zip((trained, recurrent_runs["rnn"]), names, strict=True):
        shutil.copytree(run, name)
    write_lines(Path(names[1], "test.hyp"), [AWKWARD_TEXT] * 15)
    nmt("report", *names, "-o", "report.html")
    page = open_page("report.html")
    assert page.locator(".scores tbody th").all_inner_texts() == names
    settings = [row.split("\t") for row in page.locator(".settings tbody tr").all_inner_texts()]
    assert ["model.name", "transformer", "rnn"] in settings
    assert ["model.heads", "4", "–"] in settings
    assert not any(row[0] in ("seed", "run_dir") for row in settings)
    assert page.locator(".sentence").count() == 15
    assert page.locator(".sentence .outputs div > bdi").nth(1).text_content() == AWKWARD_TEXT
    assert page.eval_on_selector_all("img", "all => all.map(x => x.naturalWidth > 0)") == [True]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("test.hyp", "one line\n", "15, 15 and 1 lines"),
        ("results.json", '{"steps": 1}', "results.json does not match"),
        ("model/model.safetensors", "no weights", "model.safetensors is damaged"),
    ],
)
def test_a_damaged_run_is_named(nmt, trained, name, content, message):
    Path(shutil.copytree(trained, "run"), name).write_text(content)
    assert message in nmt("report", "run", status=2).err


def test_a_folder_of_runs_gets_a_hint(nmt, trained):
    assert f"{trained.parent}/*" in nmt("report", trained.parent, status=2).err
    assert "not a run directory" in nmt("report", "nowhere", status=2).err


def test_runs_on_other_validation_sets_get_curves_of_their_own(nmt, trained):
    for name in ("first", "alike", "other"):
        shutil.copytree(trained, name)
    origin = json.loads((trained / "origin.json").read_text())
    origin["corpus"] = dict.fromkeys(origin["corpus"], "another text")
    write_checked(Path("other/origin.json"), json.dumps(origin).encode())
    nmt("report", "first", "other", "alike", "-o", "out.html")
    assert Path("out.html").read_text().count('alt="Validation BLEU') == 2
