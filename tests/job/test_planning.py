import json
from pathlib import Path

import pytest
import yaml

from nmt.job import planning

SHAPE = ("model.d_model", "model.encoder_layers", "model.decoder_layers", "train.batch_tokens")


@pytest.fixture
def open_run(tiny_run, monkeypatch):
    monkeypatch.setattr(planning, "_speed_factors", {})
    return [each for each in tiny_run if not each.startswith(SHAPE)]


def at_speed(monkeypatch, tokens_per_second):
    monkeypatch.setattr(planning, "_speed_factors", {})
    monkeypatch.setattr(planning, "tokens_per_second", lambda *_: tokens_per_second)


def test_a_faster_machine_gets_a_larger_model(nmt, open_run, monkeypatch):
    widths = []
    for speed in (100, 100_000):
        at_speed(monkeypatch, speed)
        settings = nmt("train", "--dry-run", *open_run, "train.max_minutes=5").out
        widths.append(yaml.safe_load(settings)["model"]["d_model"])
    assert widths[0] < widths[1]


def test_a_step_budget_times_nothing(nmt, open_run, monkeypatch):
    monkeypatch.delattr(planning, "tokens_per_second")
    assert "200 steps" in nmt("train", "--dry-run", *open_run, "train.max_steps=200").err


def test_the_plan_is_stored_and_a_resumed_run_keeps_it(nmt, open_run, monkeypatch):
    run = "train", *open_run, "train.test=false", "run_dir=run"
    nmt(*run, "train.max_minutes=0.01")
    plan = json.loads(Path("run/origin.json").read_text())["plan"]
    assert plan["target_tokens"] > 0 < plan["speed_factor"]
    model = yaml.safe_load(Path("run/config.yaml").read_text())["model"]
    monkeypatch.delattr(planning, "tokens_per_second")
    nmt(*run, "train.max_minutes=0.05")
    assert yaml.safe_load(Path("run/config.yaml").read_text())["model"] == model
