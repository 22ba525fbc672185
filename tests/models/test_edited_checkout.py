"""A student edits the model's code. Training and translating must then compute the edited model."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from nmt.models import attention
from nmt.models.agreement import check_attention
from nmt.models.cpu import FastAttention
from tests.helpers import EVERY_MODEL, ROOT, tiny_model

# The first search is the default engine's. The oracle is the plain model's score of its result.
ORACLE = """
import json, sys, torch
from pathlib import Path
from nmt import Translator
from nmt.config.options import Options
from nmt.data.batch import Batch, Packed
from nmt.models.attention import Attention
from nmt.models.cpu import FastAttention
from nmt.search.query import Query
from nmt.store.stored_model import StoredModel
from nmt.store.weights import load_network

model = Translator.load("run")._model
(source,) = model.encode_sources([" ".join(open("run/test.src").read().split()[:40])])
((best,),) = model.engine.search([Query(source)], model.with_defaults(Options()))
FastAttention.forward = Attention.forward
batch = Batch(Packed.from_sentences([source]), Packed.from_sentences([best.ids]))
logits = load_network(StoredModel.read(Path("run"))).logits(batch)
plain = -torch.nn.functional.cross_entropy(logits, batch.target.ids, reduction="sum").item()
print(json.dumps([model.engine_name, best.log_probability, plain]))
"""
EDITS = {
    "equation 1": (
        "models/attention.py",
        "q @ k.mT * scale",
        "q @ k.mT * scale * 4",
        "fused kernel",
    ),
    "a layer": (
        "models/feed_forward.py",
        "self.activation(self.gate(x))",
        "self.gate(x).tanh()",
        "CTranslate2",
    ),
    "the loss": ("training/loss.py", "return -(1 - label", "return -(2 - label", "are not used"),
}


def is_plain(model):
    return {layer.is_plain for layer in model.modules() if isinstance(layer, FastAttention)}


@pytest.mark.parametrize("shape", [*EVERY_MODEL, {"attention_dropout": 0.3}], ids=str)
@pytest.mark.parametrize("training", [False, True])
def test_the_stock_model_keeps_its_fast_paths_and_its_random_numbers(shape, training):
    model = tiny_model(**shape).train(training)
    before = torch.get_rng_state()
    check_attention(model, 30)
    assert True not in is_plain(model)
    assert torch.get_rng_state().equal(before)


def test_an_edit_that_changes_only_the_gradient_is_noticed(monkeypatch):
    stock = attention.attention
    monkeypatch.setattr(attention, "attention", lambda q, k, *rest: stock(q, k.detach(), *rest))
    model = tiny_model().train()
    check_attention(model, 30)
    assert is_plain(model) == {True}


@pytest.mark.slow
@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_reaches_training_and_translating(tiny_run, edit):
    name, old, new, notice = EDITS[edit]
    for folder in ("nmt", "configs"):
        shutil.copytree(ROOT / folder, folder)
    file = Path("nmt", name)
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))

    def python(*arguments):
        environment = os.environ | {"PYTHONPATH": str(Path.cwd())}
        command = [sys.executable, *arguments]
        return subprocess.run(command, env=environment, capture_output=True, text=True, check=True)

    settings = "search.engine=auto", "train.max_steps=30", "run_dir=run"
    assert notice in python("-m", "nmt", "train", *tiny_run, *settings).stderr
    engine, found, plain = json.loads(python("-c", ORACLE).stdout)
    assert engine == ("auto" if edit == "the loss" else "torch")
    # CTranslate2 gives the other tokens the probability of those that are never written.
    assert found == pytest.approx(plain, abs=2e-3, rel=0.01 if engine == "auto" else 0)
