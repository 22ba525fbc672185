import json
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest
import torch

import nmt as package
from nmt.training.update import Updater
from tests.helpers import assert_same_run, logged


def test_it_is_the_command(nmt, tiny_run):
    nmt("train", *tiny_run, "train.max_steps=4", "seed=2", "run_dir=command")
    state = torch.get_rng_state()
    config = {"seed": 3, "run_dir": Path("python"), "train": {"max_steps": 4}}
    run = package.train(*tiny_run, "seed=2", config=config)
    assert_same_run(Path("command"), run.path)
    assert run.results == json.loads(Path("python/results.json").read_text())
    assert torch.get_rng_state().equal(state)
    assert package.Translator.load(run.path).translate(["Ein Hund."])
    assert package.train(config=run.path / "config.yaml") == run


@pytest.mark.parametrize(
    "arguments", [{"config": 3}, {"config": {"sed": 1}}, {"plugins": [3]}, {"config_dir": "none"}]
)
def test_a_wrong_argument_is_a_user_error(arguments):
    with pytest.raises(package.UserError):
        package.train(**arguments)


def test_ctrl_c_saves_the_run_and_another_thread_can_finish_it(tiny_run, monkeypatch):
    settings = *tiny_run, "train.max_steps=4", "run_dir=run"
    update = Updater.update
    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        stopping = lambda *given: update(*given) or signal.raise_signal(signal.SIGINT)  # noqa: E731
        patched.setattr(Updater, "update", stopping)
        package.train(*settings)
    runs = []
    thread = threading.Thread(target=lambda: runs.append(package.train(*settings)))
    thread.start()
    thread.join()
    assert runs[0].results["resumed_from"] == [1]


def test_a_budget_in_epochs_ends_with_an_epoch_and_can_be_raised(tiny_run):
    settings = *tiny_run, "train.augment=false", "train.test=false", "run_dir=run"
    one = package.train(*settings, "train.max_epochs=1").results
    rates = [rate for _, rate in logged(Path("run"), "learning_rate")]
    assert rates[-1] < max(rates) / 5
    three = package.train(*settings, "train.max_epochs=3").results
    assert (one["epochs"], three["epochs"]) == (1, 3)
    assert three["target_tokens"] == 3 * one["target_tokens"]


def test_the_test_can_be_left_out_and_added_later(nmt, tiny_run):
    command = "train", *tiny_run, "train.max_steps=3", "run_dir=run"
    assert "train.test=true adds it" in nmt(*command, "train.test=false").out
    assert not Path("run/test.hyp").exists()
    assert "not tested" in Path("run/card.md").read_text()
    assert "not tested" in nmt("report", "run").out
    later = nmt(*command, "train.test=true")
    assert "Test score" in later.out
    assert "Training" not in later.err


@pytest.mark.slow
def test_a_script_needs_no_guard_for_several_processes(tiny_run):
    settings = [*tiny_run, "train.max_steps=2", "train.processes=2"]
    Path("script.py").write_text(f"import nmt\nprint(nmt.train(*{settings}).results['processes'])")
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)
    assert done.stdout == "2\n", done.stderr
    assert "Validation at step 2" in done.stderr
