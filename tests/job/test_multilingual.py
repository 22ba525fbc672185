"""One model for several directions. The third language is synthetic: English, spelt backwards."""

import csv
import json
import shutil
from pathlib import Path

import pytest

from nmt import Translator, UserError
from nmt.cli import main
from nmt.corpus.cleaning import group_of
from nmt.job.compose import compose_request
from nmt.job.mixing import mix_of
from nmt.job.preparation import find_files, prepare_corpus
from nmt.text.tokenizer import Tokenizer
from nmt.training.update import Updater
from tests.helpers import TINY_RUN, assert_same_last_weights, demo_lines, interrupt, write_sides

GERMAN = demo_lines("train.de", 400)
ENGLISH = demo_lines("train.en", 400)
BACKWARDS = [" ".join(word[::-1] for word in line.upper().split()) for line in ENGLISH]


def write_corpora(folder):
    for target, lines in (("en", ENGLISH), ("qaa", BACKWARDS[:200])):
        (folder / f"de-{target}").mkdir()
        for language, side in (("de", GERMAN[: len(lines)]), (target, lines)):
            (folder / f"de-{target}/train.{language}").write_text("\n".join(side), encoding="utf-8")
    corpus = f"data.train={folder}/de-{{target}}/train", "data.drop_misaligned=false"
    return [*TINY_RUN, *corpus, "data.target_lang=[en,qaa,fr]"]


@pytest.fixture(scope="module")
def multilingual(tmp_path_factory):
    folder = tmp_path_factory.mktemp("multilingual")
    assert (
        main(["train", *write_corpora(folder), "train.max_steps=150", f"run_dir={folder}/run"]) == 0
    )
    return folder / "run"


def prepared(*overrides):
    settings = compose_request(overrides).settings
    with find_files(settings.data) as files:
        return prepare_corpus(files, settings), settings


def test_each_direction_has_its_scores_and_files_and_the_means_are_theirs(nmt, multilingual):
    test = json.loads((multilingual / "results.json").read_text())["test"]
    assert list(test["directions"]) == ["de-en", "de-qaa"]
    for metric in ("bleu", "chrf", "chrfpp"):
        assert test[metric] == pytest.approx(
            sum(d[metric] for d in test["directions"].values()) / 2
        )
    files = (
        "--source",
        multilingual / "test.de-qaa.src",
        "--reference",
        multilingual / "test.de-qaa.ref",
    )
    again = nmt("evaluate", "--model", multilingual, *files, "--target-lang", "qaa", "--json").out
    assert json.loads(again)["chrf"] == pytest.approx(test["directions"]["de-qaa"]["chrf"])
    assert "de to qaa" in nmt("report", multilingual).out
    assert "de-qaa  BLEU" in (multilingual / "model/README.md").read_text()


@pytest.mark.parametrize("engine", ["torch", "ctranslate2"])
def test_the_named_target_is_written_and_its_tag_is_not(multilingual, engine):
    translator = Translator.load(multilingual, engine=engine, target_lang="EN")
    assert (translator.source_lang, translator.target_lang) == ("de", "en")
    english = translator.translate(GERMAN[:10])
    backwards = translator.translate(GERMAN[:10], target_lang="qaa")
    assert sum(map(str.isupper, backwards)) - sum(map(str.isupper, english)) >= 8
    assert "<2" not in "".join(english + backwards)
    (right,), (wrong,) = (
        translator.score(GERMAN[:1], BACKWARDS[:1], target_lang=t) for t in ("qaa", "en")
    )
    assert right.log_probability > wrong.log_probability


def test_a_language_must_be_named_and_be_one_of_the_models(nmt, multilingual, trained):
    Path("in.txt").write_text("")
    assert "--target-lang" in nmt("translate", multilingual, "-i", "in.txt", status=2).err
    assert (
        "en, qaa"
        in nmt("translate", multilingual, "-i", "in.txt", "--target-lang", "fr", status=2).err
    )
    assert (
        "It has: en"
        in nmt("translate", trained, "-i", "in.txt", "--target-lang", "fr", status=2).err
    )
    nmt("attention", multilingual, "Er lacht.", "--target-lang", "en", "-o", "heads.json")
    translator = Translator.load(multilingual)
    assert translator.target_lang is None
    with pytest.raises(UserError, match="target_lang="):
        translator.translate(["Er lacht."])


def test_a_direction_without_text_is_skipped_but_a_path_without_any_is_refused(nmt, tmp_path):
    settings = write_corpora(tmp_path)
    assert "skipped: de-fr" in nmt("prepare", *settings).err
    assert "no file" in nmt("prepare", *settings, "data.valid=de-{target}/dev", status=2).err


def test_a_sentence_that_is_held_out_is_held_out_in_every_direction():
    write_sides("train", GERMAN, ENGLISH)
    corpus, _ = prepared("data.train=train", "data.source_lang=[de,en]", "data.target_lang=[de,en]")
    assert corpus.languages == [("de", "en"), ("en", "de")]
    texts = [each.text for each in corpus.directions]
    scored = {
        group_of(side)
        for t in texts
        for s in ("valid", "test")
        for p in t.evaluation_pairs(s)
        for side in p
    }
    trained = {group_of(side) for text in texts for pair in text.training_pairs() for side in pair}
    assert len(scored) > 50
    assert len(trained) > 400
    assert scored.isdisjoint(trained)


