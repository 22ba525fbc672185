"""What `make gpu-check` runs on a card. NMT_TEST_DEVICE=cpu tries the tests themselves."""

import json
import os
import signal
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
import torch

from nmt.config.settings import OptimSettings
from nmt.data.batching import Shard
from nmt.device import Runtime
from nmt.training.checkpoints import load_checkpoint
from nmt.training.distributed import ProcessGroup
from nmt.training.objectives import TeacherForcing
from nmt.training.update import Updater
from tests.helpers import (
    CPU,
    VARIANTS,
    batch_of,
    command_line,
    interrupt,
    random_sentences,
    tiny_model,
    wait_for_a_checkpoint,
)
from tests.training.checking import self_check

DEVICE = os.environ.get("NMT_TEST_DEVICE", "cuda")
pytestmark = pytest.mark.skipif(
    DEVICE == "cuda" and not torch.cuda.is_available(), reason="needs a CUDA GPU"
)
cuda_only = pytest.mark.skipif(DEVICE != "cuda", reason="needs a CUDA GPU")
several_cards = pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two GPUs")
TOLERANCES = {"fp32": 1e-3, "bf16": 0.15, "fp16": 0.05}
BATCH = batch_of(random_sentences([30, 9, 51, 2]), random_sentences([17, 44, 1, 8], seed=1))


def runtime_for(precision):
    runtime = Runtime.for_training(DEVICE, precision)
    if precision == "bf16" and runtime.is_cuda and Runtime.for_training(DEVICE, "auto") != runtime:
        pytest.skip("this card has no bf16")
    return runtime


def updater_on(runtime, optimiser="adam", **variant):
    model = tiny_model(d_model=64, **variant).train().to(runtime.device)
    return Updater(
        model,
        TeacherForcing.smoothed(0.1),
        OptimSettings(name=optimiser, clip_norm=None),
        runtime,
        ProcessGroup(),
    )


def shard_on(runtime):
    return Shard([BATCH.map(runtime.pinned)], BATCH.target_tokens)


@pytest.mark.parametrize("precision", TOLERANCES)
@pytest.mark.parametrize("variant", [*VARIANTS, {"name": "rnn_attention"}], ids=str)
def test_the_loss_and_the_gradient_match_the_cpus(variant, precision):
    losses = []
    gradients = []
    for runtime in (CPU, runtime_for(precision)):
        updater = updater_on(runtime, **variant)
        updater.update(shard_on(runtime), 1e-3)
        losses.append(updater.results(wait=True)[0].loss)
        gradients.append(torch.cat([each.grad.flatten().cpu() for each in updater.parameters]))
    assert losses[1] == pytest.approx(losses[0], rel=TOLERANCES[precision] / 5)
    assert (gradients[1] - gradients[0]).norm() < TOLERANCES[precision] * gradients[0].norm()


@pytest.mark.parametrize("precision", TOLERANCES)
@pytest.mark.parametrize("variant", VARIANTS, ids=str)
def test_the_fused_kernels_pass_the_self_check(variant, precision):
    runtime = runtime_for(precision)
    model = tiny_model(d_model=64, dropout=0.1, **variant).train().to(runtime.device)
    assert self_check(model).mismatch(runtime, 1000) is None


@cuda_only
def test_the_compiled_layers_pass_the_self_check_and_learn():
    runtime = replace(runtime_for("auto"), kernels="compiled")
    updater = updater_on(runtime, dropout=0.1, **VARIANTS[1])
    assert self_check(updater.model).mismatch(runtime, 1000) is None
    for _ in range(30):
        updater.update(shard_on(runtime), 3e-3)
    first, *_, last = updater.results(wait=True)
    assert last.cross_entropy < 0.7 * first.cross_entropy


@cuda_only
def test_a_run_on_a_card_with_little_memory_shrinks_its_micro_batches(nmt, tiny_run, monkeypatch):
    monkeypatch.setattr("nmt.training.memory.try_tokens", lambda tokens, *_: tokens)
    wide = "model.d_ff=65536", "train.batch_tokens=4096", "train.piece_tokens=8192", "optim=adam"
    torch.cuda.empty_cache()
    room = torch.cuda.memory_reserved() + 1.2e9
    torch.cuda.set_per_process_memory_fraction(room / torch.cuda.mem_get_info()[1])
    try:
        done = nmt(
            "train", *tiny_run, *wide, "device=cuda", "train.processes=1", "train.max_steps=3"
        )
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert "Going on with micro-batches" in done.err


@pytest.mark.parametrize("precision", TOLERANCES)
@pytest.mark.parametrize("name", ["adam", "muon"])
def test_each_optimiser_learns_without_waiting_for_the_device(name, precision):
    runtime = runtime_for(precision)
    updater = updater_on(runtime, name, dropout=0.1)
    shard = shard_on(runtime)
    updater.update(shard, 3e-3)  # the first one allocates
    forbid_waiting = torch.cuda.set_sync_debug_mode if runtime.is_cuda else lambda mode: None
    forbid_waiting("error")
    try:
        for _ in range(30):
            updater.update(shard, 3e-3)
    finally:
        forbid_waiting("default")
    first, *_, last = updater.results(wait=True)
    assert last.cross_entropy < 0.7 * first.cross_entropy


