from pathlib import Path

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from nmt.job.compose import compose_request, compose_sweep
from nmt.store.run_dir import RunDir
from nmt.training.update import Updater
from tests.helpers import assert_same_last_weights, interrupt


def pictures_of(run):
    events = EventAccumulator(str(run / "tensorboard"), {"images": 0}).Reload()
    return events.Images("valid/alignment") if events.Tags()["images"] else []


@pytest.mark.parametrize("name", ["rnn", "rnn_attention"])
def test_a_recurrent_run_resumes_exactly_and_translates(
    nmt, tiny_run, recurrent_runs, monkeypatch, name
):
    command = ["train", *tiny_run, f"model={name}", "train.max_steps=12"]
    interrupt(monkeypatch, Updater, "update", 5)
    nmt(*command, status=143)
    nmt(*command)
    run = Path(f"runs/de-en-{name}")
    assert_same_last_weights(run, recurrent_runs[name])
    translated = nmt("translate", run, "-i", run / "test.src", "--no-split").out
    assert translated == (run / "test.hyp").read_text(encoding="utf-8")


def test_each_validation_draws_an_alignment_if_there_is_attention(trained, recurrent_runs):
    for run in (trained, recurrent_runs["rnn_attention"]):
        validated = [row["step"] for row in RunDir(run).read_metrics() if "valid_bleu" in row]
        pictures = pictures_of(run)
        assert [picture.step for picture in pictures] == validated
        assert pictures[0].encoded_image_string.startswith(b"\x89PNG")
        assert 100 < pictures[0].width < 1000
    assert pictures_of(recurrent_runs["rnn"]) == []


def test_a_sweep_names_its_folders_after_the_architectures(tiny_run):
    requests = compose_sweep([*tiny_run, "model=transformer,rnn,rnn_attention"])
    names = [RunDir.of(request.settings).path.name for request in requests]
    assert names == ["de-en", "de-en-rnn", "de-en-rnn_attention"]


def test_a_preset_lends_another_architecture_all_but_its_layers():
    settings = compose_request(["experiment=multi30k_en_de", "model=rnn"]).settings
    assert (settings.model.name, settings.train.max_steps) == ("rnn", 3200)
    assert (settings.model.d_model, settings.model.dropout) == (128, 0.15)
    assert settings.score.published_bleu is None


def test_another_architectures_setting_is_refused(nmt, tiny_run):
    refusal = nmt("train", *tiny_run, "model=rnn", "model.heads=2", status=2)
    assert "model=rnn has no model.heads" in refusal.err
