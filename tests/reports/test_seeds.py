import csv
import json
import statistics
from pathlib import Path

import pytest

from nmt.cli import main


@pytest.fixture(scope="module")
def runs(tiny_run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("seeds")
    names = {"=a_b|c&-seed=1": ["seed=1"], "=a_b|c&-seed=2": ["seed=2"], "other": ["optim=adam"]}
    for name, settings in names.items():
        assert (
            main(["train", *tiny_run, *settings, "train.max_steps=12", f"run_dir={folder / name}"])
            == 0
        )
    return [folder / name for name in names]


def test_runs_that_differ_only_in_their_seed_share_a_row(nmt, runs):
    chrf = [json.loads((run / "results.json").read_text())["test"]["chrf"] for run in runs]
    mean = f"{statistics.mean(chrf[:2]):.2f}"
    spread = f"{statistics.stdev(chrf[:2]):.2f}"
    assert f"{mean} ± {spread}" in nmt("report", *runs).out
    for name in ("table.csv", "table.md", "table.tex"):
        nmt("report", *runs, "-o", name)
    both, alone = csv.DictReader(Path("table.csv").read_text().splitlines())
    assert [both[key] for key in ("system", "runs", "chrf", "chrf_sd")] == [
        "'=a_b|c&",
        "2",
        mean,
        spread,
    ]
    assert (alone["chrf"], alone["chrf_sd"]) == (f"{chrf[2]:.2f}", "")
    assert r"| =a\_b\|c\& | 2 |" in Path("table.md").read_text()
    assert r"=a\_b\textbar{}c\& & 2 &" in Path("table.tex").read_text()
    assert rf"{mean} $\pm$ {spread}" in Path("table.tex").read_text()
