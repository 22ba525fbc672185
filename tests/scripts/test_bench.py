"""Eole is not installed here, so these run the parts of the benchmark that need no other venv."""

import re
import subprocess
import sys

import pytest

from scripts.bench.quality import verdict
from scripts.bench.turns import Turn, print_comparison
from tests.helpers import ROOT


def bench(*arguments):
    command = [sys.executable, "-m", "scripts.bench", "--rounds=1", *arguments]
    return subprocess.check_output(command, cwd=ROOT, text=True)


def test_a_ratio_is_taken_within_each_round(capsys):
    ours = [Turn(amount, seconds=1) for amount in (200, 900, 1000)]
    theirs = [Turn(amount, seconds=1) for amount in (100, 900, 250)]
    print_comparison({"nmt": ours, "peer": theirs}, "tokens/s")
    assert "2.00 (1.00 to 4.00)" in capsys.readouterr().out


def test_the_verdict_names_our_shortest_run_that_reaches_the_goal():
    assert "takes 2 minutes: 0.50 of its time" in verdict([1, 2, 4], [29.9, 30, 35], goal=30)
    assert verdict([1, 2], [10, 20], goal=30).startswith("No run")


@pytest.mark.slow
def test_training_is_compared_with_the_plain_loop_and_the_matrix_rate(tiny_run):
    printed = bench(*tiny_run, "--only=training", "--peer=plain", "--updates=1", "--warm-updates=1")
    assert re.search(r"nn\.Transformer .* \d+\.\d\d \(.* MB", printed)
    assert re.search(r"our share of that is \d+%", printed)


@pytest.mark.slow
def test_decoding_is_compared_with_ctranslate2(tiny_run):
    options = ["--only=decoding", "--minutes=0.05", "--sentences=40"]
    printed = bench(*tiny_run, *options, f"--peers-python={sys.executable}")
    assert len(re.findall(r"CTranslate2, fp32 .* \d+\.\d\d \(.* MB", printed)) == 3
    assert "greedy lines like torch's" in printed
    assert "times the first" in printed
