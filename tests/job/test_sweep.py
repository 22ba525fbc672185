from pathlib import Path

import pytest
import yaml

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
