import os

import pytest
import torch

from nmt import cli
from nmt.engines import ctranslate2_engine
from nmt.system.threads import limited_threads
from nmt.system.workers import usable_cores


@pytest.fixture
def container(monkeypatch):
    """A quota of 6 cores on a host with 64."""
    monkeypatch.setattr("os.cpu_count", lambda: 64)
    monkeypatch.setattr("loky.cpu_count", lambda: 6)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)


@pytest.mark.parametrize(
    ("variable", "cores"), [("", 6), ("2", 2), ("32", 6), (" 4,2", 4), ("0", 6), ("many", 6)]
)
def test_the_quota_and_the_variable_both_limit_ctranslate2(container, monkeypatch, variable, cores):
    monkeypatch.setenv("OMP_NUM_THREADS", variable)
    workers, threads = ctranslate2_engine._usual_threads()
    assert usable_cores() == workers * threads == cores


@pytest.mark.parametrize(
    ("variable", "option", "threads"),
    [("", [], 6), ("32", [], 6), ("1", ["--threads=3"], 3), ("", ["--threads=99"], 6)],
)
def test_a_command_limits_torch_and_its_children_until_it_ends(
    container, nmt, monkeypatch, variable, option, threads
):
    def run(arguments):
        print(usable_cores(), torch.get_num_threads(), os.environ["MKL_NUM_THREADS"])

    monkeypatch.setenv("OMP_NUM_THREADS", variable)
    monkeypatch.setattr(cli.train, "run", run)
    before = dict(os.environ), torch.get_num_threads()
    assert nmt("train", *option).out.split() == [str(threads)] * 3
    assert (dict(os.environ), torch.get_num_threads()) == before


def test_a_whole_machine_keeps_each_librarys_default(container, monkeypatch):
    monkeypatch.setattr("loky.cpu_count", lambda: 64)
    with limited_threads(None):
        assert "OMP_NUM_THREADS" not in os.environ


def test_no_threads_are_refused(nmt):
    assert "--threads=0" in nmt("translate", "model", "--threads", 0, status=2).err
