import json
import re
import shutil
from pathlib import Path

import pytest
import yaml
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from tests.helpers import TINY_RUN, assert_same_last_weights, demo_lines, write_sides


def results(run="run"):
    return json.loads((Path(run) / "results.json").read_text())


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("[!.]*") if path.is_file()}


@pytest.fixture
def again(nmt, tiny_run, trained):
    """Run the command of a copy of the finished run."""
    shutil.copytree(trained, "run")
    command = ["train", *tiny_run, "train.max_steps=150", "run_dir=run"]
    return lambda *changes, status=0: nmt(*command, *changes, status=status)


def test_the_test_files_give_the_runs_score(nmt, trained):
    translations = nmt("translate", trained, "--no-split", "-i", trained / "test.src").out
    assert translations == (trained / "test.hyp").read_text(encoding="utf-8")
    files = ["--hypotheses", trained / "test.hyp", "--reference", trained / "test.ref"]
    scores = json.loads(nmt("evaluate", *files, "--json").out)
    test = results(trained)["test"]
    assert all(scores[key] == test[key] for key in ("bleu", "chrf", "bleu_signature"))
    assert test["bleu"] > 0


def test_tensorboard_gets_curves_and_translations(trained):
    tags = EventAccumulator(str(trained / "tensorboard")).Reload().Tags()
    wanted = {"train/loss", "train/learning_rate", "train/tokens_per_second", "valid/bleu"}
    assert wanted <= set(tags["scalars"])
    assert "valid/samples/text_summary" in tags["tensors"]


def test_a_run_from_one_file_in_an_odd_place(nmt):
    folder = Path("语料 [a], ${b}")
    folder.mkdir()
    write_sides(folder / "x", demo_lines("train.de", 60), demo_lines("train.en", 60))
    outcome = nmt("train", *TINY_RUN, f"data.train={folder}/x", "train.max_steps=3")
    assert "3 pairs held out" in outcome.out
    assert "nmt translate runs/de-en" in outcome.out
    assert "optim.name=muon" in outcome.err
    assert results("runs/de-en")["steps"] == 3
    assert results("runs/de-en")["test"]["held_out"]


def test_a_time_budget_ends_the_run_and_adds_up_over_restarts(nmt, tiny_run):
    nmt("train", *tiny_run, "train.max_minutes=0.01", "run_dir=run")
    first = results()
    nmt("train", *tiny_run, f"train.max_minutes={(first['seconds'] + 1) / 60}", "run_dir=run")
    assert results()["resumed_from"] == [first["steps"]]
    assert results()["train_seconds"] > first["train_seconds"]


def test_early_stopping_keeps_the_best_weights(nmt, tiny_run):
    frozen = ["optim.lr=1e-30", "train.valid_every=2", "train.patience=3", "train.max_steps=99"]
    assert "Stopped early" in nmt("train", *tiny_run, *frozen, "run_dir=run").err
    assert (results()["steps"], results()["weights"]) == (8, "best validation BLEU, step 2")


def test_a_finished_run_says_so_and_changes_nothing(again):
    before = contents("run")
    for changes in ([], ["train.max_steps=20"], ["train.log_every=9", "precision=bf16"]):
        outcome = again(*changes)
        assert "is finished" in outcome.err
        assert "BLEU" in outcome.out
    assert contents("run") == before


def test_other_settings_are_refused_by_name(again, nmt, tiny_run):
    before = contents("run")
    refusal = again("seed=2", "optim.lr=0.5", "train.max_steps=300", status=2).err
    assert re.search(r"optim\.lr .*seed \(was 1, now 2\)", refusal)
    fewer = [each for each in tiny_run if not each.startswith("model.d_model")]
    assert (
        "model.d_model (was 32, now left out)" in nmt("train", *fewer, "run_dir=run", status=2).err
    )
    assert contents("run") == before


def test_a_corpus_may_move_but_not_change(again):
    sources = demo_lines("train.de", 300)
    targets = demo_lines("train.en", 300)
    assert "is finished" in again(f"data.train={write_sides('moved', sources, targets)}").err
    write_sides("moved", sources[1:], targets[1:])
    assert "other text in data.train" in again("data.train=moved", status=2).err


def test_a_larger_budget_continues_with_a_rate_that_rises_again(again):
    again("train.max_steps=200", "data.cache_dir=elsewhere")
    assert (results()["steps"], results()["resumed_from"]) == (200, [150])
    assert Path("run/results-step-150.json").exists()
    rows = [json.loads(row) for row in Path("run/metrics.jsonl").read_text().splitlines()]
    rates = {row["step"]: row["learning_rate"] for row in rows}
    assert len(rates) == len(rows)
    assert rates[160] == max(rates.values()) > 20 * max(rates[150], rates[200])


def test_new_search_settings_redo_only_the_test(again, nmt):
    greedy = nmt("translate", "run", "--beam", 1, "--no-split", "-i", "run/test.src").out
    before = contents("run/checkpoints")
    again("search.beam=1")
    assert Path("run/test.hyp").read_text(encoding="utf-8") == greedy
    assert json.loads(Path("run/model/config.json").read_text())["search"]["beam"] == 1
    assert contents("run/checkpoints") == before
    assert "is finished" in again("search.beam=1").err


def test_a_run_killed_in_its_test_completes_it(again, trained):
    Path("run/results.json").unlink()
    again()
    assert results()["test"] == results(trained)["test"]
    assert results()["steps"] == 150


def test_a_runs_config_repeats_it(nmt, trained):
    outcome = nmt("train", "--config", trained / "config.yaml", "run_dir=run")
    assert "Chosen" not in outcome.err
    assert_same_last_weights(trained, Path("run"))


def test_the_seed_changes_the_weights(nmt, tiny_run):
    for seed in (1, 2):
        nmt("train", *tiny_run, "train.max_steps=1", f"seed={seed}", f"run_dir={seed}")
    first, second = (Path(f"{seed}/model/model.safetensors").read_bytes() for seed in (1, 2))
    assert first != second


def test_a_dry_run_prints_the_settings_and_writes_nothing(nmt, tiny_run):
    outcome = nmt("train", *tiny_run, "--dry-run", "data.cache_dir=cache", "optim=paper")
    printed = yaml.safe_load(outcome.out)
    assert printed["model"]["d_ff"] == 48
    assert re.fullmatch(r"\d+,\d{3}", printed["parameters"])
    assert "optim.warmup_steps=4000 is longer than the run" in outcome.err
    assert not list(Path().iterdir())


def test_someone_elses_folder_is_not_overwritten(nmt, tiny_run):
    Path("config.yaml").write_text("mine: true")
    assert "config.yaml" in nmt("train", *tiny_run, "run_dir=.", status=2).err
    assert Path("config.yaml").read_text() == "mine: true"


def test_a_device_that_is_not_there_is_refused(nmt, tiny_run):
    assert "cuda:99" in nmt("train", *tiny_run, "device=cuda:99", status=2).err
    assert not Path("runs").exists()
