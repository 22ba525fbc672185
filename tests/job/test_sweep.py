import json
import re
from pathlib import Path

import pytest
import yaml
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.plugins.hparams.metadata import parse_session_start_info_plugin_data

from nmt.job.compose import compose_request, compose_sweep


@pytest.mark.parametrize(
    ("sweep", "further"),
    [
        ("model.attention=scaled_dot,additive", []),
        ("model.d_k=7,8", []),
        ("seed=1,2", []),
        ("model.activation=relu,swiglu", ["model.d_ff: 64, 48"]),
        ("optim.name=adam,muon", ["optim.lr", "optim.betas", "optim.weight_decay"]),
    ],
)
def test_a_sweep_names_each_difference_beyond_what_is_swept(nmt, tiny_run, sweep, further):
    outcome = nmt("train", *tiny_run, sweep, "train.max_steps=2", "--multirun", "--dry-run")
    listed = outcome.err.partition("more than what is swept")[2].splitlines()[1:]
    assert len(listed) == len(further)
    assert all(key in line for key, line in zip(further, listed, strict=True))
    first, second = yaml.safe_load_all(outcome.out)
    assert first["model"]["positions"] == second["model"]["positions"]


def test_several_files_of_settings_merge_in_order(nmt, tiny_run):
    Path("a.yaml").write_text("seed: 7\noptim: {lr: 0.5, eps: 0.25}")
    Path("b.yaml").write_text("optim: {lr: 0.125}")
    printed = nmt("train", *tiny_run, "--config", "a.yaml", "--config", "b.yaml", "--dry-run").out
    settings = yaml.safe_load(printed)
    assert (settings["seed"], settings["optim"]["eps"], settings["optim"]["lr"]) == (7, 0.25, 0.125)
    assert not settings["train"]["tune_search"]


@pytest.mark.parametrize("compose", [compose_request, compose_sweep])
def test_a_setting_with_two_values_is_named_once(caplog, compose):
    compose(["experiment=demo", "seed=1", "seed=1", "data.test=a", "data.test=b"])
    (warning,) = caplog.messages
    assert "data.test=b replaces data.test=a" in warning


def test_a_sweep_counts_its_runs_reports_the_corpus_once_and_ends_with_a_table(nmt, tiny_run):
    outcome = nmt("train", *tiny_run, "seed=1,2", "train.max_steps=2", "--multirun", "run_dir=all")
    assert "run 2 of 2" in outcome.err
    assert outcome.err.count("Cleaning of the training pairs") == 1
    assert re.search(r" 2  \S+ ± \S+ .*\n± is .*\n$", outcome.out)
    events = EventAccumulator("all/seed=2/tensorboard").Reload()
    (content,) = events.PluginTagToContent("hparams").values()
    assert parse_session_start_info_plugin_data(content).hparams["seed"].number_value == 2
    chrf = json.loads(Path("all/seed=2/results.json").read_text())["test"]["chrf"]
    assert events.Scalars("test/chrf")[0].value == pytest.approx(chrf)