def test_a_stopped_run_resumes(nmt, tiny_run, monkeypatch):
    command = ["train", *tiny_run, "train.max_steps=8", f"device={DEVICE}", "train.processes=1"]
    command += ["optim=adam", "optim.eps=1e-3"]
    nmt(*command, "run_dir=whole")
    interrupt(monkeypatch, Updater, "update", call=5)
    nmt(*command, "run_dir=broken", status=128 + signal.SIGTERM)
    nmt(*command, "run_dir=broken")
    # A GPU adds in no fixed order, so the last bits may differ.
    whole, broken = (load_checkpoint(Path(run, "checkpoints")) for run in ("whole", "broken"))
    torch.testing.assert_close(broken["weights"], whole["weights"], rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize("precision", TOLERANCES)
@pytest.mark.parametrize("beam", [1, 4])
def test_search_finds_the_cpus_translations(nmt, trained, beam, precision):
    runtime_for(precision)
    command = ["translate", trained, "-i", trained / "test.src", "--beam", beam, "--json"]
    expected, found = (
        list(map(json.loads, nmt(*command, "--engine", "torch", *options).out.splitlines()))
        for options in (["--device", "cpu"], ["--device", DEVICE, "--precision", precision])
    )
    same = [(a, b) for a, b in zip(expected, found, strict=True) if a["text"] == b["text"]]
    # This weak model has many near ties, and rounding decides them. Its scores are steady.
    assert len(same) >= len(expected) * (0.9 if precision == "fp32" else 0.4)
    for first, second in same:
        assert second["score"] == pytest.approx(first["score"], rel=TOLERANCES[precision])
    totals = [sum(each["score"] for each in side) for side in (expected, found)]
    assert totals[1] == pytest.approx(totals[0], rel=0.15)


@pytest.mark.parametrize("options", ["--top-p 0.9", "--no-repeat-ngram 2", "--glossary terms.tsv"])
def test_an_ensemble_searches_in_every_way_as_on_the_cpu(nmt, trained, options):
    Path("terms.tsv").write_text("der\tthe\nein\ta\nHund\thound\n")
    command = ["translate", trained, trained, "-i", trained / "test.src", *options.split()]
    expected = nmt(*command, "--device", "cpu").out.splitlines()
    found = nmt(*command, "--device", DEVICE, "--precision", "fp32").out.splitlines()
    assert sum(a == b for a, b in zip(expected, found, strict=True)) >= 0.8 * len(expected)


def test_ctranslate2_translates_on_the_card_or_says_why_not(nmt, trained):
    pytest.importorskip("ctranslate2")
    command = ["translate", trained, "-i", trained / "test.src", "--engine", "ctranslate2"]
    expected = nmt(*command, "--device", "cpu")
    found = nmt(*command)
    pairs = list(zip(expected.out.splitlines(), found.out.splitlines(), strict=True))
    assert sum(a == b for a, b in pairs) >= 0.8 * len(pairs)
    if "the CPU does the work" in found.err:
        pytest.skip(found.err.splitlines()[0])


@several_cards
def test_a_signal_stops_all_cards_and_the_run_resumes(nmt, tiny_run):
    command = ["train", *tiny_run, "device=cuda", "train.save_every=5", "run_dir=run"]
    several = command_line(*command, "train.processes=2", "train.max_steps=100000")
    with subprocess.Popen(several, stderr=subprocess.PIPE, text=True) as launcher:
        wait_for_a_checkpoint(launcher)
        launcher.terminate()
        notices = launcher.communicate(timeout=60)[1]
    assert (launcher.returncode, "Saved at" in notices) == (128 + signal.SIGTERM, True), notices
    step = load_checkpoint(Path("run/checkpoints"))["progress"]["step"]
    assert "Resuming" in nmt(*command, f"train.max_steps={step + 2}").err


@several_cards
def test_all_gpus_make_the_update_of_one(nmt, tiny_run):
    command = ["train", *tiny_run, "train.max_steps=6", "device=cuda", "model.dropout=0"]
    command += ["optim=adam", "optim.eps=1e-3"]
    nmt(*command, "run_dir=one", "train.processes=1")
    nmt(*command, "run_dir=all", f"train.processes={torch.cuda.device_count()}")
    assert (
        json.loads(Path("all/results.json").read_text())["processes"] == torch.cuda.device_count()
    )
    one, every = (load_checkpoint(Path(run, "checkpoints"))["weights"] for run in ("one", "all"))
    torch.testing.assert_close(every, one, rtol=1e-3, atol=1e-5)
