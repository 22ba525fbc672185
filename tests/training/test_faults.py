import json
import os
import signal
import subprocess
import sys
import threading
import weakref
from pathlib import Path

import pytest
import torch

from nmt.data.id_store import EncodedPairs, Side
from nmt.device import Runtime
from nmt.store.saving import write_weights
from nmt.system.errors import RunError
from nmt.training import memory
from nmt.training.checkpoints import load_checkpoint, save_checkpoint
from nmt.training.distributed import ProcessGroup
from nmt.training.objectives import TeacherForcing
from nmt.training.update import Updater
from scripts import kill_run
from tests.helpers import CPU, batch_of, interrupt, random_sentences, run_process, tiny_model

COMPUTE_LOSS = TeacherForcing.__call__
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX limits and signals")


def limit_memory(monkeypatch, tokens, after_calls=0):
    calls = []

    def limited(objective, model, batch, runtime):
        calls.append(None)
        is_large = torch.is_grad_enabled() and batch.target.is_token.numel() > tokens
        if len(calls) > after_calls and is_large:
            raise torch.OutOfMemoryError
        return COMPUTE_LOSS(objective, model, batch, runtime)

    monkeypatch.setattr(TeacherForcing, "__call__", limited)


def with_fault(fault):
    """An environment in which each new process, such as a rank, first runs this code."""
    Path("site").mkdir()
    Path("site/sitecustomize.py").write_text(fault)
    return os.environ | {"PYTHONPATH": str(Path("site").absolute())}


def test_an_update_that_runs_out_of_memory_is_done_again_in_smaller_micro_batches(
    nmt, tiny_run, monkeypatch
):
    command = ["train", *tiny_run, "model.dropout=0", "optim=adam", "optim.eps=1e-3"]
    nmt(*command, "train.max_steps=6", "run_dir=roomy")
    limit_memory(monkeypatch, tokens=100, after_calls=3)
    assert "Going on with micro-batches" in nmt(*command, "train.max_steps=6", "run_dir=tight").err
    roomy, tight = (load_checkpoint(Path(run, "checkpoints")) for run in ("roomy", "tight"))
    assert tight["progress"]["target_tokens"] == roomy["progress"]["target_tokens"]
    torch.testing.assert_close(tight["weights"], roomy["weights"], rtol=1e-4, atol=1e-6)
    assert "ran out earlier" in nmt(*command, "train.max_steps=7", "run_dir=tight").err


def test_a_failed_micro_batch_is_freed_before_the_retry():
    alive = []

    def failing(_):
        activations = torch.ones(3)
        error = torch.OutOfMemoryError()
        alive.append(weakref.ref(activations))
        raise error  # its traceback holds this frame, which holds it: a cycle

    with pytest.raises(memory.OutOfMemory) as still_handled:
        memory.within_memory(failing, batch_of([[4], [5]], [[4], [5]]), CPU)
    assert (alive[0](), still_handled.value.smaller_tokens) == (None, 2)


def test_micro_batches_are_sized_on_many_short_pairs_too():
    def by_rows(model, batch, runtime):
        if len(batch.source.is_token) > 100:
            raise torch.OutOfMemoryError
        return TeacherForcing.smoothed()(model, batch, runtime)

    side = Side.of(random_sentences([3, 49, 5]))
    assert (
        memory.try_tokens(1000, 5000, tiny_model(), by_rows, EncodedPairs(side, side), CPU) == 250
    )


def test_a_stop_waits_for_the_device_before_the_ranks_part(nmt, tiny_run, monkeypatch):
    events = []
    monkeypatch.setattr(Runtime, "wait", lambda _: events.append("wait"))
    monkeypatch.setattr(ProcessGroup, "finish_training", lambda _: events.append("part"))
    monkeypatch.setattr(
        ProcessGroup, "synchronise", lambda _, *votes: events.append("agree") or votes
    )
    interrupt(monkeypatch, Updater, "update", call=2)
    nmt("train", *tiny_run, "train.max_steps=5", status=128 + signal.SIGTERM)
    assert events[-3:] == ["wait", "agree", "part"]


def test_too_little_memory_for_one_pair_is_explained(nmt, tiny_run, monkeypatch):
    limit_memory(monkeypatch, tokens=1)
    assert "even one pair" in nmt("train", *tiny_run, "train.max_steps=2", status=1).err


def test_micro_batches_are_sized_on_the_longest_pair(monkeypatch):
    side = Side.of(random_sentences([3, 49, 5]))
    model = tiny_model()
    limit_memory(monkeypatch, tokens=300)
    assert (
        memory.try_tokens(
            1000, 5000, model, TeacherForcing.smoothed(), EncodedPairs(side, side), CPU
        )
        == 250
    )
    assert all(parameter.grad is None for parameter in model.parameters())
    limit_memory(monkeypatch, tokens=49)
    with pytest.raises(RunError, match="even one pair"):
        memory.try_tokens(
            1000, 5000, model, TeacherForcing.smoothed(), EncodedPairs(side, side), CPU
        )


@pytest.mark.slow
def test_several_processes_that_run_out_of_memory_resume_in_smaller_micro_batches(tiny_run):
    fault = """
import torch
from nmt.training.objectives import TeacherForcing
original = TeacherForcing.__call__
def limited(objective, model, batch, runtime):
    is_large = torch.is_grad_enabled() and batch.target.is_token.numel() > 100
    if is_large and torch.distributed.get_rank() == 1:
        raise torch.OutOfMemoryError
    return original(objective, model, batch, runtime)
TeacherForcing.__call__ = limited
"""
    command = ["train", *tiny_run, "train.max_steps=5", "train.processes=2", "run_dir=run"]
    done = run_process(*command, env=with_fault(fault), text=True)
    assert (done.returncode, "smaller micro-batches" in done.stderr) == (0, True), done.stderr
    assert json.loads(Path("run/results.json").read_text())["steps"] == 5


