import json
import os
import pickle
import signal
import socket
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
import torch

from nmt.job.compose import compose_request
from nmt.training import launch
from nmt.training.checkpoints import load_checkpoint
from tests.helpers import ROOT, assert_same_last_weights, command_line, wait_for_a_checkpoint

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
# Adam's first steps turn rounding in a gradient near zero into a full step, unless eps is large.
COMPARABLE = ["model.dropout=0", "optim=adam", "optim.eps=1e-3", "train.max_steps=6"]
LONG = ["train.max_steps=60", "train.save_every=10", "train.average_last=2", "train.processes=2"]


def results(run):
    return json.loads(Path(run, "results.json").read_text())


def assert_same_within_rounding(first, second):
    states = [load_checkpoint(Path(run, "checkpoints")) for run in (first, second)]
    for part in ("weights", "optimiser"):
        torch.testing.assert_close(states[0][part], states[1][part], rtol=1e-4, atol=1e-6)
    assert results(first)["target_tokens"] == results(second)["target_tokens"]
    for score in ("bleu", "perplexity"):
        expected = pytest.approx(results(second)["valid"][score], rel=1e-4)
        assert results(first)["valid"][score] == expected
    losses = [
        [json.loads(row)["loss"] for row in Path(run, "metrics.jsonl").read_text().splitlines()]
        for run in (first, second)
    ]
    assert losses[0] == pytest.approx(losses[1], rel=1e-5)


