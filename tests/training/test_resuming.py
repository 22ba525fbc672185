import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from nmt.training.update import Updater
from nmt.training.validation import Validator
from tests.helpers import assert_same_run, command_line, interrupt

# An epoch has about 16 updates, so these runs cross into their second.
BUDGET = ["train.max_steps=24", "train.valid_every=10", "train.save_every=4"]


@pytest.mark.parametrize(
    ("recipe", "where", "stopped_at"),
    [
        (["train.sampled_softmax=100"], (Updater, "update", 7), 7),
        (
            ["optim=paper", "train.average_last=3", "train.piece_tokens=100"],
            (Updater, "update", 19),
            18,  # an update of several micro-batches is dropped
        ),
        pytest.param(["train.regroup=true"], (Updater, "update", 7), 7, marks=pytest.mark.slow),
        ([], (Validator, "evaluate", 1), 10),
        pytest.param([], (Validator, "evaluate", 3), 24, marks=pytest.mark.slow),
    ],
)
def test_a_stopped_run_ends_as_an_unbroken_one(
    nmt, tiny_run, monkeypatch, recipe, where, stopped_at
):
    command = ["train", *tiny_run, *BUDGET, *recipe]
    nmt(*command, "run_dir=whole")
    interrupt(monkeypatch, *where)
    nmt(*command, "run_dir=broken", status=128 + signal.SIGTERM)
    nmt(*command, "run_dir=broken")
    assert_same_run(Path("whole"), Path("broken"))
    assert json.loads(Path("broken/results.json").read_text())["resumed_from"] == [stopped_at]


@pytest.mark.parametrize("damage", [lambda b: b[:-9], lambda b: b[:5000] + b"?" + b[5001:]])
def test_a_damaged_checkpoint_is_named_and_the_one_before_is_used(nmt, tiny_run, damage):
    nmt("train", *tiny_run, *BUDGET, "run_dir=whole")
    shutil.copytree("whole", "broken")
    Path("broken/results.json").unlink()
    _, newest = sorted(Path("broken/checkpoints").iterdir())
    newest.write_bytes(damage(newest.read_bytes()))
    notices = nmt("train", *tiny_run, *BUDGET, "run_dir=broken").err
    assert newest.name in notices
    assert "Resuming from step 20" in notices
    assert newest.with_suffix(".damaged").exists()
    assert_same_run(Path("whole"), Path("broken"))


def test_a_model_is_never_trained_over_when_its_checkpoints_are_gone(nmt, tiny_run, trained):
    shutil.copytree(trained, "run", ignore=shutil.ignore_patterns("*.pt"))
    refusal = nmt("train", *tiny_run, "train.max_steps=200", "run_dir=run", status=2)
    assert "checkpoints" in refusal.err
    for name in ("model/model.safetensors", "results.json", "config.yaml"):
        assert (Path("run") / name).read_bytes() == (trained / name).read_bytes()


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
@pytest.mark.parametrize(
    "name",
    [
        "SIGINT",
        "SIGKILL",
        "SIGHUP",
        "SIGUSR1",
    ],
)
@pytest.mark.slow
def test_a_real_process_holds_its_lock_and_survives_a_signal(nmt, tiny_run, trained, name):
    command = ["train", *tiny_run, "train.max_steps=150", "train.save_every=5", "run_dir=run"]
    with subprocess.Popen(command_line(*command), stderr=subprocess.DEVNULL) as process:
        while not list(Path("run").glob("checkpoints/step*")):
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(signal.SIGSTOP)
        try:
            assert "another process" in nmt(*command, status=2).err
        finally:
            process.send_signal(getattr(signal, name))
            process.send_signal(signal.SIGCONT)
    assert process.returncode == (-9 if name == "SIGKILL" else 128 + getattr(signal, name))
    assert "Resuming" in nmt(*command).err
    assert_same_run(trained, Path("run"))
