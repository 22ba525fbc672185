import multiprocessing
import operator
import os
import signal

import pytest

from nmt.system.errors import RunError
from nmt.system.signals import STOP_SIGNALS
from nmt.system.workers import chunked, parallel_map, worker_pool


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr("loky.cpu_count", lambda: 2)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)


def test_results_keep_their_order():
    assert list(parallel_map(sum, chunked(range(100), 3))) == [
        sum(each) for each in chunked(range(100), 3)
    ]


def test_a_failure_reaches_the_caller_and_leaves_no_worker():
    with pytest.raises(ValueError, match="seven"):
        list(parallel_map(int, ["1"] * 6 + ["seven"] + ["8"] * 20))
    assert not multiprocessing.active_children()


def test_a_worker_that_dies_is_a_short_error():
    with pytest.raises(RunError, match="killed"), worker_pool(1) as pool:
        pool.submit(os._exit, 1).result()


@pytest.mark.parametrize(("ranks", "is_alone"), [("1", True), ("2", False)])
def test_one_thread_means_no_worker_unless_other_ranks_wait(monkeypatch, ranks, is_alone):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setenv("LOCAL_WORLD_SIZE", ranks)
    processes = set(parallel_map(operator.call, [os.getpid] * 5))
    assert (processes == {os.getpid()}) == is_alone


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
def test_a_signal_to_all_processes_leaves_stopping_to_the_parent():
    with worker_pool(1) as pool:
        for number in STOP_SIGNALS:
            assert pool.submit(signal.raise_signal, number).result() is None
