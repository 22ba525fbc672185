import pytest
import torch

from nmt.device import Runtime

CPU = Runtime(torch.device("cpu"), torch.float32)


@pytest.fixture
def two_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(before)


def test_workers_divide_the_threads_keep_the_order_and_give_the_threads_back(two_threads):
    results = CPU.map(lambda item: (item, torch.get_num_threads()), range(5))
    assert results == [(item, 1) for item in range(5)]
    assert CPU.map(lambda _: torch.get_num_threads(), [0]) == [2]


def test_a_workers_error_reaches_the_caller(two_threads):
    with pytest.raises(ZeroDivisionError):
        CPU.map(lambda item: 1 / item, [1, 0, 2])
    assert torch.get_num_threads() == 2
