import shutil
from pathlib import Path

import pytest

from nmt.reports.verdict import next_steps, verdict
from nmt.store.calibration import Quality, read_calibration
from nmt.store.results import Results
from nmt.system.files import write_lines


def results(bleu, chrf, pairs=10**6, valid=None):
    spent = {"steps": 90, "target_tokens": 1, "seconds": 1, "train_seconds": 1, "processes": 1}
    test = {"bleu": bleu, "chrf": chrf, "bleu_signature": "", "chrf_signature": ""}
    return Results(
        **spent,
        train_pairs=pairs,
        resumed_from=[],
        weights="",
        valid={"bleu": valid or bleu, "perplexity": 1},
        test=test | {"pairs": 1000, "held_out": False},
    )


def curve(*perplexities):
    return [{"step": 30 * n, "valid_perplexity": p} for n, p in enumerate(perplexities, 1)]


@pytest.mark.parametrize(
    ("bleu", "chrf", "use"),
    [
        (2.8, 20, "no use"),
        (8, 45, "what a text is about"),
        (24, 50, "gist"),
        (43, 62, "good drafts"),
    ],
)
def test_a_score_gets_a_plain_sentence(bleu, chrf, use):
    sentence, caveat = verdict(results(bleu, chrf))
    assert use in sentence and "rules of thumb" in caveat


def test_sets_that_the_model_serves_differently_are_judged_apart():
    run = results(29, 46, valid=42)
    run.test.sets = {"captions": results(43, 62).test, "news": results(2.6, 20).test}
    captions, news, _ = verdict(run)
    assert "good drafts" in captions and "no use" in news
    assert "like the set news" in next_steps(run, curve(30, 20, 15), False)[0]


@pytest.mark.parametrize(
    ("run", "metrics", "is_pretrained", "advice"),
    [
        (results(15, 40), curve(30, 20, 15), False, "larger budget"),
        (results(15, 40), curve(30, 20, 19.9), False, "more text"),
        (results(3, 20, 2000), curve(30, 20, 15), False, "pretrained"),
        (results(30, 50, 2000), curve(30, 20, 21), True, "more text"),
        (results(3, 20, valid=40), curve(30, 20, 15), False, "like the test set"),
    ],
)
def test_the_next_step_follows_from_the_runs_facts(run, metrics, is_pretrained, advice):
    assert advice in next_steps(run, metrics, is_pretrained)[0]


def test_a_useless_model_says_so_before_during_and_after_its_run(nmt, tiny_run):
    command = "train", *tiny_run, "train.max_steps=2", "run_dir=run"
    warnings = nmt(*command, "--dry-run").err
    assert "pairs are probably too few" in warnings
    assert "tokens of training are probably too few" in warnings
    report = nmt(*command).out
    assert "no use" in report and "To translate" not in report
    assert "no use" in Path("run/card.md").read_text()
    write_lines(Path("in.srt"), ["1", "00:00:01,000 --> 00:00:09,000", "Er lacht."])
    assert "no use" in nmt("translate", "run", "-i", "in.srt").err
    assert "no use" in nmt("translate", "run", "-i", "run/test.src").err


def test_a_usable_model_gets_no_warning(nmt, trained):
    model = Path(shutil.copytree(trained / "model", "model"))
    quality = Quality(bleu=12, chrf=40)
    read_calibration(model).model_copy(update={"quality": quality}).write(model)
    assert "no use" not in nmt("translate", model, "-i", trained / "test.src").err
    assert "probably too few" not in nmt("train", "experiment=demo", "--dry-run").err