def start_agents(arguments, caches=("a", "b")):
    """Two torchrun agents, as on two machines that share no cache."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nnodes=2", "--nproc-per-node=1"]
    torchrun += ["--master-addr=127.0.0.1", f"--master-port={port}"]
    return [
        subprocess.Popen(
            [*torchrun, f"--node-rank={rank}", "-m", "nmt", "train", *arguments],
            env=os.environ | {"NMT_CACHE": cache, "OMP_NUM_THREADS": "1"},
            stdout=subprocess.PIPE,
            text=True,
        )
        for rank, cache in enumerate(caches)
    ]


def finish(agents):
    printed = [agent.communicate(timeout=200)[0] for agent in agents]
    return [agent.returncode for agent in agents], printed


@pytest.mark.parametrize(
    "sizes",
    [["train.piece_tokens=60"], ["train.batch_tokens=20"]],
    ids=["several micro-batches", "fewer pairs than processes"],
)
@pytest.mark.slow
def test_two_processes_make_the_update_of_one(nmt, tiny_run, sizes):
    nmt("train", *tiny_run, *COMPARABLE, *sizes, "run_dir=one")
    nmt("train", *tiny_run, *COMPARABLE, *sizes, "run_dir=two", "train.processes=2")
    assert_same_within_rounding("one", "two")
    assert results("two")["processes"] == 2


@pytest.mark.parametrize(
    ("batch_tokens", "asked", "expected"),
    [(25_000, None, 8), (8192, None, 4), (768, None, 1), (768, 8, 8)],
)
def test_by_default_only_the_cards_that_an_update_can_feed_are_taken(
    monkeypatch, batch_tokens, asked, expected
):
    monkeypatch.setattr(launch, "count_gpus", lambda _: 8)
    settings = compose_request([f"train.processes={asked or 'null'}"]).settings
    assert launch.count_processes(settings, batch_tokens) == expected


def test_a_large_job_does_not_go_through_the_pipe_that_starts_a_process(monkeypatch):
    def measured(_, arguments, *__, **___):
        raise InterruptedError(len(pickle.dumps(arguments[:-2])))

    monkeypatch.setattr(launch, "start_processes", measured)
    with pytest.raises(InterruptedError) as sent:
        launch.launch(partial(print, bytes(10**6)), 2)
    assert sent.value.args[0] < 4096


@posix_only
def test_the_slurm_script_refuses_to_hold_cards_that_it_cannot_use():
    Path("nmt").write_text('#!/bin/sh\necho "$@"; exit 2\n')
    Path("nmt").chmod(0o755)
    environment = os.environ | {"PATH": f"{Path.cwd()}:{os.environ['PATH']}"}
    job = ["bash", ROOT / "scripts/train.slurm", "seed=2"]
    done = subprocess.run(job, env=environment, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (2, "train device=cuda seed=2\n")


@pytest.mark.slow
def test_two_torchrun_agents_make_the_update_of_one_process(nmt, tiny_run):
    nmt("train", *tiny_run, *COMPARABLE, "run_dir=one")
    for _ in ("train", "find it finished"):
        statuses, (first, second) = finish(start_agents([*tiny_run, *COMPARABLE, "run_dir=two"]))
        assert (statuses, "BLEU" in first, second) == ([0, 0], True, "")
    assert_same_within_rounding("one", "two")


@pytest.mark.slow
@posix_only
def test_a_signal_to_one_agent_saves_a_run_that_resumes_exactly(tiny_run):
    assert finish(start_agents([*tiny_run, *LONG, "run_dir=whole"]))[0] == [0, 0]
    agents = start_agents([*tiny_run, *LONG, "run_dir=run"])
    wait_for_a_checkpoint(agents[0])
    agents[1].terminate()
    assert 0 not in finish(agents)[0]
    assert finish(start_agents([*tiny_run, *LONG, "run_dir=run"]))[0] == [0, 0]
    assert 0 < results("run")["resumed_from"][0] < 60
    assert_same_last_weights(Path("whole"), Path("run"))


@pytest.mark.slow
@posix_only
def test_the_slurm_script_saves_requeues_and_resumes_exactly(nmt, tiny_run):
    Path("bin").mkdir()
    for name, body in {
        "nmt": f'exec "{sys.executable}" -m nmt "$@"',
        "scontrol": 'echo "$@" >asked',
    }.items():
        Path("bin", name).write_text(f"#!/bin/sh\n{body}\n")
        Path("bin", name).chmod(0o755)
    environment = os.environ | {
        "PATH": f"{Path('bin').absolute()}:{os.environ['PATH']}",
        "SLURM_JOB_ID": "7",
    }
    job = ["bash", ROOT / "scripts/train.slurm", *tiny_run, *LONG, "run_dir=run"]
    with subprocess.Popen(job, env=environment) as script:
        wait_for_a_checkpoint(script)
        script.send_signal(signal.SIGUSR1)
    assert (script.returncode, Path("asked").read_text()) == (128 + signal.SIGTERM, "requeue 7\n")
    subprocess.run(job, env=environment, check=True)

    nmt("train", *tiny_run, *LONG, "run_dir=whole")
    assert 0 < results("run")["resumed_from"][0] < 60
    assert_same_last_weights(Path("whole"), Path("run"))
    assert (
        Path("whole/model/model.safetensors").read_bytes()
        == Path("run/model/model.safetensors").read_bytes()
    )


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="finds the workers in /proc")
def test_a_dead_process_ends_the_run_and_one_process_can_finish_it(nmt, tiny_run):
    command = ["train", *tiny_run, *LONG, "run_dir=run"]
    with subprocess.Popen(command_line(*command), stderr=subprocess.PIPE, text=True) as launcher:
        wait_for_a_checkpoint(launcher)
        children = Path(f"/proc/{launcher.pid}/task/{launcher.pid}/children").read_text().split()
        os.kill(int(children[-1]), signal.SIGKILL)
        assert "training process" in launcher.communicate(timeout=60)[1]
    assert launcher.returncode == 1
    nmt(*command, "train.processes=1")
    assert results("run")["steps"] == 60


@pytest.mark.slow
def test_several_processes_share_one_time_budget_and_pass_on_a_refusal(nmt, tiny_run):
    command = ["train", *tiny_run, "train.processes=2", "train.valid_every=7", "run_dir=run"]
    nmt(*command, "train.max_minutes=0.03")
    assert results("run")["steps"] > 0
    for checkpoint in Path("run/checkpoints").iterdir():
        checkpoint.write_bytes(b"damaged")
    assert "every checkpoint" in nmt(*command, "train.max_minutes=9", status=2).err
