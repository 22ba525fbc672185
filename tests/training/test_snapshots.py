import json
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

from nmt.training import checkpoints
from nmt.training.snapshots import Snapshots

AVERAGING = ["train.max_steps=14", "train.save_every=3", "train.average_last=3", "run_dir=run"]
AS_IN_PAPERS = "score.tokenized=paper"


def mean_of(steps):
    weights = [load_file(f"run/snapshots/step-{step:09d}.safetensors") for step in steps]
    return {name: torch.stack([each[name] for each in weights]).mean(0) for name in weights[0]}


def test_the_final_model_and_the_command_average_the_last_snapshots(nmt, tiny_run):
    nmt("train", *tiny_run, *AVERAGING, AS_IN_PAPERS)
    assert len(list(Path("run/snapshots").glob("step-*"))) == 3
    assert len(list(Path("run/checkpoints").iterdir())) == 2
    results = json.loads(Path("run/results.json").read_text())
    assert results["weights"] == "average of 3 snapshots, steps 6 to 12"
    torch.testing.assert_close(load_file("run/model/model.safetensors"), mean_of([6, 9, 12]))

    nmt("average", "run", "--last", 2, "-o", "new/model")
    torch.testing.assert_close(load_file("new/model/model.safetensors"), mean_of([9, 12]))
    assert nmt("translate", "new/model", "-i", "run/test.src").out.count("\n") == 15
    assert "exists" in nmt("average", "run", "--last", 2, "-o", "new/model", status=2).err
    assert "has 3 snapshots" in nmt("average", "run", "--last", 4, "-o", "more", status=2).err


@pytest.mark.slow
def test_a_mean_that_validates_worse_does_not_replace_the_best_weights(nmt, tiny_run):
    early = "train.max_steps=239", "train.save_every=120"
    assert "That is worse" in nmt("train", *tiny_run, *AVERAGING, *early).err
    assert json.loads(Path("run/results.json").read_text())["weights"].endswith("BLEU, step 239")
    kept = load_file("run/model/model.safetensors")
    snapshot = mean_of([120])
    assert not any(torch.equal(kept[name], snapshot[name]) for name in kept)


def test_a_run_too_short_for_a_snapshot_keeps_its_best_weights(nmt, tiny_run):
    assert "took 0 snapshots" in nmt("train", *tiny_run, *AVERAGING, "train.max_steps=2").err
    assert json.loads(Path("run/results.json").read_text())["weights"].startswith("best")


def test_checkpoints_by_time_leave_the_snapshots_their_steps_also_after_a_kill(
    nmt, tiny_run, monkeypatch
):
    def save(folder, step, state, real=checkpoints.save_checkpoint):
        saved.append(step)
        if saved == [7, 14]:
            raise OSError("killed")
        real(folder, step, state)

    saved = []
    monkeypatch.setattr(checkpoints, "save_checkpoint", save)
    by_time = "train.checkpoint_minutes=10", "train.valid_every=7", AS_IN_PAPERS
    nmt("train", *tiny_run, *AVERAGING, *by_time, status=1)
    snapshots = Snapshots(Path("run/snapshots"))
    assert snapshots.steps() == [3, 6, 9, 12]
    expected = mean_of([6, 9, 12])
    assert "Resuming from step 7" in nmt("train", *tiny_run, *AVERAGING, *by_time).err
    assert (saved, snapshots.steps()) == ([7, 14, 14], [6, 9, 12])
    torch.testing.assert_close(load_file("run/model/model.safetensors"), expected)


def test_snapshots_of_steps_that_a_kill_undid_displace_no_others():
    snapshots = Snapshots(Path("snapshots"))
    for step in range(1, 7):
        snapshots.take(step, {"weight": torch.zeros(1)})
    snapshots.keep_last(2, until=4)
    assert snapshots.steps() == [3, 4]
