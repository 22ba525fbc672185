"""The GPU's path, forced on a CPU; compiling; and the self-check that guards both."""

import os
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from torch._dynamo.utils import counters
from torch.nn import functional

from nmt.config.settings import TrainSettings
from nmt.device import Runtime
from nmt.models.cpu import missing_rows
from nmt.training import fast_paths, fused_loss
from nmt.training.checkpoints import load_checkpoint
from nmt.training.fast_paths import FastModel
from nmt.training.objectives import TeacherForcing
from nmt.training.self_check import wants_compiling
from nmt.training.update import Updater
from tests.helpers import (
    CPU,
    EVERY_MODEL,
    VARIANTS,
    as_on_a_gpu,
    assert_same_run,
    batch_of,
    interrupt,
    random_sentences,
    run_process,
    tiny_model,
)
from tests.training.checking import self_check

BF16 = Runtime(CPU.device, torch.bfloat16)
BATCH = batch_of(random_sentences([3, 9, 5, 2]), random_sentences([7, 4, 1, 8], seed=1))


def loss_and_gradient(model, runtime, batch=BATCH):
    total = TeacherForcing.smoothed(0.1)(FastModel(model, runtime), batch, runtime).total
    gradients = torch.autograd.grad(total, list(model.parameters()))
    return total, torch.cat([each.flatten() for each in gradients])


