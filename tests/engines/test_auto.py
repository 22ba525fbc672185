import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from nmt import Translator, UserError
from nmt.config.options import LoadOptions
from nmt.engines import ctranslate2_spec
from nmt.engines.auto_engine import AutoEngine
from nmt.engines.torch_engine import TorchEngine
from nmt.store.saving import save_model
from nmt.store.stored_model import StoredModel
from nmt.store.weights import load_network
from nmt.translation import loading
from tests.helpers import ROOT, demo_lines

pytest.importorskip("ctranslate2")
LINES = demo_lines("test.de", 6)


@pytest.fixture(autouse=True)
def own_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("NMT_CACHE", str(tmp_path / "cache"))


def opened(path, **options):
    return Translator.load(path, engine="auto", device="cpu", **options)


def test_a_recipes_model_is_tested_as_it_translates_and_starts_without_torch(nmt, tiny_run):
    nmt("train", *(each for each in tiny_run if "engine" not in each), "train.max_steps=30")
    run = Path("runs/de-en")
    assert json.loads((run / "model/config.json").read_text())["search"]["engine"] == "auto"
    code = "import sys; from nmt.cli import main; main(); assert 'torch' not in sys.modules"
    options = ["-i", run / "test.src", "--no-split", "--device", "cpu"]
    command = [sys.executable, "-c", code, "translate", run, *options]
    assert subprocess.check_output(command, encoding="utf-8") == (run / "test.hyp").read_text()


def test_what_stays_on_torch(trained, recurrent_runs, monkeypatch):
    def engine(*paths, **options):
        options = LoadOptions(**{"engine": "auto", "device": "cpu"} | options)
        return loading.engine_for(list(map(StoredModel.read, paths)), options)

    old = next((ROOT / "tests/stored/v1").rglob("model.safetensors")).parent
    assert engine(trained) == engine(trained, precision="int8") == engine(old) == "auto"
    assert engine(old, engine=None) == "torch"
    assert engine(trained, trained) == engine(recurrent_runs["rnn"]) == "torch"
    assert engine(trained, device="cuda") == engine(trained, precision="bf16") == "torch"
    monkeypatch.setattr(loading, "is_installed", lambda: False)
    assert engine(trained) == "torch"


def test_a_preset_keeps_torch(nmt):
    assert "engine: torch" in nmt("train", "experiment=wmt14_en_de_base", "--dry-run").out


@pytest.mark.parametrize(
    ("count", "options"),
    [(3, {}), (2, {"top_k": 5}), (1, {"no_repeat_ngram": 2}), (1, {"min_length_ratio": 1.0})],
)
def test_what_ctranslate2_lacks_gives_torchs_results(trained, count, options):
    expected = Translator.load(trained, engine="torch", device="cpu").n_best(
        LINES, count, **options
    )
    found = opened(trained).n_best(LINES, count, **options)
    assert [[each.text for each in n] for n in found] == [[e.text for e in n] for n in expected]


def test_terms_are_forced_even_after_the_folder_has_gone(trained):
    shutil.copytree(trained / "model", "model")
    translator = opened("model")
    shutil.rmtree("model")
    engine = translator._model.engine
    translator.translate(LINES, protect=False)
    assert isinstance(engine, AutoEngine)
    assert engine._torch is None
    (text,) = translator.translate(["Der Hund sieht die Katze."], glossary={"Katze": "goat"})
    assert "goat" in text.lower()
    assert isinstance(engine._torch, TorchEngine)


def test_a_model_is_converted_once_and_again_when_it_changes(trained, monkeypatch):
    calls = []
    write = ctranslate2_spec.write_converted
    monkeypatch.setattr(
        ctranslate2_spec, "write_converted", lambda *a: calls.append(1) or write(*a)
    )
    shutil.copytree(trained / "model", "model")
    files = sorted(Path("model").iterdir())
    first = opened("model").translate(LINES)
    assert opened(trained).translate(LINES) == first
    assert opened("model", precision="int8").translate(LINES)
    assert (len(calls), sorted(Path("model").iterdir())) == (1, files)

    next(Path("cache").glob("ctranslate2-*/model.bin")).write_bytes(b"damaged")
    assert opened("model").translate(LINES) == first
    stored = StoredModel.read(Path("model"))
    weights = load_network(stored).state_dict()
    weights["embedding.weight"].neg_()
    save_model(Path("model"), stored.config, stored.tokenizer, weights)
    assert opened("model").translate(LINES) != first
    assert len(calls) == 3


def test_a_cache_that_cannot_be_written_costs_only_time(nmt, trained):
    command = "translate", trained, "-i", trained / "test.src", "--engine", "auto", "--device=cpu"
    expected = nmt(*command).out
    shutil.rmtree("cache")
    Path("cache").write_text("a file is in the way")
    outcome = nmt(*command)
    assert outcome.out == expected
    assert "converted at each start" in outcome.err


def test_int8_is_refused_where_ctranslate2_cannot_run(trained, recurrent_runs):
    with pytest.raises(UserError, match="only Transformers"):
        opened(recurrent_runs["rnn"], precision="int8")
    with pytest.raises(UserError, match="ensemble"):
        Translator.load(trained, trained, engine="auto", precision="int8")


def test_a_run_that_ctranslate2_could_not_test_is_refused_before_training(nmt, tiny_run):
    settings = "model=rnn", "search.engine=ctranslate2", "train.max_steps=2", "run_dir=run"
    assert "only Transformers" in nmt("train", *tiny_run, *settings, status=2).err
    assert not Path("run").exists()


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "fork"), reason="it needs fork")
def test_a_forked_child_translates_and_exits(trained):
    code = f"""
import os, sys
from nmt import Translator
translator = Translator.load({str(trained)!r}, engine="auto", device="cpu")
expected = translator.translate({LINES}, beam=1)
if os.fork():
    sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
print(translator.translate({LINES}, beam=1) == expected)
del translator
"""
    assert subprocess.check_output([sys.executable, "-c", code], timeout=60) == b"True\n"


def test_a_conversion_keeps_no_copy_of_the_models_checks(trained):
    opened(trained)
    assert (trained / "model/checks.json").exists()
    names = {path.name for path in Path("cache").glob("*/*")}
    assert "model.bin" in names and "checks.json" not in names


@pytest.mark.parametrize(("precision", "engine"), [("auto", "torch"), ("int8", "ctranslate2")])
def test_on_windows_auto_is_one_engine(trained, monkeypatch, precision, engine):
    monkeypatch.setattr(loading, "runtimes_clash", lambda: True)
    options = LoadOptions(engine="auto", device="cpu", precision=precision)
    assert loading.engine_for([StoredModel.read(trained)], options) == engine


@pytest.mark.slow
def test_on_windows_a_script_converts_a_model_without_importing_torch(trained):
    Path("script.py").write_text(f"""
import sys
from nmt import Translator
from nmt.engines import openmp
openmp.runtimes_clash = lambda: True
print(Translator.load({str(trained)!r}, engine="ctranslate2").translate({LINES}))
assert "torch" not in sys.modules
""")
    printed = subprocess.check_output([sys.executable, "script.py"], encoding="utf-8")
    assert printed == f"{Translator.load(trained, engine='ctranslate2').translate(LINES)}\n"
