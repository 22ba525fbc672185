from types import SimpleNamespace

import pytest
import torch

from nmt import device
from nmt.device import Runtime
from nmt.system.errors import UserError
from tests.helpers import batch_of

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


@pytest.mark.parametrize(
    ("cuda", "is_available", "environment", "remedy"),
    [
        (None, False, None, "has no CUDA"),
        ("13.0", False, None, "driver"),
        ("13.0", True, None, "too old for this build"),
        ("13.0", False, "", None),
    ],
)
def test_a_card_that_torch_cannot_use_is_a_warning(
    monkeypatch, caplog, cuda, is_available, environment, remedy
):
    monkeypatch.setattr(device, "_best_device", device._best_device.__wrapped__)
    monkeypatch.setattr("shutil.which", lambda name: name)
    monkeypatch.setattr(torch.version, "cuda", cuda)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: is_available)
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_75", "sm_90a", "compute_120"])
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: (6, 1))
    monkeypatch.setattr(torch.cuda, "device_count", lambda: int(is_available))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0" if environment is None else environment)
    assert Runtime.for_training("auto", "fp32").is_cpu
    assert remedy in caplog.text if remedy else not caplog.text
    with pytest.raises(UserError, match=remedy or "no NVIDIA card"):
        Runtime.for_training("cuda", "fp32")


def test_the_plan_and_the_search_follow_the_card(monkeypatch):
    def figures(major, minor, count, gigabytes):
        card = {"multi_processor_count": count, "total_memory": gigabytes * 10**9}
        card = SimpleNamespace(major=major, minor=minor, **card)
        monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _: card)
        runtime = Runtime(torch.device("cuda"), torch.bfloat16)
        return runtime.nominal_flops / 1e12, runtime.search_sentences

    p100, t4, h100 = figures(6, 0, 56, 16), figures(7, 5, 40, 16), figures(9, 0, 132, 80)
    assert p100[0] < t4[0] < 30 < 120 < h100[0] < 200
    assert h100[1] == 5 * t4[1]


@pytest.mark.parametrize("name", ["cuda", "mps"])
def test_only_cuda_gets_a_batch_without_waiting(monkeypatch, name):
    batch = batch_of([[4]], [[5]])
    monkeypatch.setattr(torch.Tensor, "to", lambda *_, non_blocking: non_blocking)
    assert batch.to(torch.device(name)).source.ids == (name == "cuda")