@pytest.mark.parametrize("variant", EVERY_MODEL, ids=str)
def test_the_gpus_path_gives_the_plain_loss_and_gradients(variant, monkeypatch):
    model = tiny_model(**variant)
    expected = loss_and_gradient(model, replace(CPU, kernels="plain"))
    as_on_a_gpu(monkeypatch)
    torch.testing.assert_close(loss_and_gradient(model, CPU), expected, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("on_a_gpu", [False, True])
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize("variant", [*VARIANTS, {"window": 3}], ids=str)
def test_half_precision_is_as_close_to_fp32_as_the_plain_path(
    variant, dtype, on_a_gpu, monkeypatch
):
    if on_a_gpu:
        as_on_a_gpu(monkeypatch)
    model = tiny_model(dropout=0.1, **variant).train()
    tokens = 1000 if on_a_gpu else 300  # the CPU's layer norm sums its gradients in bf16
    assert self_check(model).mismatch(Runtime(CPU.device, dtype), tokens) is None
    assert model.training


def test_one_cast_of_the_weights_changes_no_bit(monkeypatch):
    as_on_a_gpu(monkeypatch)
    model = tiny_model()
    at_once = loss_and_gradient(model, BF16)
    monkeypatch.setattr(fast_paths, "_half_weights", lambda _: [])
    torch.testing.assert_close(at_once, loss_and_gradient(model, BF16), rtol=0, atol=0)


@pytest.mark.parametrize("lengths", [[4], [5, 5, 5], [1, 40, 7], [15]])
def test_rows_of_padding_round_the_count_and_change_nothing(lengths):
    batch = batch_of(*[random_sentences(lengths)] * 2)
    model = tiny_model(positions="rotary")
    source, target = map(fast_paths._rounded, (batch.source, batch.decoder_input))
    assert missing_rows(len(source.ids)) == 0
    expected = model(batch.source, batch.decoder_input)
    torch.testing.assert_close(model(source, target)[: len(expected)], expected)


@pytest.mark.parametrize("sureness", [0, 8, 12, 16])
def test_the_softmax_in_bf16_keeps_the_accuracy_of_fp32(sureness):
    torch.manual_seed(0)
    label = torch.randint(4000, (64, 1))
    logits = torch.randn(64, 4000).scatter_(1, label, sureness).bfloat16()
    exact = logits.double().requires_grad_()
    expected = functional.cross_entropy(exact, label[:, 0], reduction="sum")
    expected.backward()
    label_probs, gradient = fused_loss._softmax_in_bf16(logits, label, 0.0)
    assert -label_probs.log().sum().item() == pytest.approx(expected.item(), rel=2e-3)
    torch.testing.assert_close(gradient.double(), exact.grad, rtol=2**-7, atol=0)


def wrong(function):
    return lambda *arguments: function(*arguments) * 1.2


def broken(_):
    def failing(*arguments):
        raise RuntimeError("no kernel image is available\nand more")

    return failing


@pytest.mark.parametrize(
    ("fault", "notice"), [(wrong, "off the plain"), (broken, "no kernel image")]
)
def test_a_faulty_path_gives_way_to_the_next_with_a_notice(fault, notice, monkeypatch, caplog):
    as_on_a_gpu(monkeypatch)
    monkeypatch.setattr(fast_paths, "compiled", fault)
    monkeypatch.setattr(fused_loss, "_softmax_for", lambda *_: fused_loss._softmax)
    check = self_check(tiny_model(norm="pre").train(), compile=True)
    assert check.choose(CPU, 64) == (CPU, 64)
    assert notice in caplog.text
    monkeypatch.setattr(FastModel, "_run", fault(FastModel._run))
    assert check.choose(CPU, 64)[0].kernels == "plain"
    assert "fused kernels are not used" in caplog.text
    assert all(each.grad is None for each in check.model.parameters())


@pytest.mark.parametrize(
    "is_faulty",
    [lambda sentences, length: sentences > 16, lambda sentences, length: length < 7],
    ids=["on many rows", "on short rows"],
)
def test_a_graph_that_only_some_sizes_of_batch_get_is_checked(is_faulty, monkeypatch, caplog):
    def compiled(forward):
        def call(x, text, *rest):
            return forward(x, text, *rest) * (1.2 if is_faulty(*text.is_token.shape) else 1)

        return call

    monkeypatch.setattr(fast_paths, "compiled", compiled)
    monkeypatch.setattr(fused_loss, "_softmax_for", lambda *_: fused_loss._softmax)
    check = self_check(tiny_model(norm="pre").train(), compile=True)
    assert check.choose(CPU, 1000) == (CPU, 1000)
    assert "off the plain" in caplog.text


@pytest.mark.parametrize(
    ("budget", "expected"),
    [
        ({"max_minutes": 5}, False),
        ({"max_minutes": 120}, True),
        ({"max_steps": 10}, False),
        ({"max_steps": 10**6}, True),
        ({"max_steps": 10, "max_minutes": 120}, False),
    ],
)
def test_auto_compiles_only_for_a_long_run_on_a_gpu(budget, expected):
    settings = TrainSettings(compile="auto", batch_tokens=2048, **budget)
    assert (
        wants_compiling(settings, 5_000_000, 10**6, replace(CPU, device=torch.device("meta")))
        == expected
    )
    assert not wants_compiling(settings, 5_000_000, 10**6, CPU)


@pytest.mark.slow
def test_without_a_compiler_training_goes_on_with_a_notice(nmt, tiny_run, tmp_path):
    without = os.environ | {"CXX": "no-such-compiler", "TORCHINDUCTOR_CACHE_DIR": str(tmp_path)}
    command = "train", *tiny_run, "train.max_steps=4"
    notices = run_process(
        *command, "train.compile=true", "run_dir=asked", env=without, text=True
    ).stderr
    assert "compiled layers are not used" in notices
    assert "No working C++ compiler" in notices
    nmt(*command, "run_dir=plain")
    assert_same_run(Path("asked"), Path("plain"))


@pytest.mark.slow
def test_a_compiled_run_keeps_its_graphs_resumes_exactly_and_stores_the_same(
    nmt, tiny_run, monkeypatch
):
    torch.compiler.reset()
    counters.clear()
    # Or a batch that fits no checked graph would run uncompiled, and not show in the count.
    monkeypatch.setattr(Runtime, "without_compiling", lambda _: nullcontext())
    # Micro-batches of many shapes, some with a single sentence.
    command = "train", *tiny_run, "train.max_steps=30", "train.piece_tokens=100"
    assert "not used" not in nmt(*command, "train.compile=true", "run_dir=whole").err
    # An encoder layer, a decoder layer and the loss.
    assert (counters["stats"]["unique_graphs"], counters["graph_break"].total()) == (3, 0)

    interrupt(monkeypatch, Updater, "update", call=12)
    nmt(*command, "train.compile=true", "run_dir=broken", status=143)
    nmt(*command, "train.compile=true", "run_dir=broken")
    assert_same_run(Path("whole"), Path("broken"))

    nmt(*command, "train.compile=false", "train.max_steps=32", "run_dir=broken")
    compiled, plain = (load_checkpoint(Path(run, "checkpoints")) for run in ("whole", "broken"))
    for part in ("weights", "optimiser"):
        assert set(compiled[part]) == set(plain[part])
