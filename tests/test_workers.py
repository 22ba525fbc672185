import multiprocessing

import pytest

from nmt.workers import chunked, parallel_map


def test_results_keep_their_order():
    assert list(parallel_map(sum, chunked(range(100), 3))) == [
        sum(each) for each in chunked(range(100), 3)
    ]


def test_a_failure_reaches_the_caller_and_leaves_no_worker():
    with pytest.raises(ValueError, match="seven"):
        list(parallel_map(int, ["1"] * 6 + ["seven"] + ["8"] * 20))
    assert not multiprocessing.active_children()
