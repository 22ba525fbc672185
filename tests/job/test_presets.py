import json
from pathlib import Path

import pytest
import yaml

from nmt.job.compose import compose_request, compose_sweep
from tests.helpers import ROOT

PRESETS = sorted(path.stem for path in ROOT.glob("configs/experiment/*.yaml"))
SHRUNK = [
    "model.d_model=16",
    "model.d_ff=32",
    "model.heads=2",
    "model.encoder_layers=1",
    "model.decoder_layers=1",
    "train.max_steps=6",
    "train.save_every=2",
    "train.batch_tokens=200",
    "search.max_extra_tokens=3",
    "device=cpu",
]


def dry_run(nmt, *overrides):
    return yaml.safe_load(nmt("train", "--dry-run", *overrides).out)


@pytest.mark.parametrize(
    ("name", "parameters", "dropout", "steps", "averaged", "published"),
    [
        ("wmt14_en_de_base", "63,082,496", 0.1, 100_000, 5, 27.3),
        ("wmt14_en_de_big", "214,245,376", 0.3, 300_000, 20, 28.4),
        ("wmt14_en_fr_base", "60,522,496", 0.1, 100_000, 5, 38.1),
        ("wmt14_en_fr_big", "209,125,376", 0.1, 300_000, 20, 41.0),
    ],
)
def test_the_papers_presets_are_the_papers(
    nmt, hub, name, parameters, dropout, steps, averaged, published
):
    found = dry_run(nmt, f"experiment={name}")
    model = found["model"]
    train = found["train"]
    assert (found["parameters"], found["score"]["published_bleu"]) == (parameters, published)
    assert (model["dropout"], model["norm"], model["positions"]) == (dropout, "post", "sinusoidal")
    assert (train["max_steps"], train["average_last"], train["patience"]) == (steps, averaged, None)
    assert (train["batch_tokens"], train["label_smoothing"]) == (25_000, 0.1)
    assert not (model["output_bias"] or model["mimetic_init"] or train["sampled_softmax"])
    assert train["compile"] == "auto"
    assert (found["search"]["beam"], found["search"]["length_penalty"]) == (4, 0.6)
    assert found["data"]["target_lang"] == name.split("_")[2]
    assert found["optim"] == {
        "name": "adam",
        "args": {},
        "schedule_args": {},
        "lr": (model["d_model"] * 4000) ** -0.5,
        "schedule": "inverse_sqrt",
        "warmup_steps": 4000,
        "betas": [0.9, 0.98],
        "eps": 1e-9,
        "weight_decay": 0,
        "clip_norm": None,
    }
    assert not hub.requests
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("row", "papers_millions"),
    [
        ("A_heads_32", 65),
        ("B_d_k_16", 58),
        ("C_layers_2", 36),
        ("C_d_model_256", 28),
        ("C_d_ff_4096", 90),
        ("E_learned_positions", 65),
        ("big", 213),
    ],
)
def test_table_3s_rows_have_about_the_papers_size(nmt, row, papers_millions):
    found = dry_run(nmt, "experiment=wmt14_en_de_base", f"table3={row}")
    assert int(found["parameters"].replace(",", "")) / 1e6 == pytest.approx(
        papers_millions, abs=2.5
    )
    assert (found["data"]["test_on_valid"], found["train"]["average_last"]) == (True, 1)


def test_another_corpus_drops_a_presets_download_and_published_score():
    for corpus in ("data.train=mine", "data.hub=wmt/wmt16"):
        settings = compose_request(["experiment=wmt14_en_de_base", corpus]).settings
        assert (settings.data.hub_revision, settings.score.published_bleu) == (None, None)
        assert settings.data.hub != "wmt/wmt14"


def test_each_run_of_a_sweep_has_its_own_folder():
    def folders(*overrides):
        return [Path(each.settings.run_dir).as_posix() for each in compose_sweep(overrides)]

    assert folders("experiment=wmt14_en_de_base", "table3=base,big", "seed=range(1,3)") == [
        f"runs/wmt14_en_de_base-table3-{row}-seed={seed}"
        for row in ("base", "big")
        for seed in (1, 2)
    ]
    assert folders("run_dir=a,b", "model.norm=pre,post") == [
        "a,b/model.norm=pre",
        "a,b/model.norm=post",
    ]


def test_a_sweep_is_checked_whole_and_then_trains_each_run(nmt, tiny_run):
    command = ["train", "--multirun", *tiny_run, "train.max_steps=2"]
    nmt(*command, "model.heads=2,5", status=2)
    assert not Path("runs").exists()
    nmt(*command, "model.heads=2,4")
    for heads in (2, 4):
        config = json.loads(Path(f"runs/de-en-model.heads={heads}/model/config.json").read_text())
        assert config["architecture"]["heads"] == heads


@pytest.mark.slow
@pytest.mark.parametrize(
    "choice",
    [
        *([f"experiment={name}"] for name in PRESETS),
        ["experiment=wmt14_en_de_base", "table3=E_learned_positions"],
    ],
    ids=" ".join,
)
def test_each_preset_runs_from_the_hub_to_its_results(nmt, hub, choice):
    archive = [f"data.archive={hub.url}/de-en.tgz", "data.archive_sha256=null"]
    archive = archive if "iwslt14" in choice[0] else []
    command = [*choice, *SHRUNK, *archive, "run_dir=run"]
    settings = compose_request(command).settings
    nmt("prepare", *command)
    hub.stop()
    report = nmt("train", *command, "seed=5").out
    results = json.loads(Path("run/results.json").read_text())
    assert results["steps"] == 6
    assert ("snapshot" in results["weights"]) == (settings.train.average_last > 0)
    assert results["test"].get("published_bleu") == settings.score.published_bleu
    assert ("published" in report) == (settings.score.published_bleu is not None)

    scoring = ["--scoring", settings.score.tokenized] if settings.score.tokenized else []
    files = ["--source", "run/test.src", "--reference", "run/test.ref"]
    files += ["--no-protect"] * settings.score.follows_a_paper
    scores = json.loads(nmt("evaluate", "--model", "run", *files, *scoring, "--json").out)
    assert all(scores.get(key) == results["test"].get(key) for key in ("chrf", "tokenized_bleu"))
