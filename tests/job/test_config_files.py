from pathlib import Path

import pytest

from nmt import UserError
from nmt.config.request import values_of
from nmt.job.compose import compose_request

BASE = "wmt14_en_de_base"
CORPUS = "data: {train: corpus, source_lang: de, target_lang: en}\n"


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)
    return Path(name)


def composed(*overrides, configs=()):
    Path("conf").mkdir(exist_ok=True)
    values = values_of(compose_request(overrides, *configs, config_dirs=[Path("conf")]).settings)
    return values | {"experiment": None}


@pytest.mark.parametrize("header", ["", "# @package _global_\n"])
@pytest.mark.parametrize(
    "entry", [BASE, f"experiment: {BASE}", f"/experiment: {BASE}", f"/experiment/{BASE}"]
)
def test_a_file_builds_on_a_preset_as_the_command_line_does(header, entry):
    defaults = f"defaults:\n- {entry}\n- override /model: transformer_small\n- _self_\n"
    path = write("conf/experiment/mine.yaml", f"{header}{defaults}model: {{heads: 2}}\nseed: 5")
    expected = composed(f"experiment={BASE}", "model=transformer_small", "model.heads=2", "seed=7")
    assert composed("experiment=mine", "seed=7") == expected
    assert composed("seed=7", configs=[path]) == expected


def test_experiments_build_on_each_other_and_on_the_users_groups():
    write("conf/model/wide.yaml", "defaults: [transformer_small]\nd_model: 320")
    write("conf/length/short.yaml", "# @package train\nmax_steps: 9")
    write("conf/experiment/first.yaml", f"defaults: [{{/model: wide}}]\n{CORPUS}seed: 2")
    write("conf/experiment/second.yaml", "defaults: [_self_, first]\nseed: 3\nvariant: a")
    values = composed("experiment=second", "length=short")
    keys = "model.d_model", "seed", "variant", "train.max_steps", "data.drop_misaligned"
    assert [values[key] for key in keys] == [320, 2, "a", 9, True]


def test_a_run_of_ones_own_experiment_repeats_without_its_folder(nmt, tiny_run):
    write("conf/experiment/mine.yaml", "train: {max_steps: 2, test: false}")
    nmt("train", "--config-dir", "conf", "experiment=mine", *tiny_run)
    assert "is finished" in nmt("train", "--config", "runs/mine/config.yaml").err


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("defaults: [mine]", "builds on itself"),
        ("defaults: [wmt14_en_de_bse]", f"Did you mean {BASE}"),
        (f"defaults: [demo, {BASE}]", "two of our experiments"),
        ("defaults: demo", "should be a list"),
        ("defaults: [demo]\ntrain: {update_freq: 4}", "train.batch_tokens"),
    ],
)
def test_a_wrong_file_is_explained(text, cause):
    write("conf/experiment/mine.yaml", text)
    with pytest.raises(UserError, match=cause):
        composed("experiment=mine")


@pytest.mark.parametrize(
    ("word", "hint"),
    [
        ("update_freq=4", "Use train.batch_tokens"),
        ("optimization.max_update=4", "Use train.max_steps"),
        ("--warmup-updates=4", "Use optim.warmup_steps"),
        ("train.max_step=4", "Did you mean train.max_steps?"),
        ("trian.max_steps=4", "Did you mean train.max_steps?"),
        ("train.banana=4", "--dry-run lists them all"),
    ],
)
def test_a_hint_is_given_only_where_it_is_close(nmt, word, hint):
    assert hint in nmt("train", word, status=2).err