@pytest.mark.slow
@posix_only
def test_a_signal_to_one_rank_ends_the_others_validation(tiny_run):
    fault = """
import signal, torch
from nmt.device import Runtime
from nmt.training.validation import Validator
Runtime.search_sentences, original = 2, Validator.evaluate
def noted(validator, part):
    with open("rounds", "a") as file:
        file.write("x")
    if torch.distributed.get_rank() == 1:
        signal.raise_signal(signal.SIGUSR1)
    return original(validator, part)
Validator.evaluate = noted
"""
    command = ["train", *tiny_run, "train.max_steps=3", "train.processes=2", "run_dir=run"]
    done = run_process(*command, env=with_fault(fault), text=True)
    assert (done.returncode > 128, "Saved at step 3" in done.stderr) == (True, True), done.stderr
    assert Path("rounds").read_text() == "xx"  # of three for each rank


@pytest.mark.slow
def test_one_ranks_bad_gradient_skips_the_step_on_all(tiny_run):
    fault = """
import torch
from nmt.training.objectives import TeacherForcing
original, calls = TeacherForcing.__call__, []
def spoilt(objective, model, *arguments):
    calls.extend([None] * model.training)
    loss = original(objective, model, *arguments)
    is_spoilt = torch.distributed.get_rank() == 1 and len(calls) == 2
    return loss._replace(total=loss.total * (torch.nan if is_spoilt else 1))
TeacherForcing.__call__ = spoilt
"""
    command = ["train", *tiny_run, "train.max_steps=4", "train.processes=2", "run_dir=run"]
    assert run_process(*command, env=with_fault(fault)).returncode == 0
    rows = map(json.loads, Path("run/metrics.jsonl").read_text().splitlines())
    assert [row.get("skipped_updates") for row in rows] == [1, None]


def test_weights_that_overflow_are_never_saved(nmt, tiny_run):
    settings = ["optim=adam", "optim.lr=1e38", "optim.weight_decay=1e3", "train.save_every=1"]
    failure = nmt("train", *tiny_run, *settings, "train.max_steps=9", "run_dir=run", status=1)
    assert "optim.lr" in failure.err
    assert not list(Path("run").glob("checkpoints/*")) + list(Path("run").glob("model/*"))


@posix_only
def test_a_full_disk_is_named_and_the_last_checkpoint_stays(nmt, tiny_run):
    import resource

    nmt("train", *tiny_run, "train.max_steps=2")
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, usual[1]))
    try:
        failure = nmt("train", *tiny_run, "train.max_steps=4", status=1).err.splitlines()[-1]
        with pytest.raises(RunError, match=r"weights.*too large"):
            write_weights(Path("weights"), {"weight": torch.zeros(200_000)})
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert all(part in failure for part in ("de-en/checkpoints", "step-000000004", "too large"))
    assert "Resuming from step 2" in nmt("train", *tiny_run, "train.max_steps=4").err


@posix_only
def test_a_cache_that_could_not_be_finished_is_not_used(nmt, tiny_run):
    def small_files_only():
        import resource

        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))

    command = ["prepare", *tiny_run, "data.cache_dir=cache"]
    failed = run_process(*command, preexec_fn=small_files_only, text=True)
    assert (failed.returncode, "cache/text-" in failed.stderr.splitlines()[-1]) == (1, True)
    assert "Reading and cleaning" in nmt(*command).err


def test_two_commands_share_one_build_of_the_cache(tiny_run):
    command = [sys.executable, "-m", "nmt", "prepare", *tiny_run, "data.cache_dir=cache"]
    both = [subprocess.Popen(command, stderr=subprocess.PIPE, text=True) for _ in range(2)]
    notices = "".join(process.communicate()[1] for process in both)
    assert [process.returncode for process in both] == [0, 0]
    assert [notices.count(step) for step in ("Reading and", "Learning", "Encoding")] == [1, 1, 1]


class Payload:
    def __reduce__(self):
        return Path("ran").touch, ()


def test_a_checkpoint_that_would_run_code_is_refused(nmt, tiny_run):
    nmt("train", *tiny_run, "train.max_steps=2", "run_dir=run")
    save_checkpoint(Path("run/checkpoints"), 3, {"weights": Payload()})
    assert "not opened" in nmt("train", *tiny_run, "train.max_steps=4", "run_dir=run", status=2).err
    assert not Path("ran").exists()


@pytest.mark.slow
@posix_only
def test_a_few_kills_at_random_moments_change_nothing(tiny_run, capsys):
    settings = ["train.max_steps=90", "train.save_every=2", "train.valid_every=30"]
    kill_run.main([*tiny_run, *settings, "train.average_last=2", "--kills=3"])
    assert "bit for bit.\n3 kills" in capsys.readouterr().out


def test_the_thread_that_wrote_a_checkpoint_does_not_stay_to_slow_training_down(
    nmt, tiny_run, monkeypatch
):
    writers = []

    def noting_the_thread(*arguments):
        writers.append(threading.current_thread())
        save_checkpoint(*arguments)

    monkeypatch.setattr("nmt.training.checkpoints.save_checkpoint", noting_the_thread)
    nmt("train", *tiny_run, "train.max_steps=3", "train.save_every=1")
    assert len(set(writers)) == len(writers) == 3