def test_one_table_serves_every_direction_only_if_it_names_its_columns(nmt):
    rows = ["\t".join(row) for row in zip(GERMAN, ENGLISH, BACKWARDS, strict=True)]
    command = "data.train=all.tsv", "data.source_lang=de", "data.target_lang=[en,qaa]"
    Path("all.tsv").write_text("\n".join(rows), encoding="utf-8")
    assert "the same pairs for de-en and for de-qaa" in nmt("prepare", *command, status=2).err
    Path("all.tsv").write_text("\n".join(["de\ten\tqaa", *rows]), encoding="utf-8")
    assert next(prepared(*command)[0].directions[1].text.training_pairs())[1].isupper()


def test_the_temperature_lifts_the_small_direction(tmp_path):
    overrides = write_corpora(tmp_path)
    by_size, lifted = (
        mix_of(*prepared(*overrides, f"data.temperature={t}")).weights for t in (1, 3)
    )
    assert by_size[1] / by_size[0] < 0.55
    assert lifted[1] / lifted[0] == pytest.approx((by_size[1] / by_size[0]) ** (1 / 3))


def test_a_stopped_run_resumes_exactly(nmt, tmp_path, monkeypatch):
    command = (
        "train",
        *write_corpora(tmp_path),
        "train.max_steps=6",
        "tokenizer.dropout=0.1",
        "train.consistency=1",
    )
    nmt(*command, "run_dir=whole")
    interrupt(monkeypatch, Updater, "update", call=3)
    nmt(*command, "run_dir=broken", status=143)
    nmt(*command, "run_dir=broken")
    assert_same_last_weights(Path("whole"), Path("broken"))


def test_fine_tuning_on_one_direction_keeps_its_tag_and_measures_its_cost(nmt, multilingual):
    shutil.copytree(multilingual.parent / "de-qaa", "new")
    settings = f"train.init_from={multilingual}", "data.train=new/train", "data.target_lang=qaa"
    assert (
        "parent's own test set, BLEU"
        in nmt("train", *settings, "train.max_steps=1", "run_dir=run").out
    )
    assert sum(map(str.isupper, Translator.load("run").translate(GERMAN[:10]))) >= 8


def test_fine_tuning_finds_the_tag_under_another_code_and_names_the_lost_directions(
    nmt, multilingual
):
    Path("new.de").write_text("\n".join(GERMAN), encoding="utf-8")
    Path("new.QAA-x").write_text("\n".join(BACKWARDS), encoding="utf-8")
    settings = f"train.init_from={multilingual}", "data.train=new", "data.target_lang=QAA-x"
    assert "not translate de-en." in nmt("train", *settings, "train.max_steps=1", "run_dir=run").out
    tuned = Translator.load("run")
    parent = Translator.load(multilingual, target_lang="qaa")
    assert tuned._towards(None, None).model.tags == parent._towards(None, None).model.tags != []


def test_a_parent_gets_tags_unless_its_vocabulary_is_fixed(nmt, trained, tmp_path):
    command = "train", *write_corpora(tmp_path), f"train.init_from={trained}", "run_dir=run"
    fixed = f"tokenizer.vocab_size={len(Tokenizer.load(trained / 'tokenizer.model'))}"
    assert "no tags that tell en and qaa apart" in nmt(*command, fixed, status=2).err
    assert not Path("run").exists()
    nmt(*command, "train.max_steps=1", "train.test=false")
    assert Tokenizer.load(Path("run/tokenizer.model")).vocabulary()[-2:] == ["<2en>", "<2qaa>"]


@pytest.mark.parametrize("preprocessing", ["none", "lowercase-tokenized"])
def test_a_given_test_set_stays_out_of_the_other_directions(preprocessing):
    german = '"Geht\'s?", fragt er.'
    english = '"Don\'t ask", he says.'
    write_sides("de-en", GERMAN, ENGLISH)
    write_sides("en-de", [*GERMAN, german], [*ENGLISH, english])
    write_sides("test-de-en", [german], [english])
    corpus, _ = prepared(
        *("data.train={source}-{target}", "data.test=test-{source}-{target}"),
        *("data.source_lang=[de,en]", "data.target_lang=[de,en]", "data.drop_misaligned=false"),
        f"data.preprocessing={preprocessing}",
    )
    sources = [source for source, _ in corpus.directions[1].text.training_pairs()]
    assert len(sources) > 200
    assert not any("t ask" in source for source in sources)


def test_one_monolingual_file_cannot_serve_two_targets(nmt, tmp_path):
    Path("news.en").write_text("\n".join(demo_lines("train.en", 500)[400:]), encoding="utf-8")
    command = "prepare", *write_corpora(tmp_path)
    assert "both en and qaa" in nmt(*command, "data.monolingual=news.en", status=2).err
    assert nmt(*command, "data.monolingual=news.{target}").err.count("Monolingual text for") == 1


def test_two_targets_of_a_table_may_agree_in_some_rows():
    rows = [("de", "en", "qaa"), ("Abbrechen", "Cancel", "Cancel")]
    rows += zip(GERMAN, ENGLISH, BACKWARDS, strict=True)
    Path("all.tsv").write_text("\n".join(map("\t".join, rows)), encoding="utf-8")
    corpus, _ = prepared("data.train=all.tsv", "data.source_lang=de", "data.target_lang=[en,qaa]")
    assert corpus.languages == [("de", "en"), ("de", "qaa")]


def test_a_report_gives_the_mean_of_the_directions(nmt, multilingual):
    chrf = json.loads((multilingual / "results.json").read_text())["test"]["chrf"]
    assert f"{chrf:.2f}" in nmt("report", multilingual).out.partition("mean of 2 directions")[2]
    for name in ("table.csv", "page.html"):
        nmt("report", multilingual, "-o", name)
    *_, means = csv.DictReader(Path("table.csv").read_text().splitlines())
    assert (means["target_lang"], means["chrf"]) == ("en+qaa", f"{chrf:.2f}")
    assert "The mean of 2 directions" in Path("page.html").read_text()
