import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from nmt.config.request import to_yaml
from nmt.job.compose import compose_request
from nmt.system.errors import UserError
from tests.helpers import ROOT

CORPUS = ["data.train=train", "data.source_lang=de", "data.target_lang=en"]


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["model.dropuot=0.1"], "Did you mean model.dropout?"),
        (["+train.max_step=5"], "Did you mean train.max_steps?"),
        (["train.dropout=0.1"], "Did you mean model.dropout or tokenizer.dropout?"),
        (["lr=0.1"], "Did you mean optim.lr?"),
        (["experimnt=demo"], "Did you mean experiment?"),
        (["experiment=dmeo"], "Did you mean demo?"),
        (["model=transformer_bsae"], "Did you mean transformer_base?"),
        (["model.norm=pree"], "Did you mean pre?"),
        (["model.dropout=2"], "model.dropout=2: should be at least 0 and under 1"),
        (["model.d_model=128", "model.heads=5"], "the nearest that does is model.heads=4"),
        (["model.d_model=6", "model.heads=2", "model.positions=rotary"], "even model.d_k"),
        (["search.beam=257"], "at least 1 and at most 256"),
        (["train.max_minutes=nan"], "train.max_minutes=nan"),
        (["train.max_steps=1,2"], "add --multirun"),
        (["data.hub=wmt/wmt14"], "give only one"),
        (["train.max_steps=true"], "train.max_steps=true"),
        (["optim.lr={a:1}"], "optim.lr"),
        (["device=gpu"], "device=gpu"),
        (["data.encoding=utf-9"], "data.encoding=utf-9"),
        (["data.column_langs=[en,fr]"], "must name de"),
        (["data.train=[a,{b:c}]"], "data.train"),
        (["corpus/train"], "key=value"),
    ],
)
def test_a_wrong_setting_is_refused_with_the_nearest_right_one(overrides, message):
    with pytest.raises(UserError) as refusal:
        compose_request([*CORPUS, *overrides])
    assert message in str(refusal.value)


@pytest.mark.parametrize(
    "path",
    [
        "语料 (1)/träin",
        "a,b=c",
        "[x]y~#&'",
        "${oc.env:HOME}",
        "1.10",
        "~no one/x",
        "no",
        "back\\slash",
    ],
)
def test_a_path_stays_as_typed(path):
    settings = compose_request([*CORPUS, f"data.train={path}", f"run_dir={path}"]).settings
    assert settings.data.train == [str(Path.cwd() / path)]
    assert settings.run_dir == path


def test_lists_and_norwegian():
    overrides = ["data.train=[größer, 'a,b']", "data.source_lang=no", "data.column_langs=[en,no]"]
    data = compose_request([*CORPUS, *overrides]).settings.data
    assert [Path(name).name for name in data.train] == ["größer", "a,b"]
    assert (data.source_lang, data.column_langs) == ("no", ["en", "no"])


def test_later_sources_win():
    Path("mine.yaml").write_text(
        "experiment: demo\nseed: 7\nmodel: {dropout: 0.2, heads: 2}\noptim:\n  lr: 1e-3\n"
    )
    overrides = ["model.heads=16", "model=transformer_base"]
    settings = compose_request(overrides, Path("mine.yaml")).settings
    assert (settings.data.source_lang, settings.seed, settings.optim.lr) == ("de", 7, 0.001)
    assert (settings.model.dropout, settings.model.heads) == (0.1, 16)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("trian: {max_steps: 5}", "train.max_steps"),
        ("seed: [", "not valid YAML"),
        ("seed: !!python/object/apply:os.getpid []", "not valid YAML"),
        ("- seed", "should hold settings"),
        ("format_version: 99", "git pull"),
    ],
)
def test_a_wrong_file_is_refused(text, message):
    Path("mine.yaml").write_text(text)
    with pytest.raises(UserError, match=message):
        compose_request(CORPUS, Path("mine.yaml"))


def test_no_corpus_means_the_demo_and_half_a_corpus_an_error():
    assert compose_request(["seed=2"]).settings.experiment == "demo"
    with pytest.raises(UserError, match=r"data\.source_lang and data\.target_lang must"):
        compose_request(["data.train=train"])


def test_a_corpus_replaces_all_of_a_presets():
    data = compose_request(["experiment=demo", "data.train=mine"]).settings.data
    assert (data.valid, data.test, data.note, data.source_lang) == ([], [], None, "de")


@pytest.mark.parametrize("path", sorted(ROOT.glob("configs/*/*.yaml")), ids=lambda path: path.stem)
def test_every_preset_is_valid(path):
    choice = f"{path.parent.name}={path.stem}"
    request = compose_request(
        [choice] if path.parent.name == "data" else ["experiment=demo", choice]
    )
    assert request.given.keys() > {"data.source_lang", "data.target_lang"}


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (["--help"], 0),
        (["translate", "--help"], 0),
        (["train", "model.dropuot=1"], 2),
        (["train", *CORPUS], 2),
        (["translate", "run", "--beam", "0"], 2),
        (["prepare", "experiment=demo"], 0),
    ],
)
def test_help_refusals_and_preparing_import_no_torch(arguments, status):
    command = [sys.executable, "-X", "importtime", "-m", "nmt", *arguments]
    process = subprocess.run(command, capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip() for line in process.stderr.splitlines()}
    assert process.returncode == status
    assert "nmt.cli" in imported
    assert "torch" not in imported
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("overrides", "published"),
    [
        ("device=cpu data=wmt14_en_de", 27.3),
        ("table3=base", 25.8),
        ("data=wmt14_en_fr", None),
        ("table3=base data=wmt14_en_fr", None),
        ("data.source_lang=de data.target_lang=en", None),
        ("data.test=mine", None),
        ("data.test=mine score.published_bleu=20", 20),
    ],
)
def test_a_published_score_stands_only_beside_its_own_task(overrides, published):
    settings = compose_request(["experiment=wmt14_en_de_base", *overrides.split()]).settings
    assert settings.score.published_bleu == published


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--multirun seed=range(5,1)", "seed has no values"),
        (f"--multirun seed=range(1,{10**15})", "over 10,000 runs"),
        (f"train.batch_tokens={10**19}", "too large"),
    ],
)
def test_an_absurd_number_is_refused_at_once(nmt, arguments, message):
    assert message in nmt("train", "experiment=demo", *arguments.split(), status=2).err


def test_the_config_of_a_moved_run_says_which_folder_it_uses(nmt, trained):
    shutil.copytree(trained, "moved")
    notices = nmt("train", "--config", "moved/config.yaml", "--dry-run").err
    assert f"uses the folder {trained}" in notices
    assert "add run_dir=moved" in notices


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        (["seed=2"], 27.3),
        (["data=wmt14_en_fr"], None),
        (["data.source_lang=de", "data.target_lang=en"], None),
        (["data.test_on_valid=true"], None),
        (["data.hub_files={split}.tsv"], None),
    ],
)
def test_a_stored_config_keeps_its_published_score_only_for_its_own_task(
    tmp_path, changes, expected
):
    preset = "experiment=wmt14_en_de_base"
    (config := tmp_path / "config.yaml").write_text(to_yaml(compose_request([preset]).settings))
    for request in (compose_request(changes, config), compose_request([preset, *changes])):
        assert request.settings.score.published_bleu == expected
