import json
import shutil
import sys
from pathlib import Path
from types import ModuleType

import pytest
import torch
import yaml

import nmt as package
from nmt import Translator
from nmt.config.options import Options
from nmt.search.query import Query
from nmt.store.weights import read_weights
from nmt.system.plugins import only_plugins
from nmt.training.update import Updater
from tests.helpers import assert_same_run, demo_lines, interrupt, logged, run_process

IDEA = Path(__file__).with_name("idea.py")
PLUGIN = "--plugin", IDEA
EVERYTHING = [
    "model.attention=idea.Near",
    "model.feed_forward=idea.Block",
    "train.loss=idea.plain",
    "train.objective=idea.twice",
    "optim.name=idea.Counting",
    "optim.schedule=idea.half",
    "train.select_by=idea.brevity",
]


@pytest.fixture
def train(nmt, tiny_run):
    def run(*settings, steps=6, status=0):
        budget = f"train.max_steps={steps}"
        return nmt("train", *PLUGIN, *tiny_run, budget, "run_dir=run", *settings, status=status)

    return run


def stored(run="run"):
    return yaml.safe_load(Path(run, "config.yaml").read_text())


def assert_search_equals_scoring(run):
    """Scoring is the plain forward pass."""
    with only_plugins([IDEA]):
        translator = Translator.load(run)
        sources = demo_lines("test.de", 4)
        model = translator._model
        queries = list(map(Query, model.encode_sources(sources)))
        n_best = model.engine.search(queries, model.with_defaults(Options()))
        pairs = [(query.source, best.ids) for query, (best,) in zip(queries, n_best, strict=True)]
        expected = list(map(sum, model.engine.score(pairs, None)))
    assert [best.log_probability for (best,) in n_best] == pytest.approx(expected, abs=1e-3)


def test_every_kind_of_part_is_used_stored_and_resumed_exactly(train, monkeypatch):
    outcome = train(*EVERYTHING, "search.engine=auto", "run_dir=whole")
    assert "computes all earlier tokens again" in outcome.err
    assert "CTranslate2 cannot run a plug-in" in outcome.err
    assert f"--plugin={IDEA}" in outcome.out
    assert "--plugin=idea.py" in Path("whole/card.md").read_text()
    config = stored("whole")
    assert config["model"]["attention"] == "idea.Near"
    assert config["train"]["loss_args"] == {"power": 1.0}
    assert {rate for _, rate in logged(Path("whole"), "learning_rate")} == {
        config["optim"]["lr"] / 2
    }
    assert json.loads(Path("whole/results.json").read_text())["valid"]["metric"] < 0
    assert_search_equals_scoring("whole")
    with monkeypatch.context() as patched:
        interrupt(patched, Updater, "update", 3)
        train(*EVERYTHING, "search.engine=auto", status=143)
    train(*EVERYTHING, "search.engine=auto")
    assert_same_run(Path("whole"), Path("run"))


def test_a_model_needs_its_plugin_named_and_no_other(nmt, train, monkeypatch):
    train("model.attention=idea.Sharp", "model.attention_args.sharpness=2", "search.engine=auto")
    Path("in.de").write_text("Ein Hund rennt.\n")
    translate = "translate", "run", "-i", "in.de"
    # It could be imported, and is imported already.
    assert "idea" in sys.modules
    for command in translate, ("attention", "run", "Hund", "-o", "a.json"):
        assert "the plug-in idea" in nmt(*command, status=2).err
        assert "again" not in nmt(*command, *PLUGIN).err
    assert "the plug-in idea" in nmt("train", "--config", "run/config.yaml", status=2).err
    assert "idea.Sharp" in nmt("export", "run", "-o", "export", *PLUGIN, status=2).err
    assert "test BLEU" in nmt("report", "run").out
    monkeypatch.setenv("NMT_PLUGINS", str(IDEA))
    assert nmt(*translate).out


def test_a_model_whose_training_alone_had_plugins_opens_without_them(nmt, train):
    train("train.loss=idea.plain", "train.consistency=1")
    nmt("export", "run", "-o", "export")
    assert Translator.load("export").translate(["Ein Hund."])


@pytest.mark.parametrize("name", ["idea.Bag", "idea.Halved"])
def test_a_whole_architecture_needs_only_its_forward_pass(train, name):
    train(f"model.name={name}", "search.engine=auto")
    assert_search_equals_scoring("run")


def test_a_setting_that_an_architecture_ignores_is_named(train):
    notices = train("model.name=idea.Bag", "model.attention=idea.Sharp", "train.test=false").err
    assert "idea.Bag does not read model.attention, model.decoder_layers" in notices
    assert "model.d_model" not in notices.partition("does not read")[2].splitlines()[0]


def test_skipped_updates_stand_in_the_report(train):
    assert "of 6 updates were skipped" in train("train.loss=idea.flaky", "train.test=false").out


def test_a_part_that_a_notebook_defines_again_is_noticed(tiny_run, monkeypatch, caplog):
    monkeypatch.setitem(sys.modules, "__main__", notebook := ModuleType("__main__"))
    settings = *tiny_run, "optim.schedule=__main__.rate", "train.max_steps=1", "train.test=false"
    for factor, is_new in ("0.5", False), ("0.5", False), ("0.7", True):
        exec(f"def rate(step, progress): return {factor}", vars(notebook))
        with only_plugins([]):
            package.train(*settings, plugins=["__main__"])
        assert ("__main__.rate has changed" in caplog.text) == is_new


