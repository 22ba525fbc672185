"""What the engines do on a GPU, with the card mocked."""

from collections import Counter

import ctranslate2
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from nmt import Translator, UserError
from nmt.config.options import Options
from nmt.device import Runtime
from nmt.engines.torch_engine import TorchEngine
from nmt.search.query import Phrase, Query
from nmt.search.selection import Choice
from tests.helpers import CPU, as_on_a_gpu, tiny_model

QUERIES = [Query([300, 310, 320]), Query([400] * 9), Query([333], (Phrase([350], [350], True),))]


def test_ctranslate2_without_cublas_falls_back_unless_cuda_was_named(trained, monkeypatch, caplog):
    class WithoutCublas:
        def translate_batch(self, *_, **__):
            raise RuntimeError("Library libcublas.so.12 is not found or cannot be loaded")

    def opened(folder, kind, real=ctranslate2.Translator, **options):
        return WithoutCublas() if kind == "cuda" else real(folder, kind, **options)

    monkeypatch.setattr(ctranslate2, "Translator", opened)
    monkeypatch.setattr(ctranslate2, "get_cuda_device_count", lambda: 1)
    monkeypatch.setattr(ctranslate2, "get_supported_compute_types", lambda *_: {"float32"})
    assert Translator.load(trained, engine="ctranslate2").translate(["Er lacht."])[0]
    assert "libcublas.so.12" in caplog.text
    with pytest.raises(UserError, match="CUDA 12"):
        Translator.load(trained, engine="ctranslate2", device="cuda")


def test_a_search_in_half_precision_casts_each_weight_once(tokenizer, monkeypatch):
    as_on_a_gpu(monkeypatch)
    model = tiny_model(len(tokenizer))
    casts = Counter()
    weights = set(map(id, model.parameters()))

    class Counting(TorchDispatchMode):
        def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
            if "to" in operation.__name__ and id(args[0]) in weights:
                casts[id(args[0])] += 1
            return operation(*args, **kwargs or {})

    engine = TorchEngine([model], tokenizer, Runtime(CPU.device, torch.bfloat16))
    with Counting():
        engine.search(QUERIES[:2], Options(max_extra_tokens=6))
    assert set(casts.values()) == {1}


@pytest.mark.parametrize("options", [{"n_best": 3}, {"no_repeat_ngram": 2}, {"beam": 1}])
def test_a_search_that_fetches_once_a_step_finds_the_same(tokenizer, monkeypatch, options):
    model = tiny_model(len(tokenizer))
    options = Options(max_extra_tokens=6, **options)
    expected = TorchEngine([model], tokenizer, CPU).search(QUERIES, options)
    as_on_a_gpu(monkeypatch)
    fetches = []
    fetch = Choice.on_host
    monkeypatch.setattr(Choice, "on_host", lambda choice: fetches.append(1) or fetch(choice))
    found = TorchEngine([model], tokenizer, CPU).search(QUERIES, options)
    assert [[h.ids for h in each] for each in found] == [[h.ids for h in each] for each in expected]
    assert 0 < len(fetches) <= 16
