import re
import subprocess
import sys

import pytest

from tests.helpers import ROOT


@pytest.mark.slow
def test_the_benchmark_runs_every_system(tiny_run):
    options = ["--rounds", "1", "--updates", "1"]
    command = [sys.executable, "-m", "scripts.bench_training", *tiny_run, *options]
    printed = subprocess.check_output(command, cwd=ROOT, text=True)
    assert re.search(r"^ratio to nn\.Transformer: \d", printed, re.MULTILINE)