def test_a_students_card_names_its_teachers_plugin(nmt, train, tiny_run):
    train("model.attention=idea.Sharp", "train.test=false")
    student = "train.teacher=run", "train.max_steps=1", "train.test=false", "run_dir=student"
    nmt("train", *PLUGIN, *tiny_run, *student)
    assert "--plugin=idea.py" in Path("student/card.md").read_text()


def test_muon_leaves_frozen_weights_and_a_parts_own_start_alone(train):
    train("model.feed_forward=idea.Block", "model.attention=idea.Near", "optim.lr=1e-9", steps=1)
    weights = read_weights(Path("run/model/model.safetensors"))
    assert weights["encoder.0.feed_forward.frozen"].eq(1).all()
    assert weights["encoder.0.feed_forward.output.weight"].abs().max() < 1e-6


def test_an_argument_is_swept_and_may_not_change_in_a_run(train):
    loss = "train.loss=idea.plain", "train.test=false"
    train(*loss, "train.loss_args.power=1,2", "--multirun", steps=2)
    runs = sorted(Path("run").iterdir())
    assert [stored(run)["train"]["loss_args"] for run in runs] == [{"power": 1}, {"power": 2}]
    assert logged(runs[1], "loss")[0][1] > 3 * logged(runs[0], "loss")[0][1]
    other = train(*loss, "train.loss_args.power=3", f"run_dir={runs[0]}", steps=2, status=2)
    assert "train.loss_args.power (was 1, now 3)" in other.err


def test_an_edited_plugin_is_noticed(nmt, tiny_run):
    shutil.copy(IDEA, "mine.py")
    command = "train", "--plugin=mine.py", *tiny_run, "model.attention=mine.Sharp", "run_dir=run"
    nmt(*command, "train.max_steps=5")
    edited = IDEA.read_text().replace("q @ k.mT * self.scale", "q @ k.mT / self.scale * 9")
    Path("mine.py").write_text(edited)
    assert "mine.Sharp has changed" in nmt(*command).err
    Path("in.de").write_text("Hund\n")
    assert "other scores than when" in nmt("translate", "run", "-i", "in.de", "--plugin=mine").err


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("model.attention=idea.NoHeads", "is called as idea.NoHeads(heads, d_k)"),
        ("model.attention=idea.Flat", "(sentences, heads, queries, keys)"),
        ("model.attention=idea.plain", "subclass of torch.nn.Module"),
        ("model.attention=idea.Block", "forward(self, q, k)"),
        ("model.attention=idea.Shrap", "It defines: Sharp"),
        ("model.attention=other.Sharp", "plug-in other"),
        ("model.feed_forward=idea.Wider", "the shape of its input"),
        ("model.name=idea.Block", "subclass of nmt.TranslationModel"),
        ("train.loss=idea.mean", "one loss for each target token"),
        ("train.loss=idea.plain train.loss_args.power=1000", "not finite"),
        ("train.loss=idea.plain train.loss_args.powr=2", "train.loss_args.NAME"),
        ("train.loss_args.power=high train.loss=idea.plain", "valid number"),
        ("train.objective_args.weight=2", "takes none"),
        ("optim.name=idea.half", "subclass of torch.optim.Optimizer"),
        ("optim.schedule=idea.lonely", "(step, progress)"),
        ("optim.schedule=idea.negative", "0 or more"),
        ("train.select_by=idea.too_few", "1 scores for 2 lines"),
    ],
)
def test_a_wrong_part_is_refused_by_its_setting_before_the_run_starts(train, settings, cause):
    message = train(*settings.split(), status=2).err
    assert cause in message
    assert settings.split()[0] in message or "takes none" in message
    assert not Path("run").exists()


def test_a_plugins_error_keeps_its_traceback(nmt, train):
    with pytest.raises(FileNotFoundError) as raised:
        train("train.loss=idea.failing")
    assert raised.traceback[-1].path == IDEA
    for line, error in ("import no_such_thing", ImportError), ("open('none')", OSError):
        Path("broken.py").write_text(line)
        with pytest.raises(error):
            nmt("train", "--plugin", "broken.py")


@pytest.mark.parametrize("name", ["none.py", "none", "my-idea.py", "random.py"])
def test_a_plugin_that_cannot_be_loaded_is_named(nmt, name):
    for existing in ("my-idea.py", "random.py"):
        Path(existing).touch()
    assert name in nmt("train", "--plugin", name, status=2).err


def test_a_plugins_metric_scores_hypotheses(nmt):
    Path("a").write_text("abc\nabcde\n")
    command = "evaluate", *PLUGIN, "--hypotheses", "a", "--reference", "a", "--json"
    assert json.loads(nmt(*command, "--metric", "idea.brevity").out)["idea.brevity"] == -4
    assert "--metric=idea.too_few" in nmt(*command, "--metric", "idea.too_few", status=2).err


@pytest.mark.slow
@pytest.mark.parametrize("precision", ["bf16", "fp16"])
def test_parts_train_in_mixed_precision(train, precision):
    assert "not used" not in train(*EVERYTHING, f"precision={precision}", steps=2).err
    assert logged(Path("run"), "valid_perplexity")[-1][1] < 2000


@pytest.mark.slow
def test_two_processes_load_the_plugin_and_train_as_one(train, tiny_run):
    settings = *EVERYTHING[:4], "optim.name=adam", "model.dropout=0", "train.test=false"
    train(*settings, steps=3)
    two = "train.max_steps=3", "train.processes=2", "run_dir=two"
    done = run_process("train", *PLUGIN, *tiny_run, *settings, *two, text=True)
    assert done.returncode == 0, done.stderr
    losses = [[loss for _, loss in logged(Path(run), "loss")] for run in ("run", "two")]
    torch.testing.assert_close(*losses, rtol=1e-4, atol=0)
