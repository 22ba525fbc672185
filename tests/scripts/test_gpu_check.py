import re
from pathlib import Path

import pytest

from nmt.job.compose import compose_request
from scripts import gpu_check, gpu_speed
from scripts.gpu_check import Check


def test_the_projection_counts_the_papers_two_and_a_half_billion_tokens():
    settings = compose_request(["experiment=wmt14_en_de_base"]).settings
    assert gpu_speed.projected_hours(settings, 926_000) == pytest.approx(0.75, abs=0.001)


def test_a_failure_or_a_hang_fails_the_check_but_not_the_rest():
    checks = {
        "crash": Check(["-c", "raise SystemExit('no cuBLAS')"], 20),
        "hang": Check(["-c", "import time; time.sleep(60)"], 0.2),
        "low": Check(["-c", "print(3)"], 20, least=90),
        "last": Check(["-c", "print('fine')"], 20),
    }
    lines, all_passed = gpu_check.run_checks(checks, 60)
    assert not all_passed
    assert [line.split()[0] for line in lines] == ["FAILED", "FAILED", "FAILED", "ok"]
    for line, cause in zip(lines, ["no cuBLAS", "not done", "under 90", "fine"], strict=True):
        assert cause in line


def test_a_missing_card_is_an_error_and_never_a_pass(capsys):
    assert gpu_check.main(["--device", "cuda:99"]) == 2
    assert "cuda:99" in capsys.readouterr().err


@pytest.mark.slow
def test_the_check_runs_on_a_cpu_and_writes_its_report(monkeypatch, tiny_run):
    def shortened(arguments, _, scratch, whole=gpu_check.checks_for):
        checks = whole(arguments, 2, scratch)  # other tests compile, and train the whole demo
        names = "tests", "demo's BLEU", "base on 2 cards"
        return {name: checks[name]._replace(seconds=400, least=None) for name in names}

    monkeypatch.setattr(gpu_check, "checks_for", shortened)
    monkeypatch.setattr(gpu_check, "DEMO", ["experiment=demo", "train.max_steps=2"])
    monkeypatch.setenv("NMT_TEST_DEVICE", "cpu")
    shrunk = [
        "model.d_model=32",
        "model.d_ff=32",
        "tokenizer.vocab_size=500",
        "train.batch_tokens=300",
        "train.compile=false",
        "search.max_extra_tokens=2",
    ]
    corpus = ["--minutes", "0.03", *(each for each in tiny_run if each.startswith("data."))]
    assert gpu_check.main(["--device", "cpu", "--seconds", "0.5", *shrunk, *corpus]) == 0
    report = Path("gpu-check.txt").read_text()
    assert len(re.findall(r"^ok ", report, re.MULTILINE)) == 4
    assert re.search(r"torch 2.*2 cards.*: [\d,]+ target tokens/s.* hours", report, re.DOTALL)
    assert re.search(r"matrix speed: \d+%.*loss: \d.* to step.*test BLEU: \d", report, re.DOTALL)


def test_a_corpus_needs_its_minutes(capsys):
    with pytest.raises(SystemExit):
        gpu_check.main(["data.train=corpus/train"])
    assert "go together" in capsys.readouterr().err
