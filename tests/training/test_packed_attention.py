"""The layout of the path with CUDA graphs. The kernels and the graphs have tests on a GPU."""

import sys
from dataclasses import replace

import pytest
import torch
from torch._dynamo.utils import counters

from nmt.data.batch import Packed
from nmt.device import Runtime
from nmt.training import fast_paths, fused_loss
from nmt.training.packed_attention import can_pack, row_tensors
from tests.helpers import CPU, EVERY_MODEL, RECIPES_MODEL, as_on_a_gpu, tiny_model
from tests.training import plain_kernels
from tests.training.checking import self_check

GRAPHED = Runtime(CPU.device, torch.bfloat16, "graphed")
PACKED_MODELS = [variant for variant in EVERY_MODEL if can_pack(tiny_model(**variant))]


@pytest.fixture(autouse=True)
def without_triton(monkeypatch):
    monkeypatch.setitem(sys.modules, "nmt.training.attention_kernels", plain_kernels)
    monkeypatch.setattr(fused_loss, "_softmax_for", lambda *_: fused_loss._softmax)


@pytest.fixture
def without_compiling(monkeypatch):
    monkeypatch.setattr(fast_paths, "compiled", lambda function: function)
    as_on_a_gpu(monkeypatch)


@pytest.mark.parametrize("variant", PACKED_MODELS, ids=str)
def test_sentences_in_one_row_give_the_plain_loss_and_gradients(variant, without_compiling):
    model = tiny_model(dropout=0.1, **variant).train()
    assert self_check(model).mismatch(GRAPHED, 300) is None


@pytest.mark.parametrize(
    "variant",
    [{"attention": "additive"}, {"attention_dropout": 0.1}, {"d_v": 10}, {"name": "rnn_attention"}],
    ids=str,
)
def test_attention_that_the_kernels_lack_is_not_packed(variant):
    assert can_pack(tiny_model())
    assert not can_pack(tiny_model(**variant))


def test_a_model_that_mixes_tokens_outside_attention_falls_back(
    without_compiling, monkeypatch, caplog
):
    def with_the_mean(layer, given):
        x, text, *rest = given
        sums = text.pad(x).sum(dim=1, keepdim=True).expand(-1, text.is_token.size(1), -1)
        return x + text.unpad(sums), text, *rest

    model = tiny_model().train()
    model.encoder[0].register_forward_pre_hook(with_the_mean)
    monkeypatch.setattr("nmt.training.self_check.can_use_graphs", lambda *_: True)
    monkeypatch.setattr("nmt.training.memory.try_tokens", lambda tokens, *_: tokens)
    chosen, _ = self_check(model, compile=True).choose(replace(GRAPHED, kernels="fused"), 300)
    assert chosen.kernels != "graphed"
    assert "CUDA graphs are not used" in caplog.text


def test_batches_of_like_size_get_one_shape():
    def shapes(sentences, length):
        text = Packed.from_sentences([[5] * (length - 1)] * sentences)
        return [each.shape for each in row_tensors(text, text)]

    assert shapes(2499, 10) == shapes(312, 80) == [(25088,)] * 4 + [(2 * 25088, 4)]


@pytest.mark.slow
@pytest.mark.parametrize(("variant", "graphs"), [({}, 3), (RECIPES_MODEL, 5)], ids=str)
def test_each_part_compiles_once_for_all_shapes(variant, graphs):
    torch.compiler.reset()
    counters.clear()
    check = self_check(tiny_model(dropout=0.1, **variant).train())
    assert check.mismatch(GRAPHED, 300) is None
    assert check.mismatch(GRAPHED, 200) is None
    assert (counters["stats"]["unique_graphs"], counters["graph_break"].total()) == (graphs, 0)
