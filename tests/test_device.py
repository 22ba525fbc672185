from types import SimpleNamespace

import pytest
import torch

from nmt.config.options import Options
from nmt.config.settings import OptimSettings
from nmt.data.batching import Shard
from nmt.device import Runtime, choice, process_state
from nmt.engines.torch_engine import TorchEngine
from nmt.search.query import Query
from nmt.system.errors import UserError
from nmt.training.distributed import ProcessGroup
from nmt.training.objectives import TeacherForcing
from nmt.training.update import Updater
from tests.helpers import batch_of, tiny_model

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
    monkeypatch.setattr(choice, "_best_device", choice._best_device.__wrapped__)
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

    p100 = figures(6, 0, 56, 16)
    t4 = figures(7, 5, 40, 16)
    h100 = figures(9, 0, 132, 80)
    assert p100[0] < t4[0] < 30 < 120 < h100[0] < 200
    assert h100[1] == 5 * t4[1]


@pytest.mark.parametrize("name", ["cuda", "mps"])
def test_only_cuda_gets_a_batch_without_waiting(monkeypatch, name):
    batch = batch_of([[4]], [[5]])
    monkeypatch.setattr(torch.Tensor, "to", lambda *_, non_blocking: non_blocking)
    assert batch.to(torch.device(name)).source.ids == (name == "cuda")


@pytest.fixture
def cards(monkeypatch):
    def install(builds, *capabilities):
        def capability(name):
            return capabilities[int(name.partition(":")[2] or 0)]

        monkeypatch.setattr(choice, "_best_device", choice._best_device.__wrapped__)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: len(capabilities))
        monkeypatch.setattr(torch.cuda, "get_arch_list", builds.split)
        monkeypatch.setattr(torch.cuda, "get_device_capability", capability)

    return install


@pytest.mark.parametrize(
    ("builds", "card", "problem"),
    [
        ("sm_75 sm_80 sm_90", (12, 0), "too new"),
        ("sm_75 sm_90 sm_120 compute_120", (10, 0), "too new"),
        ("sm_90 sm_100a compute_90a", (10, 3), "too new"),
        ("sm_86 sm_90", (8, 0), "too old"),
        ("sm_75 sm_80 sm_90", (8, 9), None),
        ("sm_80 sm_90a", (9, 0), None),
        ("sm_90 compute_90", (12, 0), None),
        ("gfx90a gfx942", (9, 4), None),
    ],
)
def test_a_card_needs_code_in_the_build(cards, builds, card, problem):
    cards(builds, card)
    if problem:
        with pytest.raises(UserError, match=problem):
            choice.find_device("cuda:0")
    else:
        assert choice.find_device("cuda:0") == torch.device("cuda", 0)


def test_each_process_checks_its_own_card(cards):
    cards("sm_80 sm_90", (9, 0), (12, 0))
    with pytest.raises(UserError, match=r"cuda:1.*too new"):
        choice.claim_gpu("auto", 1)


def test_overlapping_searches_keep_cudnn_off_until_the_last_has_ended():
    gpu = Runtime(torch.device("cuda"), torch.float32)
    first = gpu.autocast()
    second = gpu.autocast()
    first.close()
    is_on_meanwhile = torch.backends.cuda.cudnn_sdp_enabled()
    second.close()
    assert not is_on_meanwhile
    assert torch.backends.cuda.cudnn_sdp_enabled()


def updater_of(model):
    return Updater(model, TeacherForcing.smoothed(), OptimSettings(), CPU, ProcessGroup())


def test_torchs_cache_is_emptied_before_the_processes_first_talk(monkeypatch):
    calls = []
    monkeypatch.setattr(Runtime, "is_cuda", True)
    monkeypatch.setattr(torch.cuda, "empty_cache", lambda: calls.append("emptied"))
    monkeypatch.setattr(ProcessGroup, "data_parallel", lambda *_: calls.append("DDP"))
    updater_of(tiny_model())
    assert calls == ["emptied", "DDP"]


def test_training_and_search_clear_the_graphs_of_apples_gpu(monkeypatch, tokenizer):
    calls = []
    monkeypatch.setattr(process_state, "_BATCHES_BETWEEN_CLEARINGS", 2)
    monkeypatch.setattr(torch.mps, "synchronize", lambda: calls.append("waited"))
    monkeypatch.setattr(torch.mps, "empty_cache", lambda: calls.append("cleared"))
    mps = Runtime(torch.device("mps"), torch.float32)
    monkeypatch.setattr(Runtime, "batch", lambda _, batch=Runtime.batch: batch(mps))
    model = tiny_model(len(tokenizer))
    updater_of(model).update(Shard([batch_of([[4]], [[5]]) for _ in range(2)], 4), 1e-3)
    options = Options(batch_size=1, max_extra_tokens=2)
    TorchEngine([model], tokenizer, CPU).search([Query([300]), Query([301])], options)
    assert calls == ["waited", "cleared"] * 2
